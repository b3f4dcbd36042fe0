// The messages with which members of a team check that they agree. All share one handler id.
#pragma once

#include <weft/endpoint.h>

#include <array>
#include <cstring>

namespace weft::notices {

enum class Kind : std::uint64_t { change, digest, answer, failure, agreement, count };

namespace detail {

constexpr weft_handler_id handler = 15;
inline std::array<void (*)(weft_peer, const void *), static_cast<std::size_t>(Kind::count)> takers;

inline weft_turn dispatch(weft_peer from, const void *message, std::size_t /*size*/) {
  std::uint64_t kind = 0;
  std::memcpy(&kind, message, sizeof kind);
  takers.at(kind)(from, static_cast<const char *>(message) + sizeof kind);
  return WEFT_TURN_GOES_ON;
}

} // namespace detail

// A Notice is a plain struct that names its Kind as `kind`.
template <class Notice> void post(weft_peer to, const Notice &notice) {
  static_assert(sizeof(Kind) + sizeof notice <= WEFT_MIN_MESSAGE);
  weft_endpoint_post(weft_endpoint_to(to), detail::handler, &Notice::kind, sizeof(Kind), &notice,
                     sizeof notice, 0, nullptr);
}

// `Take` may run on the service thread.
template <class Notice, void (*Take)(weft_peer, const Notice &)> void handle() {
  detail::takers[static_cast<std::size_t>(Notice::kind)] = [](weft_peer from, const void *bytes) {
    Notice notice{};
    std::memcpy(&notice, bytes, sizeof notice);
    Take(from, notice);
  };
  weft_endpoint_handle(detail::handler, detail::dispatch, WEFT_HANDLE_ANYWHERE);
}

} // namespace weft::notices
