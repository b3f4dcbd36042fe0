#include "footprint.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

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

// Each step can be undone, so a change to one word always changes the sum.
std::uint64_t mix(std::uint64_t sum, std::uint64_t word) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  return std::rotl((sum ^ word) * golden_ratio, 29);
}

std::uint64_t word_at(const std::byte *bytes, std::size_t size = sizeof(std::uint64_t)) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, size);
  return word;
}

// Every nonblocking send is summed twice, so this must be about as fast as a copy. std::hash is
// not: each of its steps waits for the one before. Here eight sums advance side by side.
std::uint64_t mix_run(std::uint64_t sum, const std::byte *bytes, std::size_t size) {
  constexpr std::size_t word_size = sizeof sum;
  if (std::array<std::uint64_t, 8> lanes{}; size >= sizeof lanes) {
    for (; size >= sizeof lanes; bytes += sizeof lanes, size -= sizeof lanes)
#pragma GCC unroll 8
      for (std::size_t lane = 0; lane < lanes.size(); ++lane)
        lanes[lane] = mix(lanes[lane], word_at(bytes + lane * word_size));
    for (const std::uint64_t lane : lanes) sum = mix(sum, lane);
  }
  for (; size >= word_size; bytes += word_size, size -= word_size) sum = mix(sum, word_at(bytes));
  return size != 0 ? mix(sum, word_at(bytes, size)) : sum;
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

bool Footprint::overlaps_itself() const {
  return std::ranges::any_of(runs_, [](const Runs &runs) {
    return runs.count > 1 && std::cmp_less(std::abs(runs.stride), runs.size);
  });
}

std::uint64_t Footprint::checksum() const {
  if (is_on_device_) return 0;
  std::uint64_t sum = 1; // From zero, bytes that are all zero would sum as none at all do.
  for (const auto &[address, size, stride, count] : runs_) {
    const std::uint64_t last = address + stride * (count - 1);
    if (is_unmapped(std::min(address, last), std::max(address, last) + size)) continue;
    for (std::size_t index = 0; index < count; ++index)
      sum = mix_run(sum, reinterpret_cast<const std::byte *>(address + index * stride), size);
  }
  return sum;
}

} // namespace weft::check
