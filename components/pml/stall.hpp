// What a stalled wait depends on, in the terms that flow control needs.
#pragma once

#include "context.hpp"

#include <vector>

namespace weft::pml {

class Stall {
public:
  // `wait_number` is as in weft_pml::stalled.
  Stall(weft_waiter &waiter, std::uint64_t wait_number, weft_peer self);

  std::uint64_t wait_number() const { return wait_number_; }
  bool is_test() const { return wait_number_ == 0; }

  // The streams on which credit would complete a send that is waited for.
  const std::vector<Stream *> &throttled_streams() const { return throttled_; }

  bool probes(const Stream &stream) const;

  // The wait cannot end while all of these peers are stuck, or while any one is.
  struct Blockers {
    std::vector<weft_peer> peers;
    bool all;
  };
  Blockers blockers() const;

private:
  void add(weft_need need);
  void add_source(const weft_transfer &transfer);

  const weft_waiter &waiter_;
  std::uint64_t wait_number_;
  weft_peer self_;
  std::vector<weft_peer> named_;
  std::vector<const weft_context *> wildcards_;
  std::vector<const weft_transfer *> probes_;
  std::vector<Stream *> throttled_;
  bool has_unaided_need_ = false; // One that will be met without any program moving on.
};

} // namespace weft::pml
