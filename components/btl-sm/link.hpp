// The sending side towards one peer: this process's lane in the peer's inbox.
#pragma once

#include "inbox.hpp"
#include "reads.hpp"

#include <weft/host.h>
#include <weft/peers.h>

#include <optional>

namespace weft::btl_sm {

// What each process publishes.
struct Address {
  std::uint64_t inbox_id, guests_inbox_id;
  RingShape shape;
  std::uint64_t chunk_size; // Of the orders that it posts.
  std::uint64_t pid_namespace;
  std::int64_t pid; // Zero if it wants no single copies.
};

class Link {
public:
  using Span = std::span<const std::byte>;

  // `incoming` is the peer's lane in this process's inbox, which `own` describes.
  Link(weft_peer peer, const Address &address, pid_t usable_pid, Lane &incoming,
       const Address &own);
  ~Link();
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;

  // The quick way, which can say "full" when there is room.
  void *reserve(std::size_t size) const { return ring_.reserve(size); }
  // Connects, or looks for returned space. After a refusal, attend() says when to try again.
  void *reserve_slowly(std::size_t size);

  void commit(weft_handler_id handler, std::size_t size) {
    ring_.commit(handler, size);
    weft_prefetch_to_write(ring_.coming_slot());
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!lane_->watched.load(std::memory_order_relaxed)) [[unlikely]]
      ring_bell();
  }

  // For longer messages, which go past the caches if the peer is far.
  bool send(weft_handler_id handler, Span header, Span payload);
  void *reserve_bulk(std::size_t size);
  void commit_bulk(weft_handler_id handler, std::size_t size);

  void expose() { ++exposed_; }
  void conceal() { --exposed_; }
  weft_result read(weft_copy &copy);
  Reads &reads() { return reads_; }
  RemoteMemory &memory() { return memory_; }

  // Whether attend() may have work: space to wait for or to warm, or reads in either direction.
  bool needs_attention() const {
    return refused_ || !cold_.empty() || exposed_ != 0 || reads_.pending();
  }
  bool attend();

  bool listed = false; // Among the links that are attended to.

private:
  bool connect();
  void take_bearings();
  void *reserve_anyhow(std::size_t size);
  template <class Copy> void write(weft_handler_id handler, Span header, Span payload, Copy copy);
  void ring_bell();
  void look_for_space();
  bool write_half(Order &order, std::size_t chunk_size);
  bool fill_orders();
  void hand_over(Span message) const;
  void expect_another(std::size_t size);
  void warm();

  RingWriter ring_;
  Lane *lane_ = nullptr; // Null until connected.
  weft_peer peer_;
  int lane_index_;
  const weft_traits traits_ = *weft_host_traits();
  bool far_ = false;
  bool refused_ = false;
  bool owes_ready_ = false;
  bool staged_ = false; // The reserved message is being made outside the ring.
  Span cold_;           // Ring space that the next long message is likely to take.
  std::size_t exposed_ = 0;
  std::size_t current_order_ = 0;
  Address address_;
  weft_segment *segment_ = nullptr;
  std::optional<Inbox> inbox_;
  RemoteMemory memory_;
  Reads reads_;
};

} // namespace weft::btl_sm
