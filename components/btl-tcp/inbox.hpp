// Cuts what a socket brings into frames. Bodies go straight to where their reads want them.
#pragma once

#include "shelf.hpp"
#include "socket.hpp"
#include "wire.hpp"

#include <deque>
#include <optional>

namespace weft::btl_tcp {

class Inbox {
public:
  struct Parcel {
    wire::Frame frame;
    const std::byte *bytes; // Valid until the next `receive`.
  };
  struct Malformed {};

  explicit Inbox(std::size_t max_message);

  // The next bodies answer this read, once earlier ones are answered.
  void expect(weft_copy &read) { reads_.push_back(&read); }

  // Whether `next` can get on without the socket.
  bool has_frame() const;

  // Makes one system call. Returns whether it brought anything.
  bool receive(Socket &socket);

  // The next whole frame that is no body or filler. Ends the reads that it passes. Throws
  // Malformed.
  std::optional<Parcel> next();

private:
  std::size_t held() const { return end_ - begin_; }
  wire::Frame front() const;
  void note_body_bytes(std::size_t count);

  std::size_t max_message_, capacity_;
  Shelf bytes_;
  std::size_t begin_ = 0, end_ = 0;
  std::deque<weft_copy *> reads_;
  std::size_t read_so_far_ = 0; // Of the first read.
  std::size_t body_left_ = 0;   // Of the frame under way; nothing is held meanwhile.
};

} // namespace weft::btl_tcp
