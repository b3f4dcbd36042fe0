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

// Where a message for a far peer is made, to be streamed from there.
alignas(line_size) std::array<std::byte, (32U << 10U) + WEFT_MAX_HEADER> staging;

// libstdc++'s ranges::copy would move these one byte at a time.
std::byte *append(std::byte *to, Link::Span bytes) {
  return std::copy(bytes.begin(), bytes.end(), to);
}

constexpr std::size_t warmed_at_once = 1024;

// Returns how many bytes it has asked for.
std::size_t warm_front(Link::Span space) {
  const std::size_t size = std::min(space.size(), warmed_at_once);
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

Link::Link(weft_peer peer, const Address &address, pid_t usable_pid, Lane &incoming,
           const Address &own)
    : peer_(peer), lane_index_(weft_peer_is_guest(peer) ? 0 : weft_local_index(weft_self())),
      address_(address), memory_(peer, usable_pid),
      reads_(peer, memory_, incoming.orders, own.chunk_size, own.shape.bulk_size) {}

Link::~Link() {
  if (segment_ != nullptr) weft_segment_release(segment_);
}

// While the segment is on its way it is the framework that will say "ready".
bool Link::connect() {
  const int lane_count = weft_peer_is_guest(peer_) ? 1 : weft_local_count();
  if (segment_ == nullptr) {
    weft_log("btl", 2, "sm: dialling rank %d", weft_peer_rank(peer_));
    segment_ = weft_segment_attach(
        peer_, weft_peer_is_guest(peer_) ? address_.guests_inbox_id : address_.inbox_id, nullptr);
  }
  if (segment_->result == WEFT_PENDING) return false;
  if (segment_->result != WEFT_OK)
    weft_fatal("rank %d is out of memory: it cannot map the %zu bytes that it shares with rank %d; "
               "raise the limit with ulimit -v",
               weft_peer_rank(weft_self()), Inbox::size(lane_count, address_.shape),
               weft_peer_rank(peer_));
  inbox_.emplace(segment_->base, lane_count, address_.shape);
  ring_ = RingWriter(inbox_->ring(lane_index_));
  lane_ = &inbox_->lane(lane_index_);
  lane_->sender.store(weft_self(), std::memory_order_relaxed);
  weft_log("btl", 2, "sm: connected to rank %d", weft_peer_rank(peer_));
  return true;
}

// An earlier refusal is owed its answer, whoever sees the gain.
void Link::look_for_space() {
  if (ring_.look_for_space() && refused_) owes_ready_ = true;
}

void *Link::reserve_slowly(std::size_t size) {
  if (lane_ == nullptr && !connect()) return nullptr;
  look_for_space();
  void *space = ring_.reserve(size);
  refused_ |= space == nullptr;
  return space;
}

void Link::take_bearings() {
  far_ = weft_peer_is_far(peer_);
  ring_.take_long_laps(far_ || traits_.clustered_cache);
}

void *Link::reserve_anyhow(std::size_t size) {
  void *space = reserve(size);
  return space != nullptr ? space : reserve_slowly(size);
}

bool Link::send(weft_handler_id handler, Span header, Span payload) {
  take_bearings();
  if (reserve_anyhow(header.size() + payload.size()) == nullptr) return false;
  if (cold_.empty()) {
    write(handler, header, payload, weft_memcpy);
  } else { // No idle poll has come since the last message, so this is a stream.
    write(handler, header, payload, weft_memcpy_to_shared);
    warm_front(cold_);
  }
  return true;
}

// There is room.
template <class Copy>
void Link::write(weft_handler_id handler, Span header, Span payload, Copy copy) {
  const std::size_t size = header.size() + payload.size();
  std::byte *space = ring_.reserve(size);
  if (far_ && payload.size() >= WEFT_LONG_COPY)
    write_nontemporally(space, header, payload);
  else
    copy(append(space, header), payload.data(), payload.size());
  commit(handler, size);
  if (handler != ChunkHeader::handler) hand_over({space, size});
  expect_another(size);
}

// It takes as long as the copy did, so it is only for a sender that has been idle since its last.
void Link::hand_over(Span message) const {
  constexpr std::size_t longest = (16U << 10U) + WEFT_MAX_HEADER;
  if (far_ || !traits_.line_demotion || !cold_.empty() || message.size() > longest) return;
  for (std::size_t offset = 0; offset < message.size(); offset += line_size)
    demote_line(&message[offset]);
}

void Link::expect_another(std::size_t size) {
  const std::byte *space = far_ ? nullptr : ring_.reserve(size);
  // Within a cluster the copy itself takes lines back as fast, once it is under way.
  const std::size_t worth = traits_.clustered_cache ? std::min(size, warmed_at_once) : size;
  cold_ = space != nullptr ? Span(space, worth) : Span();
}

// Half of a message's time goes in taking its lines back from the reader, so idle polls do that.
void Link::warm() { cold_ = cold_.subspan(warm_front(cold_)); }

void *Link::reserve_bulk(std::size_t size) {
  take_bearings();
  void *space = reserve_anyhow(size);
  staged_ = has_nontemporal_stores && space != nullptr && size <= staging.size() && far_;
  return staged_ ? staging.data() : space;
}

void Link::commit_bulk(weft_handler_id handler, std::size_t size) {
  std::byte *space = ring_.reserve(size);
  if (std::exchange(staged_, false)) write_nontemporally(space, {}, std::span(staging).first(size));
  commit(handler, size);
  hand_over({space, size});
  expect_another(size);
}

// In an exchange both cores have a message of their own to copy, so each is best copied once.
weft_result Link::read(weft_copy &copy) {
  constexpr std::size_t fits_in_cache = 1U << 20U;
  return reads_.start(copy, exposed_ != 0 && copy.size <= fits_in_cache);
}

void Link::ring_bell() {
  inbox_->ring_bell(lane_index_);
  weft_wake_peer(peer_);
}

// There is room for a header. Returns false if the bytes must go through the ring after all.
bool Link::write_half(Order &order, std::size_t chunk_size) {
  const Order::Claim claim = order.claim(Order::End::front, order.half_chunks(), chunk_size);
  if (claim.size == 0) return false;
  if (order.destination() == 0 ||
      !memory_.write(reinterpret_cast<void *>(order.source() + claim.offset),
                     order.destination() + claim.offset, claim.size)) {
    order.give_back(Order::End::front, claim, chunk_size);
    return false;
  }
  const ChunkHeader header{current_order_, claim.offset, claim.size};
  write(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)), {}, weft_memcpy_to_shared);
  current_order_ = (current_order_ + 1) % orders_per_lane;
  return true;
}

