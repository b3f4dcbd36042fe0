// Writes messages for one peer: each goes in a cell if one is at hand, and otherwise in the ring,
// by the copy that suits the processor and the distance between the cores.
#pragma once

#include "receive_segment.hpp"

#include <weft/host.h>
#include <weft/peers.h>

#include <optional>

namespace weft::btl_sm {

class Outbox {
public:
  using Span = std::span<const std::byte>;

  Outbox(weft_peer peer, CellStock &cells) : peer_(peer), cells_(cells) {}

  // Until then there is no room. `index` is this process's ring in the peer's segment.
  void connect(const ReceiveSegment &layout, int index);
  RingControl *control() const { return control_; } // Null until connected.

  // As RingWriter::look_for_space(). Everything else goes by the space last seen.
  bool look_for_space() { return ring_.look_for_space(); }

  // For messages of less than WEFT_LONG_COPY bytes.
  void *reserve(std::size_t size) const { return ring_.reserve(size); }
  void commit(weft_handler_id handler, std::size_t size) {
    ring_.commit(handler, size);
    announce();
  }

  // For longer ones.
  bool has_room(std::size_t size) { return has_cell(size) || ring_.reserve(size) != nullptr; }
  // These three need room.
  void write(weft_handler_id handler, Span header, Span payload, bool is_streaming);
  void *reserve_long(std::size_t size);
  void commit_long(weft_handler_id handler, std::size_t size);

  // How many long messages of this size fit, up to `most`, behind a short one of `header_size`.
  std::uint32_t room_for(std::size_t size, std::uint32_t most, std::size_t header_size = 0);

  // Half of the time to write the ring goes in fetching its lines back from the reader's cache, so
  // idle polls do that in advance. A sender that leaves them no time for it is streaming.
  bool wants_prefetch() const { return !to_prefetch_.empty(); }
  void prefetch_more();

  const weft_traits &traits();

private:
  bool has_cell(std::size_t size) {
    return size >= WEFT_LONG_COPY && size <= cell_size && ring_.free_slots() != 0 &&
           cells_.gather(1) != 0;
  }
  void announce() {
    weft_prefetch_to_write(ring_.coming_slot());
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!control_->watched.load(std::memory_order_relaxed)) [[unlikely]]
      ring_doorbell();
  }
  void ring_doorbell();
  bool bypasses_caches();
  void commit_cell(weft_handler_id handler, std::size_t size);
  void demote(Span message);
  void plan_prefetch(std::size_t size);

  RingWriter ring_;
  RingControl *control_ = nullptr;
  weft_peer peer_;
  CellStock &cells_;
  const weft_traits *traits_ = nullptr; // Null until the first long message.
  bool bypassing_ = false;              // As bypasses_caches() last found.
  enum class Place { ring, cell, staging } reserved_ = Place::ring;
  Span to_prefetch_; // Ring space that the next long message is likely to take.
  std::optional<ReceiveSegment> layout_;
  int index_ = 0;
};

} // namespace weft::btl_sm
