#include "framework/progress/alarm.hpp"

#include "framework/base/report/report.hpp"

#include <weft/progress.h>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>

namespace weft::progress::alarm {
namespace {

int epoll_fd = -1;
int event_fd = -1;

} // namespace

void open() {
  epoll_fd = report::checked(epoll_create1(EPOLL_CLOEXEC), "make an epoll set");
  event_fd = report::checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd");
  weft_wake_on(event_fd);
}

void close() {
  ::close(event_fd);
  ::close(epoll_fd);
}

int descriptor() { return event_fd; }

int set_descriptor() { return epoll_fd; }

void ring() { eventfd_write(event_fd, 1); }

bool sleep(std::int64_t timeout_ns) {
  constexpr std::int64_t millisecond = 1'000'000;
  constexpr std::int64_t longest_ms = 3'600'000;
  const std::int64_t timeout_ms =
      timeout_ns < 0 ? -1 : std::min((timeout_ns + millisecond - 1) / millisecond, longest_ms);
  epoll_event event{};
  const int count = epoll_wait(epoll_fd, &event, 1, static_cast<int>(timeout_ms));
  eventfd_t rings = 0;
  if (count > 0 && event.data.fd == event_fd) eventfd_read(event_fd, &rings);
  return count > 0;
}

} // namespace weft::progress::alarm

using weft::progress::alarm::epoll_fd;

void weft_wake_on(int fd) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  weft::report::checked(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event), "watch a descriptor");
}

void weft_wake_off(int fd) { epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, nullptr); }
