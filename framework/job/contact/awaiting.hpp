// Waits for what does not come through a transport, while messages go on moving.
#pragma once

#include <poll.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <span>

namespace weft::contact {

// Deadlines are times of weft_now().
inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

// Waits until a watch or a timer has made the condition true. Returns false at the deadline.
bool await_condition(const std::function<bool()> &holds, std::int64_t deadline_ns);

// Waits as poll() does, and returns false at the deadline.
using AwaitSockets = bool (*)(std::span<pollfd> sockets, std::int64_t deadline_ns);
bool await_sockets(std::span<pollfd> sockets, std::int64_t deadline_ns);
// The same without making progress, for a tool that is not part of a job.
bool await_sockets_idly(std::span<pollfd> sockets, std::int64_t deadline_ns);

} // namespace weft::contact
