// What a stalled wait depends on, in the terms that flow control needs.
#pragma once

#include "context.hpp"

#include <vector>

namespace weft::pml {

// Tells a loop that only tests, which is a wait, from a program that tests now and then as it
// works.
class TestRhythm {
public:
  static constexpr int enough = 16; // Close tests in a row that make a wait.

  bool is_a_wait(std::int64_t now_ns) {
    constexpr std::int64_t longest_gap_ns = 50'000;
    const bool close = now_ns - std::exchange(last_test_ns_, now_ns) <= longest_gap_ns;
    close_tests_ = close ? std::min(close_tests_ + 1, 4 * enough) : close_tests_ / 2;
    return close_tests_ >= enough;
  }
  // The time since the last test was not spent working.
  void skip_to(std::int64_t now_ns) { last_test_ns_ = now_ns; }

private:
  std::int64_t last_test_ns_ = 0;
  int close_tests_ = 0;
};

class Stall {
public:
  // `wait_number` is as in weft_pml::stalled. A program that is `working` is blocked by nobody.
  Stall(weft_waiter &waiter, std::uint64_t wait_number, bool working);

  std::uint64_t wait_number() const { return wait_number_; }
  bool is_test() const { return wait_number_ == 0; }
  bool is_working() const { return working_; }
  // Whether it needs just answers to requests, which come whatever the peers' programs do.
  bool awaits_only_answers() const { return answers_ != 0 && answers_ == needs_; }

  // The streams on which credit would complete a send that is waited for.
  const std::vector<Stream *> &throttled_streams() const { return throttled_; }

  bool probes(const Stream &stream) const;

  // With `all`, the wait cannot end while every one of these processes is stuck, and with none
  // listed it ends only after all others have. Otherwise it cannot end while any one is.
  struct Blockers {
    std::vector<weft_peer> peers;
    std::vector<const weft_context *> contexts; // Each stands for its members; only with `all`.
    bool all;
  };
  Blockers blockers() const;

private:
  void add(weft_need need);
  void add_source(const weft_transfer &transfer);

  const weft_waiter &waiter_;
  std::uint64_t wait_number_;
  bool working_;
  std::vector<weft_peer> named_;
  std::vector<const weft_context *> wildcards_;
  std::vector<const weft_transfer *> probes_;
  std::vector<Stream *> throttled_;
  std::size_t needs_ = 0, answers_ = 0;
  bool has_unaided_need_ = false; // One that will be met without any program moving on.
};

} // namespace weft::pml
