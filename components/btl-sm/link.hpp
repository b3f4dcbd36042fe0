// The sending side towards one peer: this process's lane in the peer's inbox.
#pragma once

#include "inbox.hpp"
#include "remote_memory.hpp"

#include <weft/peers.h>

#include <optional>

namespace weft::btl_sm {

// What each process publishes.
struct Address {
  std::uint64_t inbox_id;
  RingShape shape;
  std::uint64_t pid_namespace;
  std::int64_t pid; // Zero if it wants no single copies.
};

class Link {
public:
  // `incoming` is the peer's lane in this process's inbox.
  Link(weft_peer peer, const Address &address, pid_t usable_pid, Lane &incoming);
  ~Link();
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;

  // The quick way, which can say "full" when there is room.
  void *reserve(std::size_t size) const { return ring_.reserve(size); }
  // Connects, or looks for returned space. After a refusal, attend() says when to try again.
  void *reserve_slowly(std::size_t size);

  void commit(weft_handler_id handler, std::size_t size) {
    ring_.commit(handler, size);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!lane_->watched.load(std::memory_order_relaxed)) [[unlikely]]
      ring_bell();
  }

  weft_result expose();
  void conceal() { --exposed_; }
  weft_result read(weft_copy &copy) { return memory_.read(copy, incoming_.copy); }
  weft_result write(const weft_copy &copy) { return memory_.write(copy); }

  // Whether attend() may have work: space to wait for, or copies in either direction.
  bool needs_attention() const { return refused_ || exposed_ != 0 || memory_.has_pending_reads(); }
  bool attend();

  bool listed = false; // Among the links that are attended to.

private:
  bool connect();
  void ring_bell();

  RingWriter ring_;
  Lane *lane_ = nullptr; // Null until connected.
  weft_peer peer_;
  int lane_index_;
  bool refused_ = false;
  bool owes_ready_ = false;
  std::size_t exposed_ = 0;
  Address address_;
  weft_segment *segment_ = nullptr;
  std::optional<Inbox> inbox_;
  Lane &incoming_;
  RemoteMemory memory_;
};

} // namespace weft::btl_sm
