#include "footprint.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

namespace weft::check {
namespace {

// Whether reading the range would crash, since the program has freed its buffer too early. Short
// ranges are not checked: only a long buffer goes back to the kernel.
bool is_unmapped(std::uint64_t start, std::uint64_t end) {
  constexpr std::uint64_t shortest = 64 << 10;
  if (end - start < shortest) return false;
  const std::uint64_t page = start & -static_cast<std::uint64_t>(getpagesize());
  return msync(reinterpret_cast<void *>(page), end - page, MS_ASYNC) != 0;
}

} // namespace

Footprint::Footprint(const weft_buffer &buffer, std::int64_t blocks) {
  const weft_buffer all{buffer.base, buffer.count * blocks, buffer.layout};
  if (all.count == 0 || weft_buffer_size(&all) == 0) return;
  is_on_device_ = all.layout->on_device;
  const auto add = [](void *self, std::uintptr_t address, std::size_t size, std::ptrdiff_t stride,
                      std::size_t count) {
    auto &footprint = *static_cast<Footprint *>(self);
    const std::uint64_t last = address + stride * (count - 1);
    footprint.runs_.push_back({address, size, stride, count});
    footprint.bounds_ = {std::min({footprint.bounds_.start, address, last}),
                         std::max({footprint.bounds_.end, address + size, last + size})};
  };
  weft_visit_runs(&all, 0, weft_buffer_size(&all), add, this);
}

const std::vector<Footprint::Range> &Footprint::ranges() const {
  constexpr std::size_t most = 4096;
  if (!ranges_.empty()) return ranges_;
  for (const auto &[address, size, stride, count] : runs_)
    for (std::size_t index = 0; index < count && ranges_.size() < most; ++index)
      ranges_.push_back({address + index * stride, address + index * stride + size});
  std::ranges::sort(ranges_, {}, &Range::start);
  return ranges_;
}

bool Footprint::overlaps(const Footprint &other) const {
  if (bounds_.end <= other.bounds_.start || other.bounds_.end <= bounds_.start) return false;
  auto own = ranges().begin(), others = other.ranges().begin();
  while (own != ranges_.end() && others != other.ranges_.end()) {
    if (own->start < others->end && others->start < own->end) return true;
    ++(own->end <= others->start ? own : others);
  }
  return false;
}

std::uint64_t Footprint::checksum() const {
  std::uint64_t sum = 0;
  if (is_on_device_) return sum;
  for (const auto &[address, size, stride, count] : runs_) {
    const std::uint64_t last = address + stride * (count - 1);
    if (is_unmapped(std::min(address, last), std::max(address, last) + size)) continue;
    for (std::size_t index = 0; index < count; ++index)
      sum = 31 * sum + std::hash<std::string_view>()(
                           {reinterpret_cast<const char *>(address + index * stride), size});
  }
  return sum;
}

} // namespace weft::check
