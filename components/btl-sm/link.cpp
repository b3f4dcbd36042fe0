#include "link.hpp"

#include <weft/endpoint.h>
#include <weft/params.hpp>
#include <weft/report.h>

#include <cmath>

namespace weft::btl_sm {

Link::Link(weft_peer peer, const Address &address, pid_t usable_pid, Incoming &incoming,
           const Address &own)
    : outbox_(incoming), peer_(peer), address_(address), memory_(peer, usable_pid),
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
    segment_ = weft_segment_attach(
        peer_, is_guest ? address_.guest_segment_id : address_.segment_id, nullptr);
  }
  if (segment_->result == WEFT_PENDING) return false;
  if (segment_->result != WEFT_OK)
    weft_fatal("rank %d is out of memory or descriptors: it cannot map the %zu bytes that it "
               "shares with rank %d; "
               "raise the limit with ulimit -v or -n",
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

// Returns false until the link is connected.
bool Link::find_room() {
  if (outbox_.control() == nullptr && !connect()) return false;
  look_for_space();
  return true;
}

bool Link::refuse() {
  refused_ = true;
  return false;
}

void *Link::reserve(std::size_t size) {
  const auto attempt = [this, size] {
    return size < WEFT_LONG_COPY ? outbox_.reserve(size) : outbox_.reserve_long(size);
  };
  // A short message is quicker in slots, so it is worth a look for free ones first.
  void *space = size >= WEFT_LONG_COPY ? attempt() : nullptr;
  if (space == nullptr && find_room() && (space = attempt()) == nullptr) refuse();
  return space;
}

std::uint32_t Link::room_for(std::size_t bytes, std::size_t size, bool leaves_room) {
  const std::uint32_t count = outbox_.room_for(bytes, size, leaves_room);
  if (count * size >= bytes) return count;
  look_for_space();
  return outbox_.room_for(bytes, size, leaves_room);
}

// Whether the reader should copy straight from this buffer, if it is in a segment. Two copies
// through cells are as fast while all fits in the cores' own caches, and always between distant
// cores, where overwriting the reader's buffer must first take it from the reader.
bool Link::prefers_single_copy(const void *data, std::size_t size) const {
  constexpr std::size_t fits_in_private_cache = 384_KiB;
  return size > fits_in_private_cache && weft_segment_holding(data, size) != nullptr &&
         !weft_peer_is_far(peer_);
}

// Whether messages follow each other so closely that the reader is still copying the last one.
// Idle polls do the outbox's prefetching. So if none is left to do, the sender has waited since its
// last message, and need not read the clock.
bool Link::is_streaming(std::size_t size) {
  constexpr std::size_t slowest_bytes_per_ns = 6;
  if (!outbox_.wants_prefetch()) return false;
  const std::int64_t now_ns = weft_now();
  const auto copy_ns = static_cast<std::int64_t>(size / slowest_bytes_per_ns);
  return now_ns < std::exchange(reader_busy_until_ns_, now_ns + copy_ns);
}

// The reader idles while the first fragment is written, but each fragment costs as much as copying
// `fixed_cost_bytes`. The sum of the two is least where a fragment's size is the geometric mean of
// that and the whole size. A reader that is busy with another message does not idle, so it gets
// long fragments.
std::uint32_t Link::best_fragment_count(std::size_t size) {
  constexpr float fixed_cost_bytes = 4000, longest = 256_KiB, longest_in_stream = 64_KiB;
  const auto bytes = static_cast<float>(size);
  float count = 0;
  if (outbox_.was_bidirectional())
    count = bytes * (1 / longest);
  else if (is_streaming(size))
    count = bytes * (1 / longest_in_stream);
  else
    count = std::clamp(std::sqrt(bytes * (1 / fixed_cost_bytes)), bytes * (1 / longest),
                       bytes * (outbox_.peer_is_far() ? 1.0F / 20_KiB : 1.0F / 8_KiB));
  return static_cast<std::uint32_t>(std::max(count + 0.5F, 1.0F));
}

// Where it can, a pipeline is one fragment that goes in parts, since a part costs both sides less
// than a fragment does.
[[gnu::flatten]] weft_pipeline Link::plan_pipeline(const void *data, std::size_t size) {
  constexpr std::size_t outlasts_handshake = 32_KiB;
  if (outbox_.control() == nullptr) return {};
  if (prefers_single_copy(data, size)) size = outlasts_handshake;
  const std::size_t indent = reinterpret_cast<std::uintptr_t>(data) % line_size;
  const std::uint32_t count = best_fragment_count(size);
  if (data == nullptr || size < WEFT_PIPELINE_FROM || !outbox_.suits_parts(indent + size, count))
    return plan_fragments(indent, size, count);
  planned_ = {size, count};
  return {size, size, size};
}

// Every fragment ends at the end of a cell, so that they adjoin. The first is therefore shorter by
// its indent (see Outbox::write).
[[gnu::noinline]] weft_pipeline Link::plan_fragments(std::size_t indent, std::size_t size,
                                                     std::uint32_t count) {
  const std::size_t share = (indent + size) / count;
  const std::size_t fragment_size =
      outbox_.fit_to_cells(std::min(share + cell_size - 1, outbox_.choose_lap() / 3) & -cell_size);
  // The reader may be computing, and small sends must not have to wait for it.
  const std::size_t room = room_for(indent + size, fragment_size, true);
  if (room == 0) return {};
  return {std::min(size, room * fragment_size - indent), fragment_size - indent, fragment_size};
}

// Copies claimed chunks straight into the reader's buffer, and tells the reader; the ring has room
// for that. Returns false, having given them back, if they must go through the ring after all.
bool Link::write_in_place(ReadDescriptor &descriptor, ReadDescriptor::Claim claim) {
  if (claim.size == 0) return false;
  const auto [address, key] = descriptor.destination();
  if (address == 0 || !memory_.write(reinterpret_cast<void *>(descriptor.source() + claim.offset),
                                     {address + claim.offset, key}, claim.size)) {
    descriptor.give_back(ReadDescriptor::End::front, claim);
    return false;
  }
  const ChunkHeader header{current_descriptor_, claim.offset, claim.size};
  send(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)), {});
  return true;
}

