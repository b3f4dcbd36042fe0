#include "tools/mpiexec/remote/standard_input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <span>
#include <thread>

namespace weft::mpiexec {
namespace {

// Returns 0 at the end. A terminal is read only while this job is in its foreground. A read that
// had begun before Ctrl-Z would take what is typed for the shell, so it waits in poll().
std::size_t read_input(std::span<char> space) {
  for (;;) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    poll(&input, 1, -1);
    const ssize_t count = read(STDIN_FILENO, space.data(), space.size());
    if (count >= 0) return count;
    if (errno == EIO && tcgetpgrp(STDIN_FILENO) > 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    else if (errno != EAGAIN && errno != EINTR)
      return 0;
  }
}

} // namespace

Descriptor InputSender::start(std::size_t window) {
  Pipe pipe = open_pipe();
  std::thread(&InputSender::copy, this, std::move(pipe.writer), window).detach();
  return std::move(pipe.reader);
}

void InputSender::copy(Descriptor engine, std::size_t window) {
  // With SIGTTIN blocked, a read in the background fails, and does not stop the process.
  const sigset_t stop_for_input = signal_set({SIGTTIN});
  pthread_sigmask(SIG_BLOCK, &stop_for_input, nullptr);
  std::vector<char> bytes(window);
  while (const std::size_t count = read_input(bytes)) {
    std::unique_lock lock(mutex_);
    bytes_in_flight_ = count;
    // The pipe is empty, so this does not block.
    if (write(engine.get(), bytes.data(), count) < 0) return;
    taken_.wait(lock, [this] { return bytes_in_flight_ == 0; });
  }
}

void InputSender::note_taken(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  bytes_in_flight_ -= std::min(bytes, bytes_in_flight_);
  taken_.notify_one();
}

Descriptor InputReceiver::start() {
  Pipe pipe = open_pipe();
  rank_ = std::move(pipe.writer);
  for (const int each : {STDIN_FILENO, rank_.get()}) fcntl(each, F_SETFL, O_NONBLOCK);
  loop_.watch(STDIN_FILENO, [this] { read_some(); });
  return std::move(pipe.reader);
}

void InputReceiver::read_some() {
  std::array<char, 65536> bytes; // NOLINT(*-member-init)
  const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
  if (count < 0 && errno == EAGAIN) return;
  loop_.unwatch(STDIN_FILENO);
  if (count <= 0) {
    rank_ = {};
    return;
  }
  unwritten_.assign(bytes.data(), count);
  loop_.watch(
      rank_.get(), [this] { write_some(); }, EPOLLOUT);
}

// Once the rank has closed its end, nothing more is asked for.
void InputReceiver::write_some() {
  const ssize_t count = write(rank_.get(), unwritten_.data(), unwritten_.size());
  if (count < 0 && errno != EAGAIN) return loop_.unwatch(rank_.get());
  if (count <= 0) return;
  uplink_.note(fmt::format("cmd=input bytes={}", count));
  if (!unwritten_.erase(0, count).empty()) return;
  loop_.unwatch(rank_.get());
  loop_.watch(STDIN_FILENO, [this] { read_some(); });
}

} // namespace weft::mpiexec
