// The receiving side. It polls the rings of the peers that are sending, and learns from the
// doorbell when another peer starts.
//
// A sender stores its message and then reads `watched`, with no fence between, so it can miss a
// change of that flag. To make up for that, the receiver goes on polling a ring for a while after
// clearing the flag.
#pragma once

#include "receive_segment.hpp"

#include <weft/btl.h>
#include <weft/peers.h>

#include <memory>
#include <optional>
#include <vector>

namespace weft::btl_sm {

class Receiver {
public:
  // A guest does not know its peer number in this process, so `guest` overrides the ring's
  // `sender`.
  Receiver(ReceiveSegment layout, int ring_count, std::optional<weft_peer> guest = std::nullopt)
      : layout_(layout), doorbell_(layout.doorbell()), incoming_(ring_count), guest_(guest) {}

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

  struct Incoming {
    RingReader ring;
    weft_peer peer;
    RingControl *control;
    enum class State { ignored, watched, fading } state = State::ignored;
    std::uint32_t read_at_review = 0;
  };

  // Prefetches the start of a message. Otherwise its payload would be fetched only after its header
  // had been matched.
  static void prefetch(const RingReader::Entry &message) {
    constexpr std::size_t most_bytes = 17 * line_size;
    const std::size_t size = std::min<std::size_t>(message.size, most_bytes);
    for (std::size_t offset = 0; offset < size; offset += line_size)
      __builtin_prefetch(message.bytes + offset);
  }

  static bool give_turn(Incoming &incoming) {
    constexpr int longest_turn = 64;
    for (int count = 0; count < longest_turn; ++count) {
      const RingReader::Entry message = incoming.ring.peek();
      if (message.bytes == nullptr) return count != 0;
      if (message.size > line_size) prefetch(message);
      const weft_turn turn =
          weft_btl_deliver(incoming.peer, message.handler, message.bytes, message.size);
      if (incoming.ring.pop(message)) weft_wake_peer(incoming.peer);
      if (turn == WEFT_TURN_ENDS) break;
    }
    return true;
  }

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
