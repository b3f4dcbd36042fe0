// The memory that a buffer covers. Unlike a weft_buffer, it outlives its datatype.
#pragma once

#include <weft/layout.h>

#include <cstdint>
#include <vector>

namespace weft::check {

class Footprint {
public:
  struct Range {
    std::uint64_t start, end;
  };

  Footprint() = default;
  // With `blocks`, that many buffers of its size in a row.
  explicit Footprint(const weft_buffer &buffer, std::int64_t blocks = 1);

  bool empty() const { return bounds_.start >= bounds_.end; }
  Range bounds() const { return bounds_; }
  // Sorted. Of a buffer in very many pieces, only the first.
  const std::vector<Range> &ranges() const;
  bool overlaps(const Footprint &other) const;
  // Whether a stride is shorter than its blocks. Other overlaps would take a sort to find.
  bool overlaps_itself() const;

  // Of the bytes that are there now. Zero for a device's memory.
  std::uint64_t checksum() const;

private:
  struct Runs {
    std::uint64_t address, size;
    std::ptrdiff_t stride;
    std::size_t count;
  };

  std::vector<Runs> runs_;
  Range bounds_{UINT64_MAX, 0};
  bool is_on_device_ = false;
  mutable std::vector<Range> ranges_; // Made on demand.
};

} // namespace weft::check
