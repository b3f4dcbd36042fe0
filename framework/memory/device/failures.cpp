#include "framework/memory/device/failures.hpp"

#include <algorithm>
#include <map>

namespace weft::device {
namespace {

// Never destroyed, since a program may use MPI as it exits.
std::map<std::uintptr_t, std::string> &causes_by_address() {
  static auto *all = new std::map<std::uintptr_t, std::string>;
  return *all;
}

} // namespace

Span Span::of(const weft_buffer &buffer) {
  if (buffer.count == 0) return {};
  const weft_layout &layout = *buffer.layout;
  const auto first = reinterpret_cast<std::uintptr_t>(weft_buffer_run(&buffer));
  const std::int64_t last = (buffer.count - 1) * layout.extent;
  return {first + std::min<std::int64_t>(last, 0),
          first + std::max<std::int64_t>(last, 0) + layout.true_extent};
}

void Span::include(Span other) {
  if (other.empty()) return;
  *this = empty() ? other : Span{std::min(start, other.start), std::max(end, other.end)};
}

void note_failure(std::uintptr_t address) {
  causes_by_address().try_emplace(address, weft_last_error());
}

std::optional<std::string> take_failure(Span span) {
  auto &all = causes_by_address();
  const auto first = all.lower_bound(span.start), end = all.lower_bound(span.end);
  if (first == end) return std::nullopt;
  std::string cause = std::move(first->second);
  all.erase(first, end);
  return cause;
}

} // namespace weft::device
