// The two ends of a stream's flow control, as plain arithmetic.
//
// Both count a stream's cost from its beginning, so a grant is a new limit and not an increment:
//   limit = cost of what has been matched + window + debt
// Debt is what the receiver has lent. It is repaid as the oldest messages are matched.
#pragma once

#include "wire.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::pml {

// What a receiver spends on holding a message, besides its payload.
constexpr std::uint64_t descriptor_cost = 128;

// The sender's end.
class Allowance {
public:
  bool covers(std::uint64_t cost) const { return spent_ + cost <= limit_; }
  void spend(std::uint64_t cost) { spent_ += cost; }

  // Until its first grant a stream takes its starting window bit by bit, out of a pool that all
  // streams to the peer share. Returns whether `cost` is then covered.
  bool draw(std::uint64_t cost, std::uint64_t window, std::uint64_t &pool) {
    if (grants_seen_ != 0 || spent_ + cost > window) return false;
    const std::uint64_t wanted = std::min(std::max(2 * limit_, spent_ + cost), window) - limit_;
    if (wanted > pool) return false;
    pool -= wanted;
    drawn_ += wanted;
    limit_ += wanted;
    return true;
  }
  void give_back(std::uint64_t &pool) { pool += std::exchange(drawn_, 0); }

  bool has_lent_descriptor() const { return lent_descriptors_ != 0; }
  void spend_lent_descriptor() {
    --lent_descriptors_;
    spend(descriptor_cost);
  }

  void accept(const wire::Grant &grant) {
    limit_ = std::max(limit_, grant.limit);
    lent_descriptors_ = grant.descriptors;
    ++grants_seen_;
    told_starved = told_pleading = false;
  }
  std::uint32_t grants_seen() const { return grants_seen_; }

  // What the receiver has been told since its last grant.
  bool told_starved = false;
  bool told_pleading = false;

private:
  std::uint32_t grants_seen_ = 0;
  std::uint64_t spent_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t drawn_ = 0;
  std::uint64_t lent_descriptors_ = 0;
};

// The receiver's end.
class Account {
public:
  explicit Account(std::uint64_t window) : grant_at_(window / 2), window_(window) {}

  std::uint64_t held() const { return arrived_ - matched_; }
  std::uint64_t matched() const { return matched_; }
  std::uint64_t window() const { return window_; }
  bool has_granted() const { return grants_ != 0; }
  bool starved() const { return need_ != 0; }
  bool pleading() const { return pleading_; }

  void arrive(std::uint64_t cost) { arrived_ += cost; }

  // Returns whether it is time to ask `grant_is_due`.
  bool match(std::uint64_t cost) { return (matched_ += cost) >= grant_at_; }

  // The oldest message held is about to be matched.
  void repay(std::uint64_t cost) {
    debt_ -= std::min(debt_, cost);
    loans_in_a_row_ = {};
  }

  // Returns false for a notice that a grant has already answered.
  bool note(const wire::Notice &notice) {
    if (notice.grants_seen != grants_) return false;
    need_ = notice.need;
    pleading_ = notice.pleading != 0;
    if (starved()) grant_at_ = matched_;
    return true;
  }

  // If the sender starves although little is held, the window is what limits it.
  void widen(std::uint64_t &budget) {
    if (!starved() || held() >= window_ / 2) return;
    const std::uint64_t extra = std::min(std::max(window_, 2 * need_), budget / 4);
    budget -= extra;
    window_ += extra;
  }

  // Credit goes back in batches: a dribble would cost a record for every message.
  bool grant_is_due() const {
    if (starved() && held() == 0) return true;
    if (starved()) return entitlement() >= arrived_ + std::max(need_, window_ / 4);
    return entitlement() >= granted_ + window_ / 4;
  }

  // These return the grant to send, less its context.
  wire::Grant grant() {
    debt_ = std::min(debt_, held()); // A loan that was not used lapses.
    return issue(0);
  }
  wire::Grant lend_descriptors() {
    constexpr std::uint64_t first_loan = 64;
    return issue(doubled(first_loan, loans_in_a_row_.descriptors++));
  }
  wire::Grant lend_payload(std::uint64_t amount) {
    if (amount != 0) debt_ = std::max(debt_ + window_, held()) - window_ + amount;
    return issue(0);
  }

  std::uint64_t next_payload_loan() {
    return std::max(doubled(window_, loans_in_a_row_.payloads++), need_);
  }
  std::uint64_t need() const { return need_; }

private:
  static std::uint64_t doubled(std::uint64_t first, unsigned times) {
    return first << std::min(times, 20U);
  }

  std::uint64_t entitlement() const { return matched_ + window_ + debt_; }

  wire::Grant issue(std::uint64_t descriptors) {
    granted_ = std::max({granted_, entitlement(), held() == 0 ? arrived_ + need_ : 0});
    grant_at_ = matched_ + window_ / 2;
    ++grants_;
    need_ = 0;
    pleading_ = false;
    return {.limit = granted_, .descriptors = descriptors};
  }

  std::uint64_t arrived_ = 0;
  std::uint64_t matched_ = 0;
  std::uint64_t grant_at_;
  std::uint64_t window_;
  std::uint64_t debt_ = 0;
  std::uint64_t granted_ = 0;
  std::uint64_t need_ = 0;
  std::uint32_t grants_ = 0;
  bool pleading_ = false;
  struct {
    unsigned descriptors = 0, payloads = 0;
  } loans_in_a_row_;
};

} // namespace weft::pml
