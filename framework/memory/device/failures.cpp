#include "framework/memory/device/failures.hpp"

#include <algorithm>
#include <map>

namespace weft::device {
namespace {

struct Failure {
  std::uint64_t number;
  std::string cause;
};

// The latest at each address. Never destroyed, since a program may use MPI as it exits.
std::map<std::uintptr_t, Failure> &failures_by_address() {
  static auto *all = new std::map<std::uintptr_t, Failure>;
  return *all;
}

bool has_data_at(const weft_buffer &buffer, std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    bool is_found = false;
  } search{address};
  weft_visit_runs(
      &buffer, 0, weft_buffer_size(&buffer),
      [](void *context, std::uintptr_t run, std::size_t size, std::ptrdiff_t stride,
         std::size_t count) {
        auto &wanted = *static_cast<Search *>(context);
        for (; count != 0; --count, run += stride) wanted.is_found |= wanted.address - run < size;
      },
      &search);
  return search.is_found;
}

template <class Concerns>
std::optional<std::string> first_failure(Span span, std::uint64_t since, Concerns concerns) {
  const auto &all = failures_by_address();
  for (auto each = all.lower_bound(span.start); each != all.lower_bound(span.end); ++each)
    if (each->second.number >= since && concerns(each->first)) return each->second.cause;
  return std::nullopt;
}

} // namespace

std::uint64_t failure_count = 0;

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
  failures_by_address()[address] = {failure_count++, weft_last_error()};
}

std::optional<std::string> failure_in(Span span, std::uint64_t since) {
  return first_failure(span, since, [](std::uintptr_t /*address*/) { return true; });
}

std::optional<std::string> failure_in(const weft_buffer &buffer, std::uint64_t since) {
  return first_failure(Span::of(buffer), since,
                       [&buffer](std::uintptr_t address) { return has_data_at(buffer, address); });
}

} // namespace weft::device
