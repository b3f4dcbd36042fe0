#include "frame_reader.hpp"

#include <algorithm>

namespace weft::btl_tcp {

using wire::Frame;

FrameReader::FrameReader(std::size_t max_message)
    : max_message_(max_message), capacity_(2 * (sizeof(Frame) + max_message)), bytes_(capacity_) {}

Frame FrameReader::front() const {
  Frame frame;
  std::memcpy(&frame, bytes_.at(begin_), sizeof frame);
  return frame;
}

bool FrameReader::has_frame() const {
  if (held() < sizeof(Frame)) return false;
  const Frame frame = front();
  return frame.kind == Frame::Kind::body || frame.size > max_message_ ||
         frame.size <= held() - sizeof frame;
}

bool FrameReader::receive(Socket &socket) {
  if (body_left_ != 0) {
    const std::size_t count =
        socket.receive(static_cast<std::byte *>(reads_.front()->local) + read_so_far_, body_left_);
    note_body_bytes(count);
    return count != 0;
  }

  if (held() == 0 || begin_ > capacity_ / 2) {
    std::memmove(bytes_.at(0), bytes_.at(begin_), held());
    end_ -= std::exchange(begin_, 0);
  }
  // Bytes of a body that land in the staging buffer are copied twice. So while a body is expected,
  // only a little is received beyond the current frame.
  constexpr std::size_t read_ahead = 2048;
  std::size_t wanted = capacity_ - end_;
  if (!reads_.empty())
    wanted = std::min(wanted, read_ahead + (held() < sizeof(Frame) ? 0 : front().size - held()));
  const std::size_t count = socket.receive(bytes_.at(end_), wanted);
  end_ += count;
  return count != 0;
}

std::optional<FrameReader::Received> FrameReader::next() {
  while (has_frame()) {
    const Frame frame = front();
    begin_ += sizeof frame;
    const std::byte *bytes = bytes_.at(begin_);
    if (frame.kind != Frame::Kind::body) {
      if (frame.size > max_message_) throw Malformed();
      begin_ += frame.size;
      if (frame.kind == Frame::Kind::filler) continue;
      return Received{frame, bytes};
    }

    if (reads_.empty() || frame.size > reads_.front()->size - read_so_far_) throw Malformed();
    const std::size_t count = std::min<std::size_t>(frame.size, held());
    std::memcpy(static_cast<std::byte *>(reads_.front()->local) + read_so_far_, bytes, count);
    begin_ += count;
    body_left_ = frame.size;
    note_body_bytes(count);
  }
  return std::nullopt;
}

void FrameReader::note_body_bytes(std::size_t count) {
  body_left_ -= count;
  read_so_far_ += count;
  weft_copy *read = reads_.front();
  if (read_so_far_ != read->size) return;
  reads_.pop_front();
  read_so_far_ = 0;
  read->done(read, WEFT_OK);
}

} // namespace weft::btl_tcp
