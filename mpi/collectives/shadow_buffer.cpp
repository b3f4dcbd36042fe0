#include "mpi/collectives/shadow_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace weft::mpi {
namespace {

using Range = ShadowBuffer::Range;

// A gap this small is cheaper to map, and leave untouched, than to step over.
constexpr std::uintptr_t small_gap_bytes = std::uintptr_t{64} * 1024;
// The kernel allows a process only so many mappings.
constexpr std::size_t most_ranges = 4096;
// A user's operation may assign whole structs, with their trailing padding.
constexpr std::uintptr_t padding_bytes = 64;

void add_runs(void *context, std::uintptr_t address, std::size_t size, std::ptrdiff_t stride,
              std::size_t count) {
  static const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  auto &ranges = *static_cast<std::vector<Range> *>(context);
  const auto add = [&](std::uintptr_t first, std::uintptr_t last) {
    const Range pages{std::min(first, last) & -page_bytes,
                      (std::max(first, last) + size + padding_bytes + page_bytes - 1) &
                          -page_bytes};
    if (ranges.empty() || pages.start < ranges.back().start || pages.end > ranges.back().end)
      ranges.push_back(pages);
  };
  const auto step = static_cast<std::uintptr_t>(stride);
  if (static_cast<std::uintptr_t>(std::abs(stride)) <= small_gap_bytes)
    return add(address, address + (count - 1) * step);
  for (std::size_t index = 0; index < count; ++index, address += step) add(address, address);
}

std::vector<Range> joined(const std::vector<Range> &sorted, std::uintptr_t gap_bytes) {
  std::vector<Range> ranges;
  for (const Range &range : sorted)
    if (ranges.empty() || range.start > ranges.back().end + gap_bytes)
      ranges.push_back(range);
    else
      ranges.back().end = std::max(ranges.back().end, range.end);
  return ranges;
}

std::vector<Range> pages_of(const Buffer &buffer) {
  std::vector<Range> ranges;
  weft_visit_runs(&buffer, 0, size_of(buffer), add_runs, &ranges);
  std::ranges::sort(ranges, {}, &Range::start);
  std::uintptr_t gap_bytes = small_gap_bytes;
  do {
    ranges = joined(ranges, gap_bytes);
    gap_bytes *= 2;
  } while (ranges.size() > most_ranges);
  return ranges;
}

} // namespace

// Tries the longest distances first, since they leave the heap and the stack room to grow.
ShadowBuffer::ShadowBuffer(const Buffer &real) : Buffer(real) {
  constexpr std::int64_t longest = std::int64_t{1} << 42U;
  constexpr std::int64_t shortest = std::int64_t{1} << 16U; // A whole number of pages.
  const std::vector<Range> ranges = pages_of(real);
  mapped_.reserve(ranges.size());
  for (std::int64_t length = longest; length >= shortest; length /= 2)
    for (const std::int64_t distance : {-length, length, -3 * length, 3 * length})
      if (map(ranges, distance)) {
        base = displaced(real.base, distance);
        return;
      }
  throw std::runtime_error("there are no free addresses for a temporary with the layout of the "
                           "datatype; copy the data into one array and reduce that");
}

// Maps all of the ranges, or none. An address is only a hint, so nothing is ever replaced.
bool ShadowBuffer::map(const std::vector<Range> &ranges, std::int64_t distance) {
  for (const Range &range : ranges) {
    void *wanted = displaced(reinterpret_cast<void *>(range.start), distance);
    const std::size_t size = range.end - range.start;
    void *got = mmap(wanted, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const auto start = reinterpret_cast<std::uintptr_t>(got);
    if (got != MAP_FAILED) mapped_.push_back({start, start + size});
    if (got != wanted) {
      unmap();
      return false;
    }
  }
  return true;
}

void ShadowBuffer::unmap() {
  for (const Range &range : mapped_)
    munmap(reinterpret_cast<void *>(range.start), range.end - range.start);
  mapped_.clear();
}

} // namespace weft::mpi
