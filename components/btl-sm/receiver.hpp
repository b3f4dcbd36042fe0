// The receiving side. It polls the rings of the peers that are sending, and learns from the
// doorbell when another peer starts.
//
// A sender stores its message and then reads `watched`, with no fence between, so it can miss a
// change of that flag. To make up for that, the receiver goes on polling a ring for a while after
// clearing the flag.
#pragma once

#include "receive_segment.hpp"

#include <weft/btl.h>
#include <weft/host.h>
#include <weft/peers.h>

#include <memory>
#include <optional>
#include <vector>

namespace weft::btl_sm {

// The receiving end of one peer's ring.
struct Incoming {
  RingReader ring;
  weft_peer peer;
  RingControl *control;
  CellStock cells;
  const RingWriter *replies = nullptr; // The ring in the other direction, once connected.
  const RingControl *reply_control = nullptr;
  const RingControl *chooser = control; // Whose `prefetching` both sides follow.
  enum class State { ignored, watched, fading, severed } state = State::ignored;
  // A round is all that the peer sends between two replies. These count the slots of the last round
  // and of the last reply, and those that are polled for the next round.
  std::uint32_t round_slots = 1, reply_slots = 1, polled_slots = 1;
  std::uint32_t read_before_round = 0;
  std::uint32_t read_at_review = 0;
  const Slot *reply_slot = nullptr;     // The next of `replies`, as of the last turn.
  bool is_near = false;                 // The peer's core is in the same cluster as this one.
  std::uint32_t turns_to_measure = 256; // So a job of few messages never detects the traits.
  bool has_rung = false;                // The peer has rung the doorbell.
  std::uint32_t placed_bytes = 0;       // Of a message in parts, those at its destination.
  PrefetchSelector selector;

  Prefetching prefetching() const { return chooser->prefetching.load(std::memory_order_relaxed); }

  // Makes the later slots of the next message travel together with its first, and not after it.
  void poll_later_slots() const {
    for (std::uint32_t index = 1; index < polled_slots; ++index)
      __builtin_prefetch(ring.next_slot() + index);
  }
  // A message is often answered at once, much as the last one was.
  void prefetch_reply() const {
    for (std::uint32_t index = 0; index < reply_slots; ++index)
      weft_prefetch_to_write(replies->next_slot() + index);
  }
};

class Receiver {
public:
  // A guest does not know its peer number in this process, so `guest` overrides the ring's
  // `sender`.
  Receiver(ReceiveSegment layout, int ring_count, std::optional<weft_peer> guest = std::nullopt)
      : layout_(layout), doorbell_(layout.doorbell()), incoming_(ring_count), guest_(guest) {}

  ~Receiver();
  Receiver(const Receiver &) = delete;
  Receiver &operator=(const Receiver &) = delete;

  // Valid as long as this object.
  Incoming &incoming(int index, weft_peer peer);

  // The ring is never read again.
  void sever(int index, weft_peer peer);

  // One round; see weft_btl::poll.
  bool poll() {
    for (ReceiveSegment::DoorbellWord &word : doorbell_)
      if (word.load(std::memory_order_relaxed) != 0) [[unlikely]]
        answer_doorbell(word);
    bool busy = false;
    for (Incoming *incoming : polled_) busy |= give_turn(*incoming);
    if (polled_.size() > always_polled && ++rounds_ % rounds_per_review == 0) [[unlikely]]
      review();
    return busy;
  }

  // While this process sleeps, every sender must use the doorbell.
  void arm();
  void disarm();

private:
  // Up to this many rings are never ignored, since polling them costs less than the doorbell does.
  static constexpr std::size_t always_polled = 4;
  static constexpr std::uint32_t rounds_per_review = 256;

  static bool give_turn(Incoming &incoming) {
    if (incoming.polled_slots > 1) [[unlikely]]
      incoming.poll_later_slots();
    if (!incoming.ring.peek()) return false;
    deliver_messages(incoming);
    return true;
  }

  static void deliver_messages(Incoming &incoming);
  void answer_doorbell(ReceiveSegment::DoorbellWord &word);
  void set_state(Incoming &incoming, Incoming::State state) const;
  void review();

  ReceiveSegment layout_;
  std::span<ReceiveSegment::DoorbellWord> doorbell_;
  std::vector<Incoming *> polled_; // The rings that are not ignored.
  std::vector<std::unique_ptr<Incoming>> incoming_;
  std::uint32_t rounds_ = 0;
  std::int64_t last_review_ns_ = 0;
  bool armed_ = false;
  std::optional<weft_peer> guest_;
};

} // namespace weft::btl_sm
