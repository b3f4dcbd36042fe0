// The memory that one fragment touches, in a form that needs no datatype at the target.
#pragma once

#include "attached_ranges.hpp"
#include "wire.hpp"

#include <weft/osc.h>

#include <vector>

namespace weft::osc_message {

class Runs {
public:
  // At the origin: as much of the access, from `offset` and up to `wanted` bytes, as fits into
  // `room` together with its runs. That is at least one element.
  void describe(const weft_rma &rma, std::size_t offset, std::size_t wanted, std::size_t room);
  // At the target. Throws wire::Malformed.
  void take(ByteSpan &message, const wire::Request &request);

  std::span<const wire::Run> list() const { return runs_; }
  std::size_t size() const { return size_; }
  bool lie_within(const AttachedRanges &attached) const;

  // Call this before the three below. `base` is the address that offsets count from.
  void locate(std::uintptr_t base, bool may_be_on_device);
  // Null unless the bytes are consecutive, and in the host's memory.
  std::byte *only_run() const;
  void gather(std::byte *to) const;
  void scatter(const std::byte *from) const;

private:
  void copy_on_device(void *packed, bool to_runs) const;

  std::vector<wire::Run> runs_;
  std::size_t size_ = 0;
  std::uintptr_t base_ = 0;
  bool is_on_device_ = false;
};

} // namespace weft::osc_message
