#include "link.hpp"

#include <weft/params.hpp>
#include <weft/report.h>

namespace weft::btl_sm {

Link::Link(weft_peer peer, const Address &address, pid_t usable_pid, Incoming &incoming,
           const Address &own)
    : outbox_(peer, incoming.cells), peer_(peer), address_(address), memory_(peer, usable_pid),
      reads_(memory_, incoming, own.shape.body_area_size) {}

Link::~Link() {
  if (segment_ != nullptr) weft_segment_release(segment_);
}

// Returns false until the peer's segment is mapped. The core then calls weft_btl_ready() itself.
bool Link::connect() {
  const bool is_guest = weft_peer_is_guest(peer_);
  const int ring_count = is_guest ? 1 : weft_local_count();
  const auto cell_count = static_cast<std::uint32_t>(is_guest ? 0 : address_.cell_count);
  if (segment_ == nullptr) {
    weft_log("btl", 2, "sm: dialling rank %d", weft_peer_rank(peer_));
    segment_ = weft_segment_attach(peer_, is_guest ? address_.guest_segment_id : address_.segment_id,
                                   nullptr);
  }
  if (segment_->result == WEFT_PENDING) return false;
  if (segment_->result != WEFT_OK)
    weft_fatal("rank %d is out of memory: it cannot map the %zu bytes that it shares with rank %d; "
               "raise the limit with ulimit -v",
               weft_peer_rank(weft_self()),
               ReceiveSegment::size(ring_count, address_.shape, cell_count), weft_peer_rank(peer_));
  outbox_.connect({segment_->base, ring_count, address_.shape, cell_count},
                  is_guest ? 0 : weft_local_index(weft_self()));
  weft_log("btl", 2, "sm: connected to rank %d", weft_peer_rank(peer_));
  return true;
}

// If a send has been refused, new space must lead to weft_btl_ready(), whichever call finds the
// space.
void Link::look_for_space() {
  if (outbox_.look_for_space() && refused_) owes_ready_ = true;
}

template <class HasRoom> bool Link::find_room(HasRoom has_room) {
  if (has_room()) return true;
  if (outbox_.control() == nullptr && !connect()) return false;
  look_for_space();
  if (has_room()) return true;
  refused_ = true;
  return false;
}

void *Link::reserve(std::size_t size) {
  if (size >= WEFT_LONG_COPY)
    return find_room([&] { return outbox_.has_room(size); }) ? outbox_.reserve_long(size) : nullptr;
  return find_room([&] { return outbox_.reserve(size) != nullptr; }) ? outbox_.reserve(size)
                                                                     : nullptr;
}

bool Link::send(weft_handler_id handler, Span header, Span payload) {
  if (!find_room([&] { return outbox_.has_room(header.size() + payload.size()); })) return false;
  outbox_.write(handler, header, payload, outbox_.wants_prefetch());
  return true;
}

std::uint32_t Link::room_for(std::size_t size, std::uint32_t most, std::size_t header_size) {
  if (outbox_.room_for(size, most, header_size) == most) return most;
  look_for_space();
  return outbox_.room_for(size, most, header_size);
}

// The reader idles while the first fragment is written, but each fragment has a fixed cost. They are
// all of one size, so that a cell that has brought one is cached whole for the next.
weft_pipeline Link::plan_pipeline(std::size_t size) {
  constexpr std::size_t shortest = 8_KiB, usual_count = 4, largest_count = 64;
  if (outbox_.control() == nullptr) return {};
  const std::size_t longest = std::min(cell_payload, address_.shape.max_message() & -line_size);
  size = std::min(size, largest_count * longest);
  const std::size_t aim = std::clamp(size / usual_count, shortest, longest);
  const auto count = static_cast<std::uint32_t>((size + aim - 1) / aim);
  const std::size_t fragment_size = ((size + count - 1) / count + line_size - 1) & -line_size;
  return {std::min(size, room_for(fragment_size, count, WEFT_MAX_HEADER) * fragment_size),
          fragment_size};
}

// Writes this side's half of a split read through the kernel, and tells the reader; the ring has
// room for that. Returns false if the bytes must go through the ring after all.
bool Link::write_half(ReadDescriptor &descriptor) {
  const ReadDescriptor::Claim claim =
      descriptor.claim(ReadDescriptor::End::front, descriptor.half_chunks());
  if (claim.size == 0) return false;
  if (descriptor.destination() == 0 ||
      !memory_.write(reinterpret_cast<void *>(descriptor.source() + claim.offset),
                     descriptor.destination() + claim.offset, claim.size)) {
    descriptor.give_back(ReadDescriptor::End::front, claim);
    return false;
  }
  const ChunkHeader header{current_descriptor_, claim.offset, claim.size};
  send(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)), {});
  current_descriptor_ = (current_descriptor_ + 1) % descriptors_per_ring;
  return true;
}

// Sends chunks for the peer's reads, only a few at a time, so that this process's own reads get
// their turn. Returns whether it sent any.
bool Link::serve_reads() {
  constexpr std::uint32_t chunks_per_turn = 8;
  auto &descriptors = outbox_.control()->descriptors;
  std::size_t looked_at = 0;
  for (; !descriptors[current_descriptor_].is_open();
       current_descriptor_ = (current_descriptor_ + 1) % descriptors_per_ring)
    if (++looked_at > descriptors_per_ring) return false;

  ReadDescriptor &descriptor = descriptors[current_descriptor_];
  const std::size_t chunk_size = descriptor.chunk_size();
  const std::uint32_t room =
      room_for(sizeof(ChunkHeader) + chunk_size, chunks_per_turn, sizeof(ChunkHeader));
  if (room == 0) return false;

  if (descriptor.half_chunks() != 0 && memory_.allowed() && write_half(descriptor)) return true;
  const auto [first, size] = descriptor.claim(ReadDescriptor::End::front, room);
  if (size == 0) return false;
  const Span claimed(reinterpret_cast<const std::byte *>(descriptor.source() + first), size);
  for (std::size_t done = 0; done < size; done += chunk_size) {
    const ChunkHeader header{current_descriptor_, first + done};
    outbox_.write(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)),
                  claimed.subspan(done, std::min(chunk_size, size - done)), true);
  }
  return true;
}

bool Link::progress() {
  bool busy = reads_.progress();
  if (refused_) look_for_space();
  if (owes_ready_) {
    refused_ = owes_ready_ = false;
    weft_btl_ready(peer_);
    busy = true;
  }
  busy |= exposed_ != 0 && outbox_.control() != nullptr && serve_reads();
  if (!busy) outbox_.prefetch_more();
  return busy;
}

} // namespace weft::btl_sm
