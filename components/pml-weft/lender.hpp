// Lends beyond the window, so that flow control deadlocks no program that runs without it.
// It acts only while this process is stalled, and only on a stream of which nothing is being
// matched.
//
//   descriptors   if a posted receive or a probe could match the stream      no limit
//   payloads      if the sender waits for credit and we wait for the sender  up to the limit
//   a trickle     if the sender waits for credit and neither rule applies    up to the limit
#pragma once

#include "inquiries.hpp"
#include "receiver.hpp"

namespace weft::pml {

class Lender {
public:
  Lender(Host &host, const Settings &settings, Treasury &treasury, Receiver &receiver,
         Inquiries &inquiries)
      : host_(host), settings_(settings), treasury_(treasury), receiver_(receiver),
        inquiries_(inquiries) {}

  // Returns the time by which to look again, or 0.
  std::int64_t attend(const Stall &stall);

  void forget(weft_peer peer) { debtors_.erase(peer); }

private:
  struct Debtor {
    // The first three schedule the inquiries about it.
    std::int64_t due_ns = 0;
    std::int64_t interval_ns = 0;
    std::uint64_t wait_number = 0;
    std::uint64_t released = 0;         // Of the debtor's window, when the latest inquiry began.
    std::uint64_t deferred_matches = 0; // The debtor's, and since when they have not changed.
    std::int64_t quiet_since_ns = 0;
  };

  std::int64_t look_at(Stream &stream, const Stall &stall, std::int64_t now_ns);
  std::int64_t inquire(const Channel &debtor, const Stall &stall, std::int64_t now_ns);
  std::int64_t trickle(Stream &stream, std::int64_t now_ns);
  void lend_to(weft_peer debtor, const Stall &stall);
  std::uint64_t room() const;
  std::uint64_t lend_payload(Stream &stream, std::uint64_t amount);
  std::string describe_flood(const Stream &stream) const;

  Host &host_;
  const Settings &settings_;
  Treasury &treasury_;
  Receiver &receiver_;
  Inquiries &inquiries_;
  std::unordered_map<weft_peer, Debtor> debtors_;
  std::int64_t last_trickle_ns_ = 0;
  std::int64_t trickled_ns_ = 0;
  bool warned_of_trickle_ = false;
  bool warned_of_limit_ = false;
};

} // namespace weft::pml
