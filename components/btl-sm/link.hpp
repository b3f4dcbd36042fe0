// The sending side towards one peer: this process's ring in the peer's receive segment.
#pragma once

#include "reads.hpp"
#include "receive_segment.hpp"

#include <weft/host.h>
#include <weft/peers.h>

#include <optional>

namespace weft::btl_sm {

// What each process publishes.
struct Address {
  std::uint64_t segment_id, guest_segment_id;
  RingShape shape;
  std::uint64_t pid_namespace;
  std::int64_t pid; // Zero if the process wants no single copies.
};

class Link {
public:
  using Span = std::span<const std::byte>;

  // `incoming` belongs to the peer's ring in this process's receive segment, which `own` describes.
  Link(weft_peer peer, const Address &address, pid_t usable_pid, RingControl &incoming,
       const Address &own);
  ~Link();
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;

  // The fast path. It uses the last known free space, so it may return null although there is room.
  void *reserve(std::size_t size) const { return ring_.reserve(size); }
  // Connects, or looks for space that the reader has freed. After a null, progress() calls
  // weft_btl_ready() when there is room.
  void *reserve_slowly(std::size_t size);

  void commit(weft_handler_id handler, std::size_t size) {
    ring_.commit(handler, size);
    weft_prefetch_to_write(ring_.coming_slot());
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!control_->watched.load(std::memory_order_relaxed)) [[unlikely]]
      ring_doorbell();
  }

  // For messages of WEFT_LONG_COPY bytes or more, which bypass the caches if the peer is far.
  bool send(weft_handler_id handler, Span header, Span payload);
  void *reserve_long(std::size_t size);
  void commit_long(weft_handler_id handler, std::size_t size);

  void expose() { ++exposed_; }
  void conceal() { --exposed_; }
  weft_result read(weft_copy &copy);
  Reads &reads() { return reads_; }
  RemoteMemory &memory() { return memory_; }

  // Whether progress() may have work: ring space to wait for or to prefetch, or reads in either
  // direction.
  bool needs_progress() const {
    return refused_ || !to_prefetch_.empty() || exposed_ != 0 || reads_.pending();
  }
  bool progress();

  bool is_active = false; // The link is among those that each poll serves.

private:
  bool connect();
  void update_distance();
  void *reserve_by_either_path(std::size_t size);
  template <class Copy> void write(weft_handler_id handler, Span header, Span payload, Copy copy);
  void ring_doorbell();
  void look_for_space();
  bool write_half(ReadDescriptor &descriptor);
  bool serve_reads();
  void demote(Span message) const;
  void plan_prefetch(std::size_t size);
  void prefetch_more();

  RingWriter ring_;
  RingControl *control_ = nullptr; // Null until connected.
  weft_peer peer_;
  int ring_index_;
  const weft_traits *traits_ = nullptr; // Null until the first long message.
  bool far_ = false;
  bool refused_ = false;    // A send has found no room.
  bool owes_ready_ = false; // Space has appeared since that refusal.
  bool staged_ = false;     // The reserved message is being assembled outside the ring.
  Span to_prefetch_;        // Ring space that the next long message is likely to take.
  std::size_t exposed_ = 0; // How many buffers the peer may be reading.
  std::size_t current_descriptor_ = 0;
  Address address_;
  weft_segment *segment_ = nullptr;
  std::optional<ReceiveSegment> layout_;
  RemoteMemory memory_;
  Reads reads_;
};

} // namespace weft::btl_sm
