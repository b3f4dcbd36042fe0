#include "frame_reader.hpp"

#include <weft/host.h>

#include <algorithm>

namespace weft::btl_tcp {

using wire::Frame;
using wire::Malformed;

// The buffer has room beyond its capacity for one fragment. Those pages are touched only by a
// fragment that cannot be received in place.
FrameReader::FrameReader(Connection &connection, weft_peer peer, std::size_t max_message)
    : connection_(connection), peer_(peer),
      longest_frame_(std::max(max_message, wire::longest_fragment)),
      capacity_(2 * (sizeof(Frame) + max_message)), bytes_(capacity_ + wire::longest_fragment) {}

Frame FrameReader::front() const {
  Frame frame;
  std::memcpy(&frame, bytes_.at(begin_), sizeof frame);
  return frame;
}

bool FrameReader::has_frame() const {
  if (placed_) return placed_left_.empty();
  if (held() < sizeof(Frame)) return false;
  const Frame frame = front();
  return frame.kind == Frame::Kind::body || frame.size > longest_frame_ ||
         frame.size <= held() - sizeof frame;
}

bool FrameReader::receive() {
  if (body_left_ != 0) {
    const std::size_t count =
        receive_into({static_cast<std::byte *>(reads_.front()->local) + read_so_far_, body_left_});
    note_body_bytes(count);
    return count != 0;
  }

  if (!placed_ && held() >= sizeof(Frame)) try_to_place();
  if (placed_) {
    const std::size_t count = receive_into(placed_left_);
    placed_left_ = placed_left_.subspan(count);
    return count != 0;
  }

  if (held() == 0 || begin_ > capacity_ / 2) {
    std::memmove(bytes_.at(0), bytes_.at(begin_), held());
    bytes_.release(std::max(held(), capacity_), end_);
    end_ -= std::exchange(begin_, 0);
  }
  const std::size_t count = receive_into({bytes_.at(end_), bytes_to_stage()});
  end_ += count;
  return count != 0;
}

std::size_t FrameReader::receive_into(std::span<std::byte> space) {
  const std::size_t count = connection_.receive(space);
  has_stopped_short_ = count == space.size();
  return count;
}

// Receives the rest of the incomplete frame at the front in place, if it is a long message whose
// receiver names a destination.
void FrameReader::try_to_place() {
  const Frame frame = front();
  if (frame.kind != Frame::Kind::message || frame.size < wire::shortest_fragment) return;
  auto *place = static_cast<std::byte *>(weft_btl_destination(peer_, frame.handler, frame.size));
  if (place == nullptr) return;
  connection_.take(frame.acknowledgement);
  const std::size_t staged = held() - sizeof frame;
  weft_memmove(place, bytes_.at(begin_ + sizeof frame), staged);
  begin_ = end_ = 0;
  placed_ = {frame, place};
  placed_left_ = {place + staged, frame.size - staged};
}

// Bytes that land in the staging buffer are copied twice. So while a body or a long message is
// expected, only a little is received beyond the current frame.
std::size_t FrameReader::bytes_to_stage() const {
  constexpr std::size_t read_ahead = 2048;
  const std::size_t missing = held() < sizeof(Frame) ? 0 : sizeof(Frame) + front().size - held();
  const std::size_t room = std::max(capacity_, end_ + missing) - end_;
  return reads_.empty() && wary_frames_ == 0 ? room : std::min(room, missing + read_ahead);
}

std::optional<FrameReader::Received> FrameReader::next() {
  // A header, a filler, a finish and a grant may come between two fragments.
  constexpr int frames_between_long_ones = 6;
  if (placed_ && placed_left_.empty()) {
    wary_frames_ = frames_between_long_ones;
    return std::exchange(placed_, std::nullopt);
  }
  while (has_frame()) {
    const Frame frame = front();
    connection_.take(frame.acknowledgement);
    begin_ += sizeof frame;
    const std::byte *bytes = bytes_.at(begin_);
    if (frame.kind != Frame::Kind::body) {
      if (frame.size > longest_frame_) throw Malformed();
      begin_ += frame.size;
      wary_frames_ = frame.size >= wire::shortest_fragment ? frames_between_long_ones
                                                           : std::max(wary_frames_ - 1, 0);
      if (frame.kind == Frame::Kind::filler) continue;
      return Received{frame, bytes};
    }

    if (reads_.empty() || frame.size > reads_.front()->size - read_so_far_) throw Malformed();
    const std::size_t count = std::min<std::size_t>(frame.size, held());
    weft_memmove(static_cast<std::byte *>(reads_.front()->local) + read_so_far_, bytes, count);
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
