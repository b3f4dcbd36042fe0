// All that this process does towards one peer: it connects, sends through its outbox, tells when
// there is room again, and takes its part in large reads in either direction.
#pragma once

#include "outbox.hpp"
#include "reads.hpp"
#include "receiver.hpp"

namespace weft::btl_sm {

// What each process publishes.
struct Address {
  std::uint64_t segment_id, guest_segment_id;
  RingShape shape;
  std::uint64_t cell_count;
  std::uint64_t pid_namespace;
  std::int64_t pid; // Zero if the process wants no single copies.
};

class Link {
public:
  using Span = Outbox::Span;

  // `incoming` is the peer's ring in this process's receive segment, which `own` describes.
  Link(weft_peer peer, const Address &address, pid_t usable_pid, Incoming &incoming,
       const Address &own);
  ~Link();
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;

  // The fast path goes straight there. It may find no room although there is some.
  Outbox &outbox() { return outbox_; }

  // These connect, and look for space that the reader has freed. After a refusal, progress() calls
  // weft_btl_ready() when there is room.
  void *reserve(std::size_t size);
  bool send(weft_handler_id handler, Span header, Span payload) {
    if (header.empty() && payload.size() == std::exchange(planned_.size, 0) && !payload.empty() &&
        outbox_.write_in_parts(handler, payload, planned_.parts))
      return true;
    const auto write = [&] {
      return outbox_.write(handler, header, payload, outbox_.wants_prefetch());
    };
    return write() || (find_room() && (write() || refuse()));
  }

  weft_pipeline plan_pipeline(const void *data, std::size_t size);

  weft_result read(weft_copy &copy) { return reads_.start(copy, exposed_ != 0); }
  void expose() { ++exposed_; }
  void conceal() { --exposed_; }
  Reads &reads() { return reads_; }
  RemoteMemory &memory() { return memory_; }

  // Whether progress() may have work: ring space to wait for or to prefetch, or reads in either
  // direction.
  bool needs_progress() const {
    return refused_ || outbox_.wants_prefetch() || exposed_ != 0 || reads_.pending();
  }
  bool progress();

  bool is_active = false; // The link is among those that each poll serves.

private:
  bool connect();
  void look_for_space();
  bool find_room();
  bool refuse();
  std::uint32_t room_for(std::size_t bytes, std::size_t size, bool leaves_room);
  bool is_streaming(std::size_t size);
  std::uint32_t best_fragment_count(std::size_t size);
  weft_pipeline plan_fragments(std::size_t indent, std::size_t size, std::uint32_t count);
  bool prefers_single_copy(const void *data, std::size_t size) const;
  bool write_in_place(ReadDescriptor &descriptor, ReadDescriptor::Claim claim);
  bool serve_reads();

  Outbox outbox_;
  weft_peer peer_;
  bool refused_ = false;    // A send has found no room.
  bool owes_ready_ = false; // Space has appeared since that refusal.
  std::size_t exposed_ = 0; // How many buffers the peer may be reading.
  std::size_t current_descriptor_ = 0;
  std::int64_t reader_busy_until_ns_ = 0; // A guess; see is_streaming().
  struct {
    std::size_t size = 0;
    std::uint32_t parts = 0;
  } planned_; // The only fragment of the last pipeline planned, if it is to go in parts.
  Address address_;
  weft_segment *segment_ = nullptr;
  RemoteMemory memory_;
  Reads reads_;
};

} // namespace weft::btl_sm
