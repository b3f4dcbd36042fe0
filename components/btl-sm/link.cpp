#include "link.hpp"

#include "guests.hpp"

#include <weft/host.h>
#include <weft/report.h>

#include <utility>

namespace weft::btl_sm {
namespace {

#ifdef __SSE2__
constexpr bool has_nontemporal_stores = true;
#else
constexpr bool has_nontemporal_stores = false;
#endif

// A message for a far peer is assembled here, and then copied to the ring with non-temporal stores.
alignas(line_size) std::array<std::byte, (32U << 10U) + WEFT_MAX_HEADER> staging;

// libstdc++'s ranges::copy would move these one byte at a time.
std::byte *append(std::byte *to, Link::Span bytes) {
  return std::copy(bytes.begin(), bytes.end(), to);
}

constexpr std::size_t prefetched_at_once = 1024;

// Prefetches the start of `space` for writing. Returns how many bytes that was.
std::size_t prefetch_front(Link::Span space) {
  const std::size_t size = std::min(space.size(), prefetched_at_once);
  for (std::size_t offset = 0; offset < size; offset += line_size)
    weft_prefetch_to_write(&space[offset]);
  return size;
}

// Moves a line that has just been written to the shared cache, where a reader finds it sooner.
void demote_line([[maybe_unused]] const void *address) {
#ifdef __x86_64__
  asm volatile("cldemote (%0)" : : "r"(address) : "memory");
#endif
}

void write_nontemporally(std::byte *to, Link::Span header, Link::Span payload) {
  weft_gather_nontemporal(to, header.data(), header.size(), payload.data(), payload.size());
  weft_nontemporal_fence();
}

} // namespace

Link::Link(weft_peer peer, const Address &address, pid_t usable_pid, RingControl &incoming,
           const Address &own)
    : peer_(peer), ring_index_(weft_peer_is_guest(peer) ? 0 : weft_local_index(weft_self())),
      address_(address), memory_(peer, usable_pid),
      reads_(peer, memory_, incoming.descriptors, own.shape.body_area_size) {}

Link::~Link() {
  if (segment_ != nullptr) weft_segment_release(segment_);
}

// Returns false until the peer's segment is mapped. The core then calls weft_btl_ready() itself.
bool Link::connect() {
  const int ring_count = weft_peer_is_guest(peer_) ? 1 : weft_local_count();
  if (segment_ == nullptr) {
    weft_log("btl", 2, "sm: dialling rank %d", weft_peer_rank(peer_));
    segment_ = weft_segment_attach(
        peer_, weft_peer_is_guest(peer_) ? address_.guest_segment_id : address_.segment_id,
        nullptr);
  }
  if (segment_->result == WEFT_PENDING) return false;
  if (segment_->result != WEFT_OK)
    weft_fatal("rank %d is out of memory: it cannot map the %zu bytes that it shares with rank %d; "
               "raise the limit with ulimit -v",
               weft_peer_rank(weft_self()), ReceiveSegment::size(ring_count, address_.shape),
               weft_peer_rank(peer_));
  layout_.emplace(segment_->base, ring_count, address_.shape);
  ring_ = RingWriter(layout_->ring(ring_index_));
  control_ = &layout_->control(ring_index_);
  control_->sender.store(weft_self(), std::memory_order_relaxed);
  weft_log("btl", 2, "sm: connected to rank %d", weft_peer_rank(peer_));
  return true;
}

// If a send has been refused, new space must lead to weft_btl_ready(), whichever call finds the
// space.
void Link::look_for_space() {
  if (ring_.look_for_space() && refused_) owes_ready_ = true;
}

void *Link::reserve_slowly(std::size_t size) {
  if (control_ == nullptr && !connect()) return nullptr;
  look_for_space();
  void *space = ring_.reserve(size);
  refused_ |= space == nullptr;
  return space;
}

// Precedes each long message. A job that sends none is spared the detection of the traits.
void Link::update_distance() {
  if (traits_ == nullptr) [[unlikely]]
    traits_ = weft_host_traits();
  far_ = weft_peer_is_far(peer_);
  ring_.take_long_laps(far_ || traits_->clustered_cache);
}

void *Link::reserve_by_either_path(std::size_t size) {
  void *space = reserve(size);
  return space != nullptr ? space : reserve_slowly(size);
}

bool Link::send(weft_handler_id handler, Span header, Span payload) {
  update_distance();
  if (reserve_by_either_path(header.size() + payload.size()) == nullptr) return false;
  if (to_prefetch_.empty()) {
    write(handler, header, payload, weft_memcpy);
  } else { // No idle poll has finished the last prefetch, so the sender is streaming.
    write(handler, header, payload, weft_memcpy_to_shared);
    prefetch_front(to_prefetch_);
  }
  return true;
}

// The caller has made sure that the ring has room.
template <class Copy>
void Link::write(weft_handler_id handler, Span header, Span payload, Copy copy) {
  const std::size_t size = header.size() + payload.size();
  std::byte *space = ring_.reserve(size);
  if (far_ && payload.size() >= WEFT_LONG_COPY)
    write_nontemporally(space, header, payload);
  else
    copy(append(space, header), payload.data(), payload.size());
  commit(handler, size);
  if (handler != ChunkHeader::handler) demote({space, size});
  plan_prefetch(size);
}

// Pushes the message out to the shared cache, where the receiver finds it sooner. That costs as
// much as the copy did, so a sender that is streaming skips it.
void Link::demote(Span message) const {
  constexpr std::size_t longest = (16U << 10U) + WEFT_MAX_HEADER;
  if (far_ || !traits_->line_demotion || !to_prefetch_.empty() || message.size() > longest) return;
  for (std::size_t offset = 0; offset < message.size(); offset += line_size)
    demote_line(&message[offset]);
}

void Link::plan_prefetch(std::size_t size) {
  const std::byte *space = far_ ? nullptr : ring_.reserve(size);
  // Within a cluster only the start is worth prefetching: a copy that is under way fetches lines as
  // fast.
  const std::size_t worth = traits_->clustered_cache ? std::min(size, prefetched_at_once) : size;
  to_prefetch_ = space != nullptr ? Span(space, worth) : Span();
}

// Half of the time to send a message goes in fetching the ring's lines back from the reader's
// cache, so idle polls do that in advance.
void Link::prefetch_more() { to_prefetch_ = to_prefetch_.subspan(prefetch_front(to_prefetch_)); }

void *Link::reserve_long(std::size_t size) {
  update_distance();
  void *space = reserve_by_either_path(size);
  staged_ = has_nontemporal_stores && space != nullptr && size <= staging.size() && far_;
  return staged_ ? staging.data() : space;
}

void Link::commit_long(weft_handler_id handler, std::size_t size) {
  std::byte *space = ring_.reserve(size);
  if (std::exchange(staged_, false)) write_nontemporally(space, {}, std::span(staging).first(size));
  commit(handler, size);
  demote({space, size});
  plan_prefetch(size);
}

// If this process has exposed a buffer to the peer too, both cores have a message of their own to
// copy. A single copy of each is then fastest.
weft_result Link::read(weft_copy &copy) {
  constexpr std::size_t fits_in_cache = 1U << 20U;
  return reads_.start(copy, exposed_ != 0 && copy.size <= fits_in_cache);
}

void Link::ring_doorbell() {
  layout_->ring_doorbell(ring_index_);
  weft_wake_peer(peer_);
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
  write(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)), {}, weft_memcpy_to_shared);
  current_descriptor_ = (current_descriptor_ + 1) % descriptors_per_ring;
  return true;
}

