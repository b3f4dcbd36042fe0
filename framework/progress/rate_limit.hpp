#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::progress {

// A token bucket for system calls that are worth making only while they are rare, such as stopping
// a timer that may be started again a microsecond later. Spending reads no clock.
class RateLimit {
public:
  static constexpr std::int64_t ns_per_token = 500'000, most_tokens = 8;

  void refill(std::int64_t now_ns) {
    const std::int64_t earned = (now_ns - refilled_ns_) / ns_per_token;
    tokens_ = std::min(tokens_ + earned, most_tokens);
    refilled_ns_ += earned * ns_per_token;
  }

  // Returns whether there was a token.
  bool spend() {
    if (tokens_ == 0) return false;
    --tokens_;
    return true;
  }

private:
  std::int64_t tokens_ = 0, refilled_ns_ = 0;
};

} // namespace weft::progress
