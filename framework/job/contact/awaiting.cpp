#include "framework/job/contact/awaiting.hpp"

#include "framework/progress/progress.hpp"

#include <weft/progress.hpp>

#include <sys/epoll.h>

#include <algorithm>
#include <vector>

namespace weft::contact {
namespace {

// A waiter that lists no needs, since no process of this job can end the wait.
struct Condition : weft_waiter {
  explicit Condition(const std::function<bool()> &condition) : weft_waiter{}, holds(condition) {
    done = [](weft_waiter *self) { return static_cast<Condition *>(self)->is_over(); };
  }
  bool is_over() const { return expired || holds(); }
  void expire() { expired = true; }

  const std::function<bool()> &holds;
  bool expired = false;
  Timer<Condition, &Condition::expire> timer{*this};
};

struct Flag {
  void raise(std::uint32_t /*events*/) { raised = true; }
  bool raised = false;
};

} // namespace

bool await_condition(const std::function<bool()> &holds, std::int64_t deadline_ns) {
  Condition condition(holds);
  if (deadline_ns != never)
    condition.timer.start(
        std::chrono::nanoseconds(std::max<std::int64_t>(deadline_ns - weft_now(), 1)));
  progress::wait_long(condition);
  return holds();
}

bool await_sockets(std::span<pollfd> sockets, std::int64_t deadline_ns) {
  static_assert(POLLIN == int{EPOLLIN} && POLLOUT == int{EPOLLOUT});
  while (poll(sockets.data(), sockets.size(), 0) <= 0) {
    Flag flag;
    std::vector<Watch> watches;
    for (const pollfd &socket : sockets)
      watches.push_back(watch<&Flag::raise>(flag, socket.fd, socket.events | EPOLLONESHOT));
    if (!await_condition([&flag] { return flag.raised; }, deadline_ns)) return false;
  }
  return true;
}

bool await_sockets_idly(std::span<pollfd> sockets, std::int64_t deadline_ns) {
  constexpr std::int64_t ns_per_ms = 1'000'000, longest_ms = 1000;
  for (std::int64_t now_ns = 0; (now_ns = weft_now()) < deadline_ns;) {
    const std::int64_t ms = std::min((deadline_ns - now_ns) / ns_per_ms + 1, longest_ms);
    if (poll(sockets.data(), sockets.size(), static_cast<int>(ms)) > 0) return true;
  }
  return false;
}

} // namespace weft::contact