// Sends chunks for the peer's reads, only a few at a time, so that this process's own reads get
// their turn. Returns whether it sent any.
bool Link::serve_reads() {
  constexpr std::uint32_t chunks_per_turn = 8;
  std::size_t looked_at = 0;
  for (; !control_->descriptors[current_descriptor_].is_open();
       current_descriptor_ = (current_descriptor_ + 1) % descriptors_per_ring)
    if (++looked_at > descriptors_per_ring) return false;

  ReadDescriptor &descriptor = control_->descriptors[current_descriptor_];
  const std::size_t chunk_size = descriptor.chunk_size();
  const auto room = [&] {
    return ring_.room_for(sizeof(ChunkHeader) + chunk_size, chunks_per_turn);
  };
  update_distance();
  if (room() < chunks_per_turn) look_for_space();
  if (room() == 0) return false;

  if (descriptor.half_chunks() != 0 && memory_.allowed() && write_half(descriptor)) return true;
  const auto [first, size] = descriptor.claim(ReadDescriptor::End::front, room());
  if (size == 0) return false;
  const Span claimed(reinterpret_cast<const std::byte *>(descriptor.source() + first), size);
  for (std::size_t done = 0; done < size; done += chunk_size) {
    const ChunkHeader header{current_descriptor_, first + done};
    write(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)),
          claimed.subspan(done, std::min(chunk_size, size - done)), weft_memcpy_to_shared);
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
  busy |= exposed_ != 0 && control_ != nullptr && serve_reads();
  if (!busy) prefetch_more();
  return busy;
}

} // namespace weft::btl_sm
