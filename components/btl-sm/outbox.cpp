#include "outbox.hpp"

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
std::byte *append(std::byte *to, Outbox::Span bytes) {
  return std::copy(bytes.begin(), bytes.end(), to);
}

constexpr std::size_t prefetched_at_once = 1024;

// Prefetches the start of `space` for writing. Returns how many bytes that was.
std::size_t prefetch_front(Outbox::Span space) {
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

void write_nontemporally(std::byte *to, Outbox::Span header, Outbox::Span payload) {
  weft_gather_nontemporal(to, header.data(), header.size(), payload.data(), payload.size());
  weft_nontemporal_fence();
}

} // namespace

void Outbox::connect(const ReceiveSegment &layout, int index) {
  layout_ = layout;
  index_ = index;
  ring_ = RingWriter(layout.ring(index));
  cells_.connect(layout.cells(), layout.cell_share());
  control_ = &layout.control(index);
  control_->sender.store(weft_self(), std::memory_order_relaxed);
}

void Outbox::ring_doorbell() {
  layout_->ring_doorbell(index_);
  weft_wake_peer(peer_);
}

// A job that sends no long message is spared the detection of the traits.
const weft_traits &Outbox::traits() {
  if (traits_ == nullptr) [[unlikely]]
    traits_ = weft_host_traits();
  return *traits_;
}

// Whether to write the ring with non-temporal stores.
bool Outbox::bypasses_caches() {
  return bypassing_ = has_nontemporal_stores && !traits().string_copy && weft_peer_is_far(peer_);
}

// The length of a lap changes only here, since that could take away room that has been promised.
std::uint32_t Outbox::room_for(std::size_t size, std::uint32_t most, std::size_t header_size) {
  ring_.take_long_laps(bypassing_ || traits().clustered_cache);
  if (ring_.reserve(header_size) == nullptr) return 0;
  most = std::min(most, ring_.free_slots() - 1);
  const std::uint32_t in_cells = size <= cell_size ? cells_.gather(most) : 0;
  return in_cells + (in_cells < most ? ring_.room_for(size, most - in_cells, header_size) : 0);
}

void Outbox::write(weft_handler_id handler, Span header, Span payload, bool is_streaming) {
  const std::size_t size = header.size() + payload.size();
  const auto copy = is_streaming ? weft_memcpy_to_shared : weft_memcpy;
  if (has_cell(size)) {
    std::byte *cell = cells_.next();
    copy(append(cell, header), payload.data(), payload.size());
    commit_cell(handler, size);
    if (!is_streaming) demote({cell, size});
    return;
  }
  std::byte *space = ring_.reserve(size);
  if (bypasses_caches() && payload.size() >= WEFT_LONG_COPY)
    write_nontemporally(space, header, payload);
  else
    copy(append(space, header), payload.data(), payload.size());
  commit(handler, size);
  if (!is_streaming && !bypassing_) demote({space, size});
  plan_prefetch(size);
  if (is_streaming) prefetch_front(to_prefetch_);
}

void *Outbox::reserve_long(std::size_t size) {
  if (has_cell(size)) {
    reserved_ = Place::cell;
    return cells_.next();
  }
  reserved_ = bypasses_caches() && size <= staging.size() ? Place::staging : Place::ring;
  return reserved_ == Place::staging ? staging.data() : ring_.reserve(size);
}

void Outbox::commit_long(weft_handler_id handler, std::size_t size) {
  if (reserved_ == Place::cell) {
    const Span message(cells_.next(), size);
    commit_cell(handler, size);
    return demote(message);
  }
  std::byte *space = ring_.reserve(size);
  if (reserved_ == Place::staging) write_nontemporally(space, {}, std::span(staging).first(size));
  commit(handler, size);
  if (!wants_prefetch() && !bypassing_) demote({space, size});
  plan_prefetch(size);
}

void Outbox::commit_cell(weft_handler_id handler, std::size_t size) {
  ring_.commit_cell(handler, size, cells_.hand_over());
  announce();
}

// Pushes the message out to the shared cache, where the receiver finds it sooner. That costs as
// much as the copy did, so a sender that is streaming skips it.
void Outbox::demote(Span message) {
  constexpr std::size_t longest = (16U << 10U) + WEFT_MAX_HEADER;
  if (!traits().line_demotion || message.size() > longest) return;
  for (std::size_t offset = 0; offset < message.size(); offset += line_size)
    demote_line(&message[offset]);
}

void Outbox::plan_prefetch(std::size_t size) {
  const bool fetches_no_lines = bypassing_ || (traits().string_copy && size >= WEFT_STRING_COPY);
  const std::byte *space = fetches_no_lines ? nullptr : ring_.reserve(size);
  // Within a cluster only the start is worth prefetching: a copy that is under way fetches lines as
  // fast.
  const std::size_t worth = traits().clustered_cache ? std::min(size, prefetched_at_once) : size;
  to_prefetch_ = space != nullptr ? Span(space, worth) : Span();
}

void Outbox::prefetch_more() { to_prefetch_ = to_prefetch_.subspan(prefetch_front(to_prefetch_)); }

} // namespace weft::btl_sm
