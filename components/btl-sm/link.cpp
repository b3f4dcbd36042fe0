#include "link.hpp"

#include <weft/report.h>
#include <weft/streaming.hpp>

#include <utility>

namespace weft::btl_sm {
namespace {

// Where a message for a far peer is made, to be streamed from there.
alignas(line_size) std::array<std::byte, (32U << 10U) + WEFT_MAX_HEADER> staging;

// libstdc++'s ranges::copy would move these one byte at a time.
std::byte *append(std::byte *to, Link::Span bytes) {
  return std::copy(bytes.begin(), bytes.end(), to);
}

// Fills whole lines only, for one ordinary store would fetch its line from the reader first.
void stream_message(std::byte *to, Link::Span header, Link::Span payload) {
  alignas(line_size) std::array<std::byte, line_size> line{};
  if (!header.empty()) {
    const std::size_t shared = line_size - header.size();
    append(append(line.data(), header), payload.first(shared));
    stream_bytes(std::exchange(to, to + line_size), line.data(), line_size);
    payload = payload.subspan(shared);
  }
  const std::size_t whole = payload.size() & -line_size;
  stream_bytes(to, payload.data(), whole);
  if (whole != payload.size()) {
    append(line.data(), payload.subspan(whole));
    stream_bytes(to + whole, line.data(), line_size);
  }
  end_streaming();
}

} // namespace

Link::Link(weft_peer peer, const Address &address, pid_t usable_pid, Lane &incoming,
           RingShape own_shape)
    : peer_(peer), lane_index_(weft_local_index(weft_self())), address_(address),
      memory_(peer, usable_pid), reads_(peer, memory_, incoming.orders, chunk_size_for(own_shape)) {
}

Link::~Link() {
  if (segment_ != nullptr) weft_segment_release(segment_);
}

// While the segment is on its way it is the framework that will say "ready".
bool Link::connect() {
  if (segment_ == nullptr) {
    weft_log("btl", 2, "sm: dialling rank %d", weft_peer_rank(peer_));
    segment_ = weft_segment_attach(peer_, address_.inbox_id, nullptr);
  }
  if (segment_->result == WEFT_PENDING) return false;
  if (segment_->result != WEFT_OK)
    weft_fatal("rank %d is out of memory: it cannot map the %zu bytes that it shares with rank %d; "
               "raise the limit with ulimit -v",
               weft_peer_rank(weft_self()), Inbox::size(weft_local_count(), address_.shape),
               weft_peer_rank(peer_));
  inbox_.emplace(segment_->base, weft_local_count(), address_.shape);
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

bool Link::send(weft_handler_id handler, Span header, Span payload) {
  const std::size_t size = header.size() + payload.size();
  auto *space = static_cast<std::byte *>(reserve(size));
  if (space == nullptr) space = static_cast<std::byte *>(reserve_slowly(size));
  if (space == nullptr) return false;
  if (payload.size() >= worth_streaming && weft_peer_is_far(peer_))
    stream_message(space, header, payload);
  else
    append(append(space, header), payload);
  commit(handler, size);
  return true;
}

void *Link::reserve_bulk(std::size_t size) {
  void *space = reserve(size);
  if (space == nullptr) space = reserve_slowly(size);
  staged_ = space != nullptr && size <= staging.size() && weft_peer_is_far(peer_);
  return staged_ ? staging.data() : space;
}

void Link::commit_bulk(weft_handler_id handler, std::size_t size) {
  if (std::exchange(staged_, false))
    stream_message(ring_.reserve(size), {}, std::span(staging).first(size));
  commit(handler, size);
}

void Link::ring_bell() {
  inbox_->ring_bell(lane_index_);
  weft_wake_peer(peer_);
}

// A few chunks at a time, so that this process's own reads get their turn.
bool Link::fill_orders() {
  constexpr std::uint32_t chunks_per_turn = 8;
  std::size_t looked_at = 0;
  for (; !lane_->orders[current_order_].is_open();
       current_order_ = (current_order_ + 1) % orders_per_lane)
    if (++looked_at > orders_per_lane) return false;

  const std::size_t chunk_size = chunk_size_for(address_.shape);
  const auto room = [&] {
    return std::min(ring_.room_for(sizeof(ChunkHeader) + chunk_size), chunks_per_turn);
  };
  if (room() < chunks_per_turn) look_for_space();
  if (room() == 0) return false;

  Order &order = lane_->orders[current_order_];
  const auto [first, size] = order.claim(Order::End::front, room(), chunk_size);
  if (size == 0) return false;
  const Span claimed(reinterpret_cast<const std::byte *>(order.source() + first), size);
  for (std::size_t done = 0; done < size; done += chunk_size) {
    const ChunkHeader header{current_order_, first + done};
    send(ChunkHeader::handler, std::as_bytes(std::span(&header, 1)),
         claimed.subspan(done, std::min(chunk_size, size - done)));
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
  return (exposed_ != 0 && lane_ != nullptr && fill_orders()) || busy;
}

} // namespace weft::btl_sm
