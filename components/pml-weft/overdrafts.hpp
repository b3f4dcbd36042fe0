// Lends credit beyond the windows, so that flow control deadlocks no program that would run without
// it. It acts only while this process is stalled, and only on a stream of which nothing is being
// matched.
//
//   descriptors   if a posted receive or a probe could match a queued send        without limit
//   payloads      if the sender waits for credit, and this process for the sender  up to the limit
//   a trickle     if the sender waits for credit, and neither rule applies         up to the limit
//
// A descriptor lets the sender announce one message, whose payload stays with it.
#pragma once

#include "deadlock_detector.hpp"
#include "receiver.hpp"

namespace weft::pml {

class Overdrafts {
public:
  Overdrafts(Environment &environment, const Settings &settings, Budget &budget, Receiver &receiver,
             DeadlockDetector &detector)
      : environment_(environment), settings_(settings), budget_(budget), receiver_(receiver),
        detector_(detector) {}

  // Looks at each stream that has asked for credit. Returns the time by which to look again, or 0.
  std::int64_t attend(const Stall &stall);
  // The same for a program that computes, which lends only descriptors.
  std::int64_t attend_posted_receives();

  void forget(weft_peer peer) { senders_.erase(peer); }

private:
  struct SenderRecord {
    // The first three say when next to search for a deadlock with this sender.
    std::int64_t due_ns = 0;
    std::int64_t interval_ns = 0;
    std::uint64_t wait_number = 0;
    std::uint64_t released = 0;         // Of the sender's window, when the latest search began.
    std::uint64_t deferred_matches = 0; // As last seen in its Peer.
    std::int64_t quiet_since_ns = 0;    // When that number last changed.
  };

  std::int64_t look_at(Stream &stream, const Stall &stall, std::int64_t now_ns);
  std::int64_t search_for_deadlock(const Peer &suspect, const Stall &stall, std::int64_t now_ns);
  std::int64_t trickle(Stream &stream, std::int64_t now_ns);
  void resolve_deadlock(weft_peer suspect, const Stall &stall);
  std::uint64_t room() const;
  std::uint64_t overdraw_payload(Stream &stream, std::uint64_t amount);
  std::string describe_flood(const Stream &stream) const;

  Environment &environment_;
  const Settings &settings_;
  Budget &budget_;
  Receiver &receiver_;
  DeadlockDetector &detector_;
  std::unordered_map<weft_peer, SenderRecord> senders_;
  std::int64_t last_trickle_ns_ = 0;
  std::int64_t trickled_ns_ = 0;
  bool warned_of_trickle_ = false;
  bool warned_of_limit_ = false;
};

} // namespace weft::pml
