// The messages between origins and targets.
//
// A request stands alone: a long access is cut into fragments, each with the runs of memory that it
// touches, so a target keeps nothing between requests. A target serves each origin in order, and
// the answers come back in that order.
#pragma once

#include <weft/endpoint.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

namespace weft::osc_message {

using ByteSpan = std::span<const std::byte>;

template <class T> ByteSpan span_of(const T &object) {
  return std::as_bytes(std::span(&object, 1));
}

namespace wire {

constexpr weft_handler_id request_handler = 20, answer_handler = 21;

// The most data that one request brings or fetches.
constexpr std::size_t longest_fragment = 64U << 10U;

// Each comment says what follows the Request in its message.
enum class Kind : std::uint8_t {
  put,          // Runs, data.
  update,       // Runs, operands.
  get,          // Runs.                      Answered with the data.
  fetch_update, // Runs, any operands.        Likewise.
  swap,         // Runs, comparand, operand.  Likewise.
  flush,        // Answered, as are the next three.
  lock_shared,
  lock_exclusive,
  unlock,
  request_key, // A WindowKey without its region, answered with a whole one or refused.
  release_key,
  fence,        // Ends the epoch of a pair; see fence.hpp.
  fence_in_step // Likewise, and a barrier is to follow.
};

struct Request {
  std::uint64_t window;
  std::int32_t origin;
  Kind kind;
  // Another request is likely to follow, so the answer may wait for it.
  std::uint8_t is_unhurried = 0;
  std::uint16_t run_count = 0;
  std::uint32_t size = 0; // Of the runs together.
  std::uint32_t arithmetic = 0;
};

// `count` blocks of `size` bytes, `stride` apart.
struct Run {
  std::uint64_t offset;
  std::int64_t stride;
  std::uint32_t size, count;
};
static_assert(sizeof(Request) + sizeof(Run) <= WEFT_MAX_HEADER);

// The longest message that is worth sending in one piece.
inline std::size_t room_at(const weft_endpoint &peer) {
  const weft_link_limits &limits = peer.route.limits;
  const std::size_t payload =
      std::clamp<std::size_t>(limits.eager_limit, WEFT_MIN_MESSAGE, longest_fragment);
  return std::min(payload + sizeof(Request) + sizeof(Run), limits.max_message);
}

// A key, which lets one origin make bulk transfers to or from part of the window.
struct WindowKey {
  std::uint64_t offset, size;
  std::uint64_t access;
  weft_region region;
};

// Fetched data follow this header. They may take several answers.
struct Answer {
  std::uint64_t window;
  std::int32_t target;
  enum class Status : std::uint16_t {
    done,
    refused,
    queued // The lock is taken, and the grant comes later. A holder's rank follows.
  } status = Status::done;
  std::uint16_t was_out_of_range = 0; // An unanswered request was outside the window.
};

struct Malformed {};

// Takes the first bytes of a message, which may have any alignment.
inline ByteSpan take(ByteSpan &message, std::size_t size) {
  if (message.size() < size) throw Malformed();
  const ByteSpan taken = message.first(size);
  message = message.subspan(size);
  return taken;
}

template <class T> T take(ByteSpan &message) {
  T value;
  std::memcpy(&value, take(message, sizeof value).data(), sizeof value);
  return value;
}

} // namespace wire
} // namespace weft::osc_message
