#include "mpi/collectives/host_mirror.hpp"

#include "mpi/error.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

bool is_on_device(const Buffer &buffer) {
  return buffer.layout != nullptr && buffer.layout->on_device;
}

// Joins runs that follow each other, since each copy takes microseconds.
std::vector<Buffer> those_on_device(std::span<const Buffer> buffers) {
  std::vector<Buffer> kept;
  for (const Buffer &buffer : buffers) {
    if (!is_on_device(buffer) || buffer.count == 0) continue;
    if (!kept.empty() && kept.back().layout == buffer.layout &&
        slice(kept.back(), kept.back().count, 0).base == buffer.base)
      kept.back().count += buffer.count;
    else
      kept.push_back(buffer);
  }
  return kept;
}

// With the padding that a temporary has.
device::Span room_for(const Buffer &buffer) {
  const weft_allocation needed = weft_buffer_allocation(&buffer);
  const auto start = reinterpret_cast<std::uintptr_t>(displaced(buffer.base, -needed.base_offset));
  return {start, start + needed.size};
}

} // namespace

HostMirror::HostMirror(std::span<const Buffer> inputs, std::span<const Buffer> outputs)
    : inputs_(those_on_device(inputs)), outputs_(those_on_device(outputs)) {
  std::vector<device::Span> spans;
  for (const auto *side : {&inputs_, &outputs_})
    for (const Buffer &buffer : *side) spans.push_back(room_for(buffer));
  std::ranges::sort(spans, {}, &device::Span::start);
  for (const device::Span &span : spans)
    if (!areas_.empty() && span.start <= areas_.back().span.end)
      areas_.back().span.include(span);
    else
      areas_.push_back({span});

  constexpr std::int64_t alignment = 64; // Both sides are aligned alike.
  for (Area &area : areas_) {
    area.memory =
        std::make_unique_for_overwrite<std::byte[]>(area.span.end - area.span.start + alignment);
    const auto distance = static_cast<std::int64_t>(
        reinterpret_cast<std::uintptr_t>(area.memory.get()) - area.span.start);
    area.distance = (distance + alignment - 1) & -alignment;
  }
}

Buffer HostMirror::mirrored(const Buffer &buffer, const Buffer &anchor) const {
  if (!is_on_device(buffer)) return buffer;
  const auto first = reinterpret_cast<std::uintptr_t>(weft_buffer_run(&anchor));
  const auto area = std::ranges::partition_point(
      areas_, [first](const Area &each) { return each.span.end <= first; });
  // A buffer with no elements may lie anywhere.
  const std::int64_t distance = area != areas_.end() ? area->distance : 0;
  return {displaced(buffer.base, distance), buffer.count, layout::of(buffer).on_host};
}

void HostMirror::fetch_inputs() const {
  for (const Buffer &input : inputs_) copy(mirrored(input), input);
}

void HostMirror::store_outputs() const {
  for (const Buffer &output : outputs_) copy(output, mirrored(output));
}

void HostMirror::raise_failure(Object *on) const {
  std::optional<Error> first;
  for (const auto *side : {&inputs_, &outputs_}) {
    for (const Buffer &buffer : *side) {
      try {
        raise_device_failure(buffer, on);
      } catch (const Error &error) {
        if (!first) first = error;
      }
    }
  }
  if (first) throw Error(*first);
}

} // namespace weft::mpi
