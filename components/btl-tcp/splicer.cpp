#include "splicer.hpp"

#include <fcntl.h>

#include <array>
#include <csignal>

namespace weft::btl_tcp {
namespace {

bool sigpipe_is_pending() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGPIPE) != 0;
}

// Splices without raising SIGPIPE, for which splice has no flag like MSG_NOSIGNAL.
ssize_t splice_quietly(int pipe, int socket, std::size_t size) {
  sigset_t broken_pipe, before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const bool program_has_one_pending = sigismember(&before, SIGPIPE) != 0 && sigpipe_is_pending();
  const ssize_t moved = splice(pipe, nullptr, socket, nullptr, size, SPLICE_F_NONBLOCK);
  const bool full = moved < 0 && (errno == EAGAIN || errno == EINTR);
  constexpr timespec at_once{};
  if (!program_has_one_pending && !full && moved != static_cast<ssize_t>(size))
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return full ? 0 : moved;
}

} // namespace

bool Splicer::open() {
  std::array<int, 2> ends{};
  if (!std::exchange(opened_, true) && pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) == 0) {
    Descriptor outlet(ends[0]), inlet(ends[1]);
    // A user's pipes share a quota of pages, and a small pipe is slower than copying.
    if (fcntl(inlet.get(), F_SETPIPE_SZ, capacity) < 0) return false;
    outlet_ = std::move(outlet);
    inlet_ = std::move(inlet);
  }
  return static_cast<bool>(inlet_);
}

void Splicer::abandon(const Socket &socket) {
  if (held_ != 0 && user_ == &socket) *this = Splicer();
}

std::optional<std::size_t> Splicer::send(const Socket &socket, std::span<const std::byte> bytes) {
  if (!open() || (held_ != 0 && user_ != &socket)) return std::nullopt;
  if (held_ == 0) {
    const iovec pages{const_cast<std::byte *>(bytes.data()), bytes.size()};
    const ssize_t taken = vmsplice(inlet_.get(), &pages, 1, SPLICE_F_NONBLOCK);
    if (taken <= 0) return std::nullopt;
    held_ = taken;
    user_ = &socket;
  }
  const ssize_t moved = splice_quietly(outlet_.get(), socket.fd(), held_);
  if (moved < 0) { // If the socket is at fault, copying will find that out, and then abandon it.
    inlet_ = Descriptor();
    outlet_ = Descriptor();
    return std::nullopt;
  }
  held_ -= moved;
  return moved;
}

} // namespace weft::btl_tcp
