// The offsets that a window has memory for. No two ranges overlap.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

namespace weft::osc_message {

class AttachedRanges {
public:
  // Returns false, and adds nothing, if the range would overlap another.
  bool add(std::uint64_t start, std::uint64_t size);
  // Returns the size of the range that began there, if one did.
  std::optional<std::uint64_t> remove(std::uint64_t start);

  // The bytes may span ranges that touch.
  bool contain(std::uint64_t start, std::uint64_t size) const {
    const std::uint64_t offset = start - latest_.start;
    return (offset < latest_.size && size <= latest_.size - offset) || search(start, size);
  }

private:
  bool search(std::uint64_t start, std::uint64_t size) const;

  mutable struct {
    std::uint64_t start = 0, size = 0;
  } latest_; // The range that was found last. Most windows have only one.
  std::map<std::uint64_t, std::uint64_t> ends_; // By start.
  std::multiset<std::uint64_t> empty_starts_;
};

} // namespace weft::osc_message
