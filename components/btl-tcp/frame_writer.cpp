#include "frame_writer.hpp"

#include <weft/host.h>

#include <algorithm>

namespace weft::btl_tcp {

// The buffer has room beyond its capacity for one fragment. Those pages are touched only if the
// socket takes little of a fragment.
FrameWriter::FrameWriter(Connection &connection, std::size_t max_message)
    : connection_(connection), capacity_(2 * (sizeof(wire::Frame) + max_message)),
      bytes_(capacity_ + wire::longest_fragment) {}

std::byte *FrameWriter::reserve(std::size_t size) {
  const std::size_t needed = sizeof(wire::Frame) + size;
  if (end_ + needed > capacity_ + fragment_room_) {
    // Compacting only when half is free moves at most one byte for each that is sent.
    if (end_ - begin_ > capacity_ / 2) return nullptr;
    move_to_front();
  }
  return bytes_.at(end_) + sizeof(wire::Frame);
}

void FrameWriter::move_to_front() {
  std::memmove(bytes_.at(0), bytes_.at(begin_), end_ - begin_);
  if (std::exchange(fragment_room_, 0) != 0) bytes_.release(capacity_, end_);
  end_ -= std::exchange(begin_, 0);
}

void FrameWriter::commit(wire::Frame frame) {
  frame.acknowledgement = connection_.next_acknowledgement();
  std::memcpy(bytes_.at(end_), &frame, sizeof frame);
  end_ += sizeof frame + (frame.kind == wire::Frame::Kind::body ? 0 : frame.size);
}

// Adds a filler frame that aligns the payload after a header of this size. The buffer has room.
void FrameWriter::align_payload(std::size_t header_size) {
  const std::size_t size = -(2 * sizeof(wire::Frame) + header_size) % wire::payload_alignment;
  std::fill_n(bytes_.at(end_ + sizeof(wire::Frame)), size, std::byte{});
  commit({static_cast<std::uint32_t>(size), wire::Frame::Kind::filler});
}

void FrameWriter::send_through(weft_handler_id handler, std::span<const std::byte> header,
                               Payload exposed) {
  const std::span payload = exposed.bytes;
  align_payload(end_ + header.size());
  std::byte *rest = std::copy(header.begin(), header.end(), reserve(header.size()));
  commit({static_cast<std::uint32_t>(header.size() + payload.size()), wire::Frame::Kind::message,
          handler});
  const std::span lead(bytes_.at(0), rest);
  begin_ = connection_.send(lead, exposed);
  const std::size_t sent = begin_ - std::min(begin_, lead.size());
  weft_memmove(rest + sent, payload.data() + sent, payload.size() - sent);
  if (begin_ == end_)
    begin_ = end_ = 0;
  else if (payload.size() > capacity_ / 2)
    fragment_room_ = payload.size();
}

void FrameWriter::add_body(Payload body, bool is_exchange) {
  constexpr std::size_t long_body = 2U << 20U;
  bodies_.push_back({body, body.bytes.size() >= long_body, is_exchange});
}

// Splicing moves work from the sender to the receiver. That pays only in a long flow, and only if
// the receiver has nothing of its own to send.
bool FrameWriter::is_worth_splicing() const {
  return !bodies_.front().is_exchange && (bodies_.front().is_long || bodies_.size() > 1);
}

bool FrameWriter::begin_body_frame() {
  if (bodies_.empty() || reserve(wire::payload_alignment) == nullptr) return false;
  align_payload(0);
  body_left_ = std::min(bodies_.front().bytes.size(), Splicer::capacity);
  // Copying costs the sender's time and splicing costs the receiver's, so alternating is fastest.
  // But with a clustered cache a core reads another's pages about as fast as its own, so every
  // frame is spliced.
  splices_frame_ = is_worth_splicing() && body_left_ >= Splicer::capacity / 2 &&
                   (!splices_frame_ || weft_host_traits()->clustered_cache);
  commit({static_cast<std::uint32_t>(body_left_), wire::Frame::Kind::body});
  before_body_ = end_ - begin_;
  return true;
}

std::size_t FrameWriter::write(std::span<const std::byte> copied, Payload body) {
  if (body.bytes.empty() || (splices_frame_ && !copied.empty())) return connection_.send(copied);
  if (splices_frame_)
    if (const std::optional<std::size_t> spliced = connection_.splice(body)) return *spliced;
  return connection_.send(copied, body);
}

bool FrameWriter::flush() {
  const bool has_resent = connection_.resend();
  if (empty() || connection_.is_behind()) return has_resent;
  const bool with_body = body_left_ != 0 || begin_body_frame();
  const std::span bytes(bytes_.at(begin_), with_body ? before_body_ : end_ - begin_);
  const std::size_t written =
      write(bytes, with_body ? bodies_.front().first(body_left_) : Payload{});

  const std::size_t copied = std::min(written, bytes.size());
  begin_ += copied;
  if (begin_ == end_) move_to_front();
  if (with_body) {
    before_body_ -= copied;
    body_left_ -= written - copied;
    bodies_.front().bytes = bodies_.front().bytes.subspan(written - copied);
    if (bodies_.front().bytes.empty()) bodies_.pop_front();
  }
  return written != 0 || has_resent;
}

} // namespace weft::btl_tcp
