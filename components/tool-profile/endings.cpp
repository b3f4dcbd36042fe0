#include "endings.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <system_error>

namespace weft::profile {
namespace {

constexpr std::array signals{SIGTERM, SIGINT, SIGABRT};

// The handlers' view of the one object. With no owner there is none.
std::atomic<pid_t> owner{0};
std::atomic<int> announced_fd{-1}, saved_fd{-1};
std::atomic<int> held_signal{0};
std::atomic<bool> is_urgent{false};

auto handler_of(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

// The kernel has restored the default action by now, so a second signal ends the process at once.
// If it has not, a handler of the program's is passing the signal on, and means to survive it.
void on_signal(int signal) {
  const int error = errno;
  if (handler_of(signal) != SIG_DFL) return;
  // The thread that a request to end has interrupted may hold the lock, and so must go on.
  const bool goes_on = signal != SIGABRT && getpid() == owner;
  if (goes_on) held_signal = signal;
  Endings::announce(!goes_on);
  if (!goes_on) raise(signal);
  errno = error;
}

void release_held_signal() {
  if (const int signal = held_signal.exchange(0)) kill(getpid(), signal);
}

// Runs after the program's exit handlers, any of which may yet have called MPI_Finalize.
[[gnu::destructor]] void on_exit_without_finalizing() { Endings::announce(true); }

} // namespace

Endings::Endings(Save save)
    : save_(std::move(save)), announced_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      saved_(eventfd(0, EFD_CLOEXEC)) {
  if (!announced_ || !saved_) throw std::system_error(errno, std::generic_category(), "eventfd");
  watch_ = watch<&Endings::on_announcement>(*this, announced_.get(), EPOLLIN);
  announced_fd = announced_.get();
  saved_fd = saved_.get();
  owner = getpid();
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : signals)
    if (handler_of(signal) == SIG_DFL) sigaction(signal, &action, nullptr);
}

Endings::~Endings() {
  owner = 0;
  for (const int signal : signals)
    if (handler_of(signal) == on_signal) std::signal(signal, SIG_DFL);
  release_held_signal();
}

void Endings::announce(bool waits_until_saved) {
  if (getpid() != owner) return;
  if (!waits_until_saved) is_urgent = true;
  eventfd_write(announced_fd, 1);
  pollfd saved{.fd = saved_fd, .events = POLLIN};
  if (waits_until_saved)
    TEMP_FAILURE_RETRY(poll(&saved, 1, std::chrono::milliseconds(longest_delay_of_end).count()));
}

void Endings::on_announcement(std::uint32_t /*events*/) {
  eventfd_t count = 0;
  eventfd_read(announced_.get(), &count);
  if (is_saved_) return release_held_signal();
  if (save_) std::exchange(save_, nullptr)(is_urgent, [this] { on_saved(); });
}

void Endings::on_saved() {
  is_saved_ = true;
  eventfd_write(saved_.get(), 1);
  release_held_signal();
}

} // namespace weft::profile