// A few chunks at a time, so that this process's own reads get their turn.
bool Link::fill_orders() {
  constexpr std::uint32_t chunks_per_turn = 8;
  std::size_t looked_at = 0;
  for (; !lane_->orders[current_order_].is_open();
       current_order_ = (current_order_ + 1) % orders_per_lane)
    if (++looked_at > orders_per_lane) return false;

  const std::size_t chunk_size = address_.chunk_size;
  const auto room = [&] {
    return ring_.room_for(sizeof(ChunkHeader) + chunk_size, chunks_per_turn);
  };
  take_bearings();
  if (room() < chunks_per_turn) look_for_space();
  if (room() == 0) return false;

  Order &order = lane_->orders[current_order_];
  if (order.half_chunks() != 0 && memory_.allowed() && write_half(order, chunk_size)) return true;
  const auto [first, size] = order.claim(Order::End::front, room(), chunk_size);
  if (size == 0) return false;
  const Span claimed(reinterpret_cast<const std::byte *>(order.source() + first), size);
  for (std::size_t done = 0; done < size; done += chunk_size) {
    const ChunkHeader header{current_order_, first + done};
    write(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)),
          claimed.subspan(done, std::min(chunk_size, size - done)), weft_memcpy_to_shared);
  }
  return true;
}

bool Link::attend() {
  bool busy = reads_.attend();
  if (refused_) look_for_space();
  if (owes_ready_) {
    refused_ = owes_ready_ = false;
    weft_btl_ready(peer_);
    busy = true;
  }
  busy |= exposed_ != 0 && lane_ != nullptr && fill_orders();
  if (!busy) warm();
  return busy;
}

} // namespace weft::btl_sm
