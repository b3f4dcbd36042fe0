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

  // `base` is the address that offsets count from. This is null unless the bytes are consecutive.
  std::byte *only_run(std::uintptr_t base) const;
  void gather(std::uintptr_t base, std::byte *to) const;
  void scatter(std::uintptr_t base, const std::byte *from) const;

private:
  std::vector<wire::Run> runs_;
  std::size_t size_ = 0;
};

} // namespace weft::osc_message
