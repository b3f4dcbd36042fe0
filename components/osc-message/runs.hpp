// The memory that one fragment touches, in a form that needs no datatype at the target.
#pragma once

#include "attached_ranges.hpp"
#include "wire.hpp"

#include <weft/osc.hpp>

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
  // The bytes in place, if they are consecutive and in the host's memory, or else gathered in
  // `room`.
  std::byte *packed(std::byte *room) const;
  void gather(std::byte *to) const;
  void scatter(const std::byte *from) const;

private:
  void copy_on_device(void *packed, bool to_runs) const;

  std::vector<wire::Run> runs_;
  std::size_t size_ = 0;
  std::uintptr_t base_ = 0;
  bool is_on_device_ = false;
};

// The usual case of Runs at a target: consecutive bytes in the host's memory.
class OneRun {
public:
  OneRun(std::uintptr_t address, std::size_t size)
      : bytes_(reinterpret_cast<std::byte *>(address)), size_(size) {}

  std::size_t size() const { return size_; }
  std::byte *packed(std::byte * /*room*/) const { return bytes_; }
  void gather(std::byte *to) const { osc::move_bytes(to, bytes_, size_); }
  void scatter(const std::byte *from) const { osc::move_bytes(bytes_, from, size_); }

private:
  std::byte *bytes_;
  std::size_t size_;
};

} // namespace weft::osc_message
