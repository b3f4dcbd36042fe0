// Flow control as plain arithmetic. A message costs its receiver memory, and its sender needs that
// much credit in two windows, as in HTTP/2:
//
//   the stream's   so that a flood on one communicator holds back no other
//   the peer's     so that floods on many communicators do not add up
//
// Sender and receiver count cost from the beginning, so a grant is a new limit and not an
// increment. Two grants, or a grant and a message, may therefore cross without harm.
//
// Credit alone never stalls a stream whose messages are being received, for three reasons:
//
//   1. A sender that runs out says so, in a credit request, and says it again after any grant.
//   2. A stream that holds nothing at the receiver is granted its next message, however large.
//   3. While the peer's window is full, each stream may still have one request to send unanswered.
//
// So a sender stays throttled only behind messages of its own stream that nobody receives. If the
// receiver's program is waiting for that sender, overdrafts.hpp lends beyond the windows.
#pragma once

#include "wire.hpp"

#include <algorithm>
#include <cstdint>

namespace weft::pml {

// What a receiver spends on holding a message, besides its payload.
constexpr std::uint64_t descriptor_cost = 128;

// The window that a stream's queued sends are waiting for.
enum class Shortage : std::uint8_t { none, stream, peer };

// The sender's end of a stream's window.
class SendWindow {
public:
  bool covers(std::uint64_t cost) const { return spent_ + cost <= limit_; }
  void spend(std::uint64_t cost) { spent_ += cost; }
  void raise_to(std::uint64_t limit) { limit_ = std::max(limit_, limit); }

  bool has_extra_descriptor() const { return extra_descriptors_ != 0; }
  void use_extra_descriptor() { --extra_descriptors_; }

  void accept(const wire::Grant &grant) {
    raise_to(grant.limit);
    extra_descriptors_ = grant.descriptors;
    ++grants_seen_;
    told_shortage = Shortage::none;
    told_blocked = false;
  }
  std::uint32_t grants_seen() const { return grants_seen_; }

  // What the receiver has been told since its last grant.
  Shortage told_shortage = Shortage::none;
  bool told_blocked = false;

private:
  std::uint32_t grants_seen_ = 0;
  std::uint64_t spent_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t extra_descriptors_ = 0;
};

// The receiver's end of a stream's window:
//   limit = cost of what has been matched + window + overdraft
// The overdraft is what the receiver has lent. It is repaid as the oldest messages are matched.
class ReceiveWindow {
public:
  explicit ReceiveWindow(std::uint64_t window) : grant_at_(window / 2), window_(window) {}

  std::uint64_t held() const { return arrived_ - matched_; }
  std::uint64_t matched() const { return matched_; }
  std::uint64_t window() const { return window_; }
  // Whether sends are queued for want of credit in either window.
  bool starved() const { return starved_; }
  // Whether the sender's program waits for a send that credit would complete.
  bool blocked() const { return blocked_; }

  void arrive(std::uint64_t cost) { arrived_ += cost; }

  // Returns whether it is time to ask `grant_is_due`.
  bool match(std::uint64_t cost) { return (matched_ += cost) >= grant_at_; }

  // The oldest message held is about to be matched.
  void repay(std::uint64_t cost) {
    overdraft_ -= std::min(overdraft_, cost);
    overdrafts_in_a_row_ = {};
  }

  // Returns false for a request that has crossed a grant. Its sender will ask again if it must.
  bool note(const wire::CreditRequest &request) {
    if (request.grants_seen != grants_) return false;
    need_ = request.need;
    starved_ = request.starved != 0;
    blocked_ = request.blocked != 0;
    if (need_ != 0) grant_at_ = matched_;
    return true;
  }

  // Widens the window of a stream whose receives keep up, if it is the window that holds the sender
  // back: the sender has run out of credit, or the window holds so few messages of `usual_cost`
  // that grants, which are messages too, would be a good part of the traffic. It takes at most a
  // quarter of the `budget` that is left, so that other streams get some too. Returns by how much.
  std::uint64_t widen(std::uint64_t budget, std::uint64_t usual_cost = 0) {
    constexpr std::uint64_t roomy_messages = 16;
    const bool is_tight = need_ != 0 || window_ < roomy_messages * usual_cost;
    if (!is_tight || held() >= window_ / 2) return 0;
    const std::uint64_t extra = std::min(std::max(window_, 2 * need_), budget / 4);
    window_ += extra;
    return extra;
  }

  // Credit goes back a quarter of a window at a time, since smaller grants would cost a record for
  // every message. A stream that holds nothing cannot free any more, so it must be served now.
  bool grant_is_due() const {
    if (need_ != 0 && held() == 0) return true;
    if (need_ != 0) return entitlement() >= arrived_ + std::max(need_, window_ / 4);
    return entitlement() >= std::max(granted_, window_) + window_ / 4;
  }

