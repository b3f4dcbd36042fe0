// A non-blocking TCP socket. After a call has failed, the socket keeps the reason.
#pragma once

#include "addresses.hpp"

#include <weft/progress.hpp>

#include <sys/uio.h>

#include <chrono>

namespace weft::btl_tcp {

class Socket {
public:
  Socket() = default;
  // Starts connecting.
  static Socket connect(const SocketAddress &to);
  // Fills in the port if it is 0.
  static Socket listen(SocketAddress &at);
  // The result counts as failed also if no connection is waiting.
  Socket accept() const;

  // Closes it, and drops what it has yet to send.
  void reset();

  int fd() const { return fd_.get(); }
  bool is_connected() const { return peer_address().family() != AF_UNSPEC; }

  // Each returns the bytes moved, which is 0 if it would block or has failed.
  std::size_t receive(void *to, std::size_t size);
  std::size_t send(std::span<iovec> parts);

  bool failed() const { return error_ != 0; }
  int error() const { return error_; }
  bool is_closed_by_peer() const { return error_ == closed_by_peer; }
  std::string reason() const;
  // Takes note of the error that epoll has reported.
  void note_hang_up();

  // Has the kernel probe the peer's host while the connection is idle, and give up after `timeout`.
  void keep_alive(std::chrono::seconds timeout) const;
  void stop_pacing() const;
  // Whether the peer's host has acknowledged nothing for this long, though it was asked again and
  // again. A host whose program merely does not read still answers.
  bool is_unanswered_for(std::chrono::nanoseconds timeout) const;

  // Whether the kernel has sent all the bytes that it was given.
  bool has_sent_all() const;
  std::size_t unacknowledged_bytes() const;

  // How many more bytes would leave at once, within both the peer's window and the congestion
  // window.
  std::size_t room_in_flight() const;

  // The addresses of both ends of a connected socket.
  std::string in_words() const;
  SocketAddress peer_address() const;

private:
  static constexpr int closed_by_peer = -1;

  explicit Socket(int fd);
  bool succeeded(long result);
  void set(int level, int option, int value) const;

  int error_ = 0;
  Descriptor fd_;
};

// Receives a T in as many pieces as it takes.
template <class T> class PartialRead {
public:
  // Returns whether the value is complete.
  bool receive_from(Socket &socket) {
    received_ +=
        socket.receive(reinterpret_cast<char *>(&value_) + received_, sizeof(T) - received_);
    return received_ == sizeof(T);
  }
  const T &operator*() const { return value_; }
  const T *operator->() const { return &value_; }

private:
  T value_{};
  std::size_t received_ = 0;
};

// For the first few bytes of a connection, which always fit. A failure shows in the socket.
template <class T> void send_whole(Socket &socket, T value) {
  iovec part{&value, sizeof value};
  socket.send({&part, 1});
}

[[noreturn]] void fail_for_lack_of_descriptors();

} // namespace weft::btl_tcp
