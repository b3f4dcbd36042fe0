#include "outbox.hpp"

namespace weft::btl_sm {
namespace {

#ifdef __SSE2__
constexpr bool has_nontemporal_stores = true;
#else
constexpr bool has_nontemporal_stores = false;
#endif

// A message for a far peer is assembled here, and then copied to the ring with non-temporal stores.
alignas(line_size) std::array<std::byte, (64U << 10U) + WEFT_MAX_HEADER> staging;

// libstdc++'s ranges::copy would move these one byte at a time.
std::byte *append(std::byte *to, Outbox::Span bytes) {
  return std::copy(bytes.begin(), bytes.end(), to);
}

constexpr std::size_t prefetched_at_once = 1024, shortest_indented = 2048;
static_assert(shortest_indented > longest_run * line_size);

void prefetch_to_write(Outbox::Span space) {
  for (std::size_t offset = 0; offset < space.size(); offset += line_size)
    weft_prefetch_to_write(&space[offset]);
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
  incoming_.replies = &ring_;
  control_ = &layout.control(index);
  incoming_.reply_control = control_;
  control_->sender.store(weft_self(), std::memory_order_relaxed);
}

void Outbox::ring_doorbell() {
  layout_->ring_doorbell(index_);
  weft_wake_peer(peer_);
}

// Decides whether to write the ring with non-temporal stores.
bool Outbox::choose_bypassing() {
  return bypassing_ = has_nontemporal_stores && !traits().string_copy && weft_peer_is_far(peer_);
}

// The length of a lap changes only here, since that could take away room that has been promised.
std::size_t Outbox::choose_lap() {
  ring_.take_long_laps(bypassing_ || traits().clustered_cache);
  return ring_.lap_size();
}

// Each run takes a slot, so this stops well before the ring is full.
void Outbox::return_cells_too_short_for(std::size_t size) {
  while (ring_.has_slots_to_spare())
    if (const std::size_t length = cells_.choose_to_return(size))
      commit_cells(returned_cells_handler, length, 0);
    else
      return;
}

std::uint32_t Outbox::room_for(std::size_t bytes, std::size_t size, bool leaves_room) {
  const auto wanted = static_cast<std::uint32_t>((bytes + size - 1) / size);
  if (!has_room_for_header()) return 0;
  if (size % cell_size == 0 && fits_one_run(bytes, wanted)) return wanted;
  return_cells_too_short_for(size);
  const std::uint32_t most = std::min(wanted, ring_.free_slots() - longest_run);
  cells_.choose(size); // This takes the share of new cells, if that is still to do.
  const auto in_cells =
      static_cast<std::uint32_t>(std::min<std::size_t>(cells_.room_for(size), most));
  const std::size_t spare_bytes =
      leaves_room ? std::min<std::size_t>(ring_.lap_size() / 2, 256U << 10U) : 0;
  const auto spare = static_cast<std::uint32_t>((spare_bytes + size - 1) / size);
  return in_cells + std::max(ring_.room_for(size, most - in_cells + spare, header_bytes), spare) -
         spare;
}

// A long payload is indented, so that it starts at the same offset within a cache line as its
// source: such copies are fastest. The receiver's buffer is likely to have that offset too.
bool Outbox::write(weft_handler_id handler, Span header, Span payload, bool in_stream) {
  const std::size_t size = header.size() + payload.size();
  const std::size_t indent =
      payload.size() < shortest_indented
          ? 0
          : (reinterpret_cast<std::uintptr_t>(payload.data()) - header.size()) % line_size;
  std::byte *cells = cells_for(indent + size);
  if (cells != nullptr) {
    fill_cells(append(cells + indent, header), payload);
    commit_cells(handler, size, indent);
    if (!in_stream) demote({cells, indent + size});
  } else if (!write_ring(handler, header, payload, indent, in_stream)) {
    return false;
  }
  note_direction(size);
  return true;
}

bool Outbox::suits_parts(std::size_t span, std::uint32_t parts) {
  constexpr std::uint32_t pipelines_per_request = 32;
  if (control_->wants_fragments.load(std::memory_order_relaxed)) [[unlikely]] {
    control_->wants_fragments.store(false, std::memory_order_relaxed);
    pipelines_in_fragments_ = pipelines_per_request;
  }
  if (pipelines_in_fragments_ != 0) {
    --pipelines_in_fragments_;
    return false;
  }
  return has_room_for_header() && fits_one_run(span, parts);
}

// The end of the payload goes first. A program that has just written it has that end in its nearest
// cache, and one that then reads the copy from the start finds that start there.
[[gnu::flatten]] bool Outbox::write_in_parts(weft_handler_id handler, Span payload,
                                             std::uint32_t parts) {
  const std::size_t indent = reinterpret_cast<std::uintptr_t>(payload.data()) % line_size;
  const std::size_t span = indent + payload.size();
  std::byte *cells = parts <= ring_.free_slots() ? cells_.choose(span) : nullptr;
  if (cells == nullptr) return false;
  const CellId first = cells_.hand_over(span);
  // Each cut falls between two lines, since the reader is at work on one side of it.
  const std::size_t step = span / parts & -line_size;
  for (std::size_t end = payload.size(); parts-- != 0;) {
    const std::size_t offset = parts == 0 ? 0 : parts * step - indent;
    const Span part = payload.subspan(offset, std::exchange(end, offset) - offset);
    fill_cells(cells + indent + offset, part);
    ring_.commit_part(
        handler, payload.size(), indent, first,
        {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(part.size())});
    announce();
    if (!wants_prefetch()) demote({cells + indent + offset, part.size()});
  }
  note_direction(payload.size());
  return true;
}

void Outbox::fill_cells(std::byte *to, Span payload) {
  // Where sizes vary, some lines of the cells are still the peer's. A string copy fetches none.
  if (!incoming_.is_near && traits().string_copy)
    return weft_memcpy_to_shared(to, payload.data(), payload.size());
  if (incoming_.is_near || !weft_copies_in_lanes())
    return weft_memcpy_long(to, payload.data(), payload.size());
  // The peer polls the slot that will announce these cells, so writing it costs a trip between the
  // cores. A prefetch hides that trip behind the end of the copy. If it came any earlier, the
  // peer's polling would take the slot back.
  constexpr std::size_t copied_in_a_trip = 8U << 10U;
  const std::size_t first = payload.size() - std::min(payload.size(), copied_in_a_trip);
  weft_memcpy(to, payload.data(), first);
  weft_prefetch_to_write(ring_.next_slot());
  weft_memcpy_long(to + first, payload.data() + first, payload.size() - first);
}

[[gnu::flatten]] bool Outbox::write_ring(weft_handler_id handler, Span header, Span payload,
                                         std::size_t indent, bool in_stream) {
  const std::size_t size = header.size() + payload.size();
  const bool bypasses = choose_bypassing() && payload.size() >= WEFT_LONG_COPY;
  if (bypasses) indent = 0;
  // With a clustered cache every lap is long, so room that has been promised stays valid.
  if (traits().clustered_cache) choose_lap();
  std::byte *space = ring_.reserve(indent + size);
  if (space == nullptr) space = ring_.reserve((indent = 0) + size);
  if (space == nullptr) return false;
  if (bypasses)
    write_nontemporally(space, header, payload);
  else if (in_stream || traits().string_copy)
    weft_memcpy_to_shared(append(space + indent, header), payload.data(), payload.size());
  else
    weft_memcpy(append(space + indent, header), payload.data(), payload.size());
  ring_.commit(handler, size, indent);
  announce();
  if (!in_stream && !bypasses) demote({space, indent + size});
  plan_prefetch(size);
  if (in_stream)
    prefetch_to_write(
        to_prefetch_.first(std::min<std::size_t>(to_prefetch_.size(), WEFT_STRING_COPY)));
  return true;
}

void *Outbox::reserve_long(std::size_t size) {
  if ((reserved_cells_ = cells_for(size)) != nullptr) return reserved_cells_;
  std::byte *space = ring_.reserve(size);
  staged_ = space != nullptr && choose_bypassing() && size <= staging.size();
  return staged_ ? staging.data() : space;
}

void Outbox::commit_long(weft_handler_id handler, std::size_t size) {
  if (reserved_cells_ != nullptr) {
    commit_cells(handler, size, 0);
    demote({reserved_cells_, size});
  } else {
    std::byte *space = ring_.reserve(size);
    if (staged_) write_nontemporally(space, {}, std::span(staging).first(size));
    commit(handler, size);
    if (!wants_prefetch() && !bypassing_) demote({space, size});
    plan_prefetch(size);
  }
  note_direction(size);
}

void Outbox::commit_cells(weft_handler_id handler, std::size_t size, std::size_t indent) {
  ring_.commit_cells(handler, size, indent, cells_.hand_over(indent + size));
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

// Chooses the ring space to prefetch for the next message, guessing that it has this size too. A
// string copy fetches no line but its header's. With a clustered cache only the start is worth it,
// since a copy that is under way fetches lines as fast.
void Outbox::plan_prefetch(std::size_t size) {
  std::size_t worth = size;
  if (size >= WEFT_STRING_COPY && traits().string_copy)
    worth = line_size;
  else if (size >= WEFT_STRING_COPY && traits().clustered_cache)
    worth = prefetched_at_once;
  const std::byte *space = bypassing_ ? nullptr : ring_.reserve(size);
  to_prefetch_ = space != nullptr ? Span(space, worth) : Span();
}

void Outbox::prefetch_more() {
  const std::size_t size = std::min(to_prefetch_.size(), prefetched_at_once);
  prefetch_to_write(to_prefetch_.first(size));
  to_prefetch_ = to_prefetch_.subspan(size);
}

} // namespace weft::btl_sm