  // These three return the grant to send, less its context. Overdrafts double while nothing is
  // repaid, so a long queue needs few round trips.
  wire::Grant grant() {
    overdraft_ = std::min(overdraft_, held()); // What the sender has not used lapses.
    return issue(0);
  }
  wire::Grant overdraw_descriptors() {
    constexpr std::uint64_t first_overdraft = 64;
    return issue(doubled(first_overdraft, overdrafts_in_a_row_.descriptors++));
  }
  // The new limit lies `amount` beyond what has arrived, however far that exceeds the window.
  wire::Grant overdraw_payload(std::uint64_t amount) {
    if (amount != 0) overdraft_ = std::max(overdraft_ + window_, held()) - window_ + amount;
    return issue(0);
  }

  std::uint64_t next_payload_overdraft() {
    return std::max(doubled(window_, overdrafts_in_a_row_.payloads++), need_);
  }
  // The cost of the next message, if this window has no room for it; otherwise zero.
  std::uint64_t need() const { return need_; }

private:
  static std::uint64_t doubled(std::uint64_t first, unsigned times) {
    return first << std::min(times, 20U);
  }

  std::uint64_t entitlement() const { return matched_ + window_ + overdraft_; }

  wire::Grant issue(std::uint64_t descriptors) {
    // A limit never falls, and it covers the next message of a stream that holds nothing.
    granted_ = std::max({granted_, entitlement(), held() == 0 ? arrived_ + need_ : 0});
    grant_at_ = matched_ + window_ / 2;
    ++grants_;
    need_ = 0;
    starved_ = blocked_ = false;
    return {.limit = granted_, .descriptors = descriptors};
  }

  std::uint64_t arrived_ = 0;
  std::uint64_t matched_ = 0;
  std::uint64_t grant_at_;
  std::uint64_t window_;
  std::uint64_t overdraft_ = 0;
  std::uint64_t granted_ = 0;
  std::uint64_t need_ = 0;
  std::uint32_t grants_ = 0;
  bool starved_ = false;
  bool blocked_ = false;
  struct {
    unsigned descriptors = 0, payloads = 0;
  } overdrafts_in_a_row_;
};

// The sender's end of a peer's window. Any credit at all admits a message, so that none is too
// large for it.
class PeerSendWindow {
public:
  explicit PeerSendWindow(std::uint64_t window) : limit_(window) {}

  bool is_open() const { return spent_ < limit_; }
  void spend(std::uint64_t cost) { spent_ += cost; }
  void accept(const wire::PeerGrant &grant) { limit_ = std::max(limit_, grant.limit); }

private:
  std::uint64_t spent_ = 0;
  std::uint64_t limit_;
};

// The receiver's end of a peer's window:
//   limit = cost of what has been released + window
// A message is released when it is matched. One that is held on its stream's overdraft is released
// as it arrives, so that an overdraft for one stream does not hold back the others.
class PeerReceiveWindow {
public:
  explicit PeerReceiveWindow(std::uint64_t window)
      : grant_at_(window / 4), window_(window), granted_(window) {}

  // Until the first grant, the sender goes by its own setting, which may be smaller.
  bool has_granted() const { return has_granted_; }
  std::uint64_t released() const { return released_; }
  void hold(std::uint64_t cost) { held_ += cost; }
  void unhold(std::uint64_t cost) { held_ -= cost; }

  // Returns whether a grant is due, which it is once a quarter of the window has been released.
  bool release(std::uint64_t cost) { return (released_ += cost) >= grant_at_; }

  // The window grows and shrinks with those of its streams.
  void widen(std::uint64_t extra) { window_ += extra; }
  void narrow(std::uint64_t extra) { window_ -= extra; }

  wire::PeerGrant grant() { return issue(released_ + window_); }
  // The new limit lies at least `amount` beyond what has arrived.
  wire::PeerGrant overdraw(std::uint64_t amount) {
    return issue(released_ + std::max(window_, held_ + amount));
  }

private:
  wire::PeerGrant issue(std::uint64_t limit) {
    granted_ = std::max(granted_, limit);
    grant_at_ = granted_ - window_ + window_ / 4;
    has_granted_ = true;
    return {granted_};
  }

  std::uint64_t released_ = 0;
  std::uint64_t grant_at_;
  std::uint64_t held_ = 0; // Arrived, and not released.
  std::uint64_t window_;
  std::uint64_t granted_;
  bool has_granted_ = false;
};

} // namespace weft::pml