// Sends chunks for the peer's reads, only a few at a time, so that this process's own reads get
// their turn. Returns whether it sent any.
bool Link::serve_reads() {
  using End = ReadDescriptor::End;
  constexpr std::uint32_t chunks_per_turn = 8, chunks_per_notice = 2;
  auto &descriptors = outbox_.control()->descriptors;
  std::size_t looked_at = 0;
  for (; !descriptors[current_descriptor_].is_open();
       current_descriptor_ = (current_descriptor_ + 1) % descriptors_per_ring)
    if (++looked_at > descriptors_per_ring) return false;

  ReadDescriptor &descriptor = descriptors[current_descriptor_];
  const std::size_t chunk_size = descriptor.chunk_size();
  const std::size_t message_size = ChunkHeader::overhead + chunk_size;
  outbox_.choose_lap();
  const std::uint32_t room = room_for(chunks_per_turn * message_size, message_size, false);
  if (room == 0) return false;

  const RemoteAddress destination = descriptor.destination();
  if (descriptor.half_chunks() != 0 && memory_.reaches(destination) &&
      write_in_place(descriptor, descriptor.claim(End::front, descriptor.half_chunks()))) {
    current_descriptor_ = (current_descriptor_ + 1) % descriptors_per_ring;
    return true;
  }
  if (memory_.maps(destination) && !weft_peer_is_far(peer_) &&
      write_in_place(descriptor, descriptor.claim(End::front, chunks_per_notice)))
    return true;

  const auto [first, size] = descriptor.claim(End::front, room);
  if (size == 0) return false;
  const Span claimed(reinterpret_cast<const std::byte *>(descriptor.source() + first), size);
  for (std::size_t done = 0; done < size; done += chunk_size) {
    const ChunkHeader header{current_descriptor_, first + done};
    if (!outbox_.write(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)),
                       claimed.subspan(done, std::min(chunk_size, size - done)), true))
      weft_fatal("btl sm has no room for a chunk that it has claimed");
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
