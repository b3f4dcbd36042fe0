#include "attached_ranges.hpp"

namespace weft::osc_message {

bool AttachedRanges::add(std::uint64_t start, std::uint64_t size) {
  if (size == 0) {
    empty_starts_.insert(start);
    return true;
  }
  const auto after = ends_.lower_bound(start + size);
  if (start + size < start || (after != ends_.begin() && std::prev(after)->second > start))
    return false;
  ends_.emplace_hint(after, start, start + size);
  return true;
}

std::optional<std::uint64_t> AttachedRanges::remove(std::uint64_t start) {
  latest_ = {};
  if (empty_starts_.extract(start)) return 0;
  if (const auto range = ends_.extract(start)) return range.mapped() - start;
  return std::nullopt;
}

bool AttachedRanges::search(std::uint64_t start, std::uint64_t size) const {
  auto next = ends_.upper_bound(start);
  if (start + size < start || next == ends_.begin()) return false;
  std::uint64_t end = std::prev(next)->second;
  latest_ = {std::prev(next)->first, end - std::prev(next)->first};
  for (; end < start + size && next != ends_.end() && next->first == end; ++next)
    end = next->second;
  return end >= start + size;
}

} // namespace weft::osc_message
