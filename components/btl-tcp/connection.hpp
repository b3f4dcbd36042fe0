// Two streams of bytes between this process and a peer, which outlive any one socket.
//
// While it has no socket, it sends and receives nothing. When it gets a new one, each side says how
// many bytes it has received, and the other sends the rest again. So frames need to know nothing of
// breaks, which may fall anywhere in them.
#pragma once

#include "sent_log.hpp"
#include "splicer.hpp"
#include "wire.hpp"

namespace weft::btl_tcp {

class Connection {
public:
  Connection(Splicer &splicer, SentLog::Spares &spares) : splicer_(splicer), log_(spares) {}
  ~Connection() { splicer_.abandon(socket_); }
  Connection(const Connection &) = delete;
  Connection &operator=(const Connection &) = delete;

  // Throws wire::Malformed if the peer cannot have received that many bytes.
  void attach(Socket socket, std::uint64_t peer_has_received);
  // Closes the socket. What has arrived in it can still be received.
  void detach();
  Socket &socket() { return socket_; }
  const Socket &socket() const { return socket_; }

  // As those of Socket and Splicer. In a stream, `send` may take more than the socket has, which
  // leaves this connection behind.
  std::size_t send(std::span<const std::byte> first, Payload second = {});
  std::optional<std::size_t> splice(Payload payload);
  std::size_t receive(std::span<std::byte> space);

  // Says that the next `send` is part of a stream. If it is long, the log's copy is then made
  // first, and spliced. That spares the kernel its own copy, but delays the first byte.
  void expect_stream() { is_streaming_ = true; }

  // Nothing new is sent until `resend` has caught up. It returns whether it wrote anything.
  bool is_behind() const { return written_ != log_.end(); }
  bool resend();

  bool has_salvaged_bytes() const { return !salvaged_.empty(); }
  // Including those that were taken out of a broken socket, and have yet to be read.
  std::uint64_t bytes_received() const { return received_; }

  std::uint64_t bytes_to_acknowledge() const { return received_ - acknowledged_; }
  wire::Acknowledgement next_acknowledgement();
  // Throws wire::Malformed if it is for more than has been sent.
  void take(wire::Acknowledgement acknowledgement) {
    if (acknowledgement.bits != 0) drop_acknowledged(acknowledgement.bytes());
  }

  SentLog &log() { return log_; }
  const SentLog &log() const { return log_; }

private:
  void splice_copy(std::span<const std::byte> first, std::span<const std::byte> second);
  void drop_acknowledged(std::uint64_t bytes);
  bool is_usable() const { return socket_.fd() >= 0 && !socket_.failed(); }

  Splicer &splicer_;
  Socket socket_;
  SentLog log_;
  std::uint64_t written_ = 0; // The position in the log that the socket has got to.
  std::uint64_t received_ = 0, acknowledged_ = 0;
  std::vector<std::byte> salvaged_; // From closed sockets.
  std::size_t salvaged_and_read_ = 0;
  bool is_streaming_ = false;
};

} // namespace weft::btl_tcp
