// What has been accepted for a socket and not yet written.
//
// Messages are copied into a staging buffer, and leave in order. Bodies, which answer the peer's
// remote reads, stay in the program's memory. They leave in order too, cut into frames so that
// messages can pass between them.
#pragma once

#include "connection.hpp"
#include "staging_buffer.hpp"
#include "wire.hpp"

#include <deque>

namespace weft::btl_tcp {

class FrameWriter {
public:
  FrameWriter(Connection &connection, std::size_t max_message);

  bool empty() const { return begin_ == end_ && bodies_.empty() && !connection_.is_behind(); }

  // Space for a frame's bytes, or null.
  std::byte *reserve(std::size_t size);
  void commit(wire::Frame frame);

  // Sends a message, copying only the part that the socket does not take at once. The writer must
  // be empty, but for the header of a pipeline of which this is the fragment.
  void send_through(weft_handler_id handler, std::span<const std::byte> header, Payload payload);

  // The bytes stay in place until they have been written. `is_exchange` says that the peer is
  // sending a body too.
  void add_body(Payload body, bool is_exchange);

  // Writes what the socket takes, but at most one frame of a body. Returns whether it wrote
  // anything.
  bool flush();

private:
  struct Body : Payload {
    bool is_long, is_exchange;
  };

  bool is_worth_splicing() const;
  void move_to_front();
  void align_payload(std::size_t header_size);
  bool begin_body_frame();
  std::size_t write(std::span<const std::byte> copied, Payload body);

  Connection &connection_;
  std::size_t capacity_;
  StagingBuffer bytes_;
  std::size_t begin_ = 0, end_ = 0;
  std::size_t fragment_room_ = 0; // What a fragment takes besides the capacity, while it is there.
  std::deque<Body> bodies_;
  // While a body's frame is under way: the bytes that precede it, and what is left of it.
  std::size_t before_body_ = 0, body_left_ = 0;
  bool splices_frame_ = false;
};

} // namespace weft::btl_tcp
