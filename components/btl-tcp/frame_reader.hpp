// Cuts the bytes from a socket into frames. A body, which answers a remote read, goes straight to
// that read's destination, and so does a long message whose receiver names one.
#pragma once

#include "connection.hpp"
#include "staging_buffer.hpp"
#include "wire.hpp"

#include <deque>
#include <optional>

namespace weft::btl_tcp {

class FrameReader {
public:
  struct Received {
    wire::Frame frame;
    const std::byte *bytes; // Valid until the next `receive`.
  };

  FrameReader(Connection &connection, weft_peer peer, std::size_t max_message);

  // The next bodies answer this read, once earlier ones are answered.
  void expect(weft_copy &read) { reads_.push_back(&read); }

  bool awaits_body() const { return !reads_.empty(); }

  // Whether `next` can proceed without more bytes from the socket.
  bool has_frame() const;

  // Makes one system call. Returns whether any bytes came.
  bool receive();

  // Whether the last `receive` got all that it asked for, so that more may have arrived.
  bool has_stopped_short() const { return has_stopped_short_; }

  // Returns the next whole frame that is neither a body nor a filler. Completes each read whose
  // last body it passes. Throws wire::Malformed.
  std::optional<Received> next();

private:
  std::size_t held() const { return end_ - begin_; }
  wire::Frame front() const;
  void note_body_bytes(std::size_t count);
  std::size_t receive_into(std::span<std::byte> space);
  void try_to_place();
  std::size_t bytes_to_stage() const;

  Connection &connection_;
  weft_peer peer_;
  std::size_t longest_frame_, capacity_;
  StagingBuffer bytes_;
  std::size_t begin_ = 0, end_ = 0;
  std::deque<weft_copy *> reads_;
  std::size_t read_so_far_ = 0; // Of the first read.
  std::size_t body_left_ = 0;   // Of the body being received; the buffer is empty meanwhile.
  // A message that is being received in place, and what is left of it. The buffer is empty too.
  std::optional<Received> placed_;
  std::span<std::byte> placed_left_;
  bool has_stopped_short_ = false;
  int wary_frames_ = 0; // For how many more frames a long message is thought likely.
};

} // namespace weft::btl_tcp
