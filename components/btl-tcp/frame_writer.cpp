#include "frame_writer.hpp"

#include <weft/host.h>

#include <algorithm>

namespace weft::btl_tcp {
namespace {

iovec part_of(std::span<const std::byte> bytes) {
  return {const_cast<std::byte *>(bytes.data()), bytes.size()};
}

} // namespace

// What lies beyond the capacity is touched only if the socket leaves much of a fragment.
FrameWriter::FrameWriter(std::size_t max_message, Splicer &splicer)
    : capacity_(2 * (sizeof(wire::Frame) + max_message)),
      bytes_(capacity_ + wire::longest_fragment), splicer_(splicer) {}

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
  std::memcpy(bytes_.at(end_), &frame, sizeof frame);
  end_ += sizeof frame + (frame.kind == wire::Frame::Kind::body ? 0 : frame.size);
}

// Adds a filler frame that aligns the payload after a header of this size. The buffer has room.
void FrameWriter::align_payload(std::size_t header_size) {
  const std::size_t size = -(2 * sizeof(wire::Frame) + header_size) % wire::payload_alignment;
  std::fill_n(bytes_.at(end_ + sizeof(wire::Frame)), size, std::byte{});
  commit({static_cast<std::uint32_t>(size), wire::Frame::Kind::filler});
}

void FrameWriter::send_through(Socket &socket, weft_handler_id handler,
                               std::span<const std::byte> header,
                               std::span<const std::byte> payload) {
  align_payload(end_ + header.size());
  std::byte *rest = std::copy(header.begin(), header.end(), reserve(header.size()));
  commit({static_cast<std::uint32_t>(header.size() + payload.size()), wire::Frame::Kind::message,
          handler});
  const std::span lead(bytes_.at(0), rest);
  std::array parts{part_of(lead), part_of(payload)};
  begin_ = socket.send(parts);
  const std::size_t sent = begin_ - std::min(begin_, lead.size());
  std::copy_n(payload.data() + sent, payload.size() - sent, rest + sent);
  if (begin_ == end_)
    begin_ = end_ = 0;
  else if (payload.size() > capacity_ / 2)
    fragment_room_ = payload.size();
}

bool FrameWriter::begin_body_frame() {
  if (bodies_.empty() || reserve(wire::payload_alignment) == nullptr) return false;
  align_payload(0);
  body_left_ = std::min(bodies_.front().size(), Splicer::capacity);
  // Copying costs the sender's time and splicing costs the receiver's, so alternating is fastest.
  // But within a cluster a core reads another's pages about as fast as its own, so every frame is
  // spliced.
  splices_frame_ = body_left_ >= Splicer::capacity / 2 &&
                   (!splices_frame_ || weft_host_traits()->clustered_cache);
  commit({static_cast<std::uint32_t>(body_left_), wire::Frame::Kind::body});
  before_body_ = end_ - begin_;
  return true;
}

std::size_t FrameWriter::write(Socket &socket, std::span<const std::byte> copied,
                               std::span<const std::byte> body) {
  std::array parts{part_of(copied), part_of(body)};
  if (body.empty() || (splices_frame_ && !copied.empty()))
    return socket.send(std::span(parts).first(1));
  if (splices_frame_)
    if (const std::optional<std::size_t> spliced = splicer_.send(socket, body)) return *spliced;
  return socket.send(parts);
}

bool FrameWriter::flush(Socket &socket) {
  if (empty()) return false;
  const bool with_body = body_left_ != 0 || begin_body_frame();
  const std::span bytes(bytes_.at(begin_), with_body ? before_body_ : end_ - begin_);
  const std::size_t written =
      write(socket, bytes, with_body ? bodies_.front().first(body_left_) : bytes.first(0));

  const std::size_t copied = std::min(written, bytes.size());
  begin_ += copied;
  if (begin_ == end_) move_to_front();
  if (with_body) {
    before_body_ -= copied;
    body_left_ -= written - copied;
    bodies_.front() = bodies_.front().subspan(written - copied);
    if (bodies_.front().empty()) bodies_.pop_front();
  }
  return written != 0;
}

} // namespace weft::btl_tcp
