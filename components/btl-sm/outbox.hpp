// Writes messages for one peer: each goes in a cell if one is at hand, and otherwise in the ring,
// by the copy that suits the processor and the distance between the cores.
#pragma once

#include "receiver.hpp"

#include <weft/host.h>
#include <weft/peers.h>

#include <optional>

namespace weft::btl_sm {

class Outbox {
public:
  using Span = std::span<const std::byte>;

  explicit Outbox(Incoming &incoming)
      : peer_(incoming.peer), incoming_(incoming), cells_(incoming.cells) {}

  // Until then there is no room. `index` is this process's ring in the peer's segment.
  void connect(const ReceiveSegment &layout, int index);
  RingControl *control() const { return control_; } // Null until connected.

  // As RingWriter::look_for_space(). Everything else goes by the space last seen.
  bool look_for_space() { return ring_.look_for_space(); }

  // For messages of less than WEFT_LONG_COPY bytes.
  bool fits_slots(std::size_t size) const { return ring_.fits_slots(size); }
  void *reserve(std::size_t size) const { return ring_.reserve(size); }
  void commit(weft_handler_id handler, std::size_t size, bool fragments_follow = false) {
    ring_.commit(handler, size, 0, fragments_follow);
    announce();
  }

  bool try_commit_one_slot(weft_handler_id handler, std::size_t size, bool fragments_follow) {
    if (!ring_.try_commit_one_slot(handler, size, fragments_follow)) return false;
    announce();
    return true;
  }

  // The program has taken a message that arrived before its receive. If replies are prefetched
  // after a delivery, that was too early for this one, so it is done again.
  void expect_send() const {
    if (incoming_.replies != nullptr &&
        incoming_.prefetching().reply == Prefetching::When::after_delivery)
      incoming_.prefetch_reply();
  }

  // For longer ones. These two fail if there is no room.
  bool write(weft_handler_id handler, Span header, Span payload, bool in_stream);
  void *reserve_long(std::size_t size);
  void commit_long(weft_handler_id handler, std::size_t size);

  // Whether the next pipeline should be one message in this many parts: the reader has not asked
  // for fragments lately, and one run of cells can take `span` bytes, behind one short message.
  bool suits_parts(std::size_t span, std::uint32_t parts);
  bool write_in_parts(weft_handler_id handler, Span payload, std::uint32_t parts);

  // Plans for `bytes` to go in messages of `size`, behind one short message. Returns how many of
  // those messages fit now, in one run of cells if they can. The last may be shorter. With
  // `leaves_room`, part of the ring stays free for other messages.
  std::uint32_t room_for(std::size_t bytes, std::size_t size, bool leaves_room);
  // Call this first. Returns the length of the ring's laps; `size` must be at most a third of it.
  std::size_t choose_lap();
  std::size_t fit_to_cells(std::size_t fragment_size) const { return cells_.fit(fragment_size); }

  // The same as weft_peer_is_far(), but quicker while a conversation shows that it is near.
  bool peer_is_far() const { return !incoming_.is_near && weft_peer_is_far(peer_); }

  // Whether the peer was sending a long message of its own while the last long message was written.
  bool was_bidirectional() const { return was_bidirectional_; }

  // Half of the time to write the ring goes in fetching its lines back from the reader's cache, so
  // idle polls do that in advance. A sender that leaves them no time for it is streaming.
  bool wants_prefetch() const { return !to_prefetch_.empty(); }
  void prefetch_more();

  // Detects the traits at first use, which spares a job that sends no long message.
  const weft_traits &traits() {
    if (traits_ == nullptr) [[unlikely]]
      traits_ = weft_host_traits();
    return *traits_;
  }

private:
  static constexpr std::size_t header_bytes = WEFT_MAX_HEADER + WEFT_LONG_COPY;

  std::byte *cells_for(std::size_t size) {
    return size >= WEFT_LONG_COPY && ring_.free_slots() != 0 ? cells_.choose(size) : nullptr;
  }
  void announce() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!control_->watched.load(std::memory_order_relaxed)) [[unlikely]]
      ring_doorbell();
  }
  // Renews was_bidirectional(). That sizes fragments, so short messages are spared the look.
  void note_direction(std::size_t size) {
    if (size >= cell_size) was_bidirectional_ = incoming_.ring.has_long_ahead();
  }
  // The short message before a pipeline may take a run of slots, or part of the body area.
  bool has_room_for_header() const {
    return ring_.free_slots() > longest_run && ring_.reserve(header_bytes) != nullptr;
  }
  // Whether one run of cells can take `bytes`, with this many slots behind that short message.
  bool fits_one_run(std::size_t bytes, std::uint32_t slots) {
    return slots <= ring_.free_slots() - longest_run && cells_.choose(bytes) != nullptr;
  }
  void ring_doorbell();
  bool choose_bypassing();
  void fill_cells(std::byte *to, Span payload);
  bool write_ring(weft_handler_id handler, Span header, Span payload, std::size_t indent,
                  bool in_stream);
  void commit_cells(weft_handler_id handler, std::size_t size, std::size_t indent);
  void return_cells_too_short_for(std::size_t size);
  void demote(Span message);
  void plan_prefetch(std::size_t size);

  RingWriter ring_;
  RingControl *control_ = nullptr;
  weft_peer peer_;
  Incoming &incoming_;
  CellStock &cells_;
  const weft_traits *traits_ = nullptr; // Null until the first long message.
  bool bypassing_ = false;              // As choose_bypassing() last decided.
  std::byte *reserved_cells_ = nullptr;
  std::uint32_t pipelines_in_fragments_ = 0; // Until parts are tried again.
  bool was_bidirectional_ = false;
  bool staged_ = false; // The reserved message is being assembled outside the ring.
  Span to_prefetch_;    // Ring space that the next long message is likely to take.
  std::optional<ReceiveSegment> layout_;
  int index_ = 0;
};

} // namespace weft::btl_sm
