#include "termination.hpp"

#include <weft/tool.h>

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <system_error>

namespace weft::profile {
namespace {

constexpr std::array signals{SIGTERM, SIGINT};

// What the static functions need of the object. `owner` is the process that has made it, or zero.
std::atomic<pid_t> owner{0};
std::atomic<int> announced_fd{-1}, saved_fd{-1};
std::atomic<bool> is_urgent{false};

auto handler_of(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

// Makes sure that the signal ends the process, even if the profile can never be saved.
void send_again_later(int signal) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = signal;
  timer_t timer{};
  const itimerspec when{.it_value = {.tv_sec = longest_delay_of_end.count()}};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &when, nullptr);
}

void wait_until_saved(void * /*context*/) {
  pollfd saved{.fd = saved_fd, .events = POLLIN};
  const std::int64_t end_ns = weft_now() + std::chrono::nanoseconds(longest_delay_of_end).count();
  while (poll(&saved, 1, 100) <= 0 && weft_now() < end_ns) continue;
}

// Runs after the program's exit handlers, any of which may yet have called MPI_Finalize.
[[gnu::destructor]] void on_exit_without_finalizing() { Termination::announce(true); }

} // namespace

Termination::Termination(Save save)
    : save_(std::move(save)), announced_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      saved_(eventfd(0, EFD_CLOEXEC)) {
  if (!announced_ || !saved_) throw std::system_error(errno, std::generic_category(), "eventfd");
  watch_ = watch<&Termination::on_announcement>(*this, announced_.get(), EPOLLIN);
  announced_fd = announced_.get();
  saved_fd = saved_.get();
  owner = getpid();
  note_thread();
  // The handler runs once, so a second signal ends the process at once.
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART | SA_NODEFER;
  for (const int signal : signals)
    if (handler_of(signal) == SIG_DFL) sigaction(signal, &action, nullptr);
}

Termination::~Termination() {
  owner = 0;
  for (const int signal : signals)
    if (handler_of(signal) == on_signal) std::signal(signal, SIG_DFL);
  release_held_signal();
}

void Termination::on_signal(int signal) {
  // SA_RESETHAND has restored the default, unless the program has installed a handler that chains
  // to this one. The signal is then the program's to handle.
  if (handler_of(signal) != SIG_DFL) return;
  if (getpid() != owner) {
    announce(true);
    raise(signal);
    return;
  }
  const int error = errno;
  held_signal_ = signal;
  is_urgent = true;
  send_again_later(signal);
  weft_is_in_call() || weft_is_waiting() ? announce(false) : stop();
  errno = error;
}

void Termination::stop() {
  const int signal = held_signal_;
  announce(true);
  if (signal != 0) raise(signal);
}

void Termination::release_held_signal() {
  if (const int signal = held_signal_) kill(getpid(), signal);
}

void Termination::announce(bool waits_until_saved) {
  if (getpid() != owner) return;
  if (!waits_until_saved) is_urgent = true;
  eventfd_write(announced_fd, 1);
  if (!waits_until_saved) return;
  // The service thread needs the lock, which this thread holds if the end has come within a call.
  const bool holds_lock = weft_is_in_call() && latest_thread_ == pthread_self();
  holds_lock ? weft_outside(wait_until_saved, nullptr) : wait_until_saved(nullptr);
}

void Termination::on_announcement(std::uint32_t /*events*/) {
  eventfd_t count = 0;
  eventfd_read(announced_.get(), &count);
  if (is_saved_) return release_held_signal();
  if (save_) std::exchange(save_, nullptr)(is_urgent, [this] { on_saved(); });
}

void Termination::on_saved() {
  is_saved_ = true;
  release_held_signal();
  eventfd_write(saved_.get(), 1);
}

} // namespace weft::profile
