// Hands a socket the pages of a buffer, in place of a copy, through one pipe that all links share.
// The buffer must not change until the peer has read it, which holds for whatever is exposed or
// logged.
#pragma once

#include "socket.hpp"

#include <optional>

namespace weft::btl_tcp {

class Splicer {
public:
  static constexpr std::size_t capacity = 512U << 10U;

  // Returns how many bytes the socket took; the next call for that socket goes on from there. Empty
  // if the caller must copy the bytes, because the pipe is busy with another socket or the kernel
  // refuses.
  std::optional<std::size_t> send(const Socket &socket, std::span<const std::byte> bytes);
  bool holds_bytes_for(const Socket &socket) const {
    return inlet_ && held_ != 0 && user_ == &socket;
  }
  // Drops what the pipe holds for a socket that is about to be closed.
  void abandon(const Socket &socket);

private:
  bool open();

  Descriptor outlet_, inlet_;
  bool opened_ = false;
  const Socket *user_ = nullptr; // Of the bytes that the pipe holds.
  std::size_t held_ = 0;
};

} // namespace weft::btl_tcp
