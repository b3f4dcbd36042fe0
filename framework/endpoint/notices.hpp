// The core's own control messages, about mismatched collectives and about failures. All share one
// handler id, and each begins with its Kind.
#pragma once

#include <weft/endpoint.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace weft::notices {

enum class Kind : std::uint64_t { change, digest, answer, failure, agreement, count };

namespace detail {

constexpr weft_handler_id handler = 15;
inline std::array<void (*)(weft_peer, const void *), static_cast<std::size_t>(Kind::count)>
    handlers;

inline weft_turn dispatch(weft_peer from, const void *message, std::size_t /*size*/) {
  std::uint64_t kind = 0;
  std::memcpy(&kind, message, sizeof kind);
  handlers.at(kind)(from, static_cast<const char *>(message) + sizeof kind);
  return WEFT_TURN_GOES_ON;
}

} // namespace detail

// A Notice is a plain struct that names its Kind as `kind`.
template <class Notice> void post(weft_peer to, const Notice &notice) {
  static_assert(sizeof(Kind) + sizeof notice <= WEFT_MIN_MESSAGE);
  weft_endpoint_post(weft_endpoint_to(to), detail::handler, &Notice::kind, sizeof(Kind), &notice,
                     sizeof notice, 0, nullptr);
}

// `Handler` may run on the service thread.
template <class Notice, void (*Handler)(weft_peer, const Notice &)> void handle() {
  detail::handlers[static_cast<std::size_t>(Notice::kind)] = [](weft_peer from, const void *bytes) {
    Notice notice{};
    std::memcpy(&notice, bytes, sizeof notice);
    Handler(from, notice);
  };
  weft_endpoint_handle(detail::handler, detail::dispatch, WEFT_HANDLE_ANYWHERE);
}

} // namespace weft::notices
