#include "mpi/collectives/host_mirror.hpp"

#include "mpi/error.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

bool is_on_device(const Buffer &buffer) {
  return buffer.layout != nullptr && buffer.layout->on_device;
}

// With the padding that a temporary has.
device::Span room_for(const Buffer &buffer) {
  const weft_allocation needed = weft_buffer_allocation(&buffer);
  const auto start = reinterpret_cast<std::uintptr_t>(displaced(buffer.base, -needed.base_offset));
  return {start, start + needed.size};
}

} // namespace

HostMirror::HostMirror(std::span<const Buffer> inputs, std::span<const Buffer> outputs, Form form)
    : form_(form), inputs_(those_on_device(inputs)), outputs_(those_on_device(outputs)) {
  // Outputs come first, since an input that is in place is a part of one.
  for (const auto *side : {&outputs_, &inputs_})
    for (const Buffer &buffer : *side)
      if (is_to_be_packed(buffer) && packed_place_of(buffer) == nullptr)
        packed_.emplace(buffer.base, Packed{buffer, std::make_unique_for_overwrite<std::byte[]>(
                                                        size_of(buffer))});
  make_areas();
}

bool HostMirror::is_to_be_packed(const Buffer &buffer) const {
  return form_ == Form::packed && !layout::of(buffer).on_host->dense;
}

// Joins runs that follow each other, since each copy takes microseconds.
std::vector<Buffer> HostMirror::those_on_device(std::span<const Buffer> buffers) const {
  std::vector<Buffer> kept;
  for (const Buffer &buffer : buffers) {
    if (!is_on_device(buffer) || buffer.count == 0) continue;
    if (!kept.empty() && kept.back().layout == buffer.layout && !is_to_be_packed(buffer) &&
        slice(kept.back(), kept.back().count, 0).base == buffer.base)
      kept.back().count += buffer.count;
    else
      kept.push_back(buffer);
  }
  return kept;
}

// Null unless the buffer is a packed one, or some of the elements of one.
std::byte *HostMirror::packed_place_of(const Buffer &buffer) const {
  const auto place_in = [&buffer](const Packed &whole) -> std::byte * {
    const std::int64_t extent = buffer.layout->extent;
    const std::int64_t distance =
        static_cast<std::byte *>(buffer.base) - static_cast<std::byte *>(whole.original.base);
    const std::int64_t first = extent != 0 ? distance / extent : 0;
    const bool is_part = whole.original.layout == buffer.layout && first * extent == distance &&
                         first >= 0 && first + buffer.count <= whole.original.count;
    return is_part ? &whole.memory[first * buffer.layout->size] : nullptr;
  };
  // Only a side of equal blocks is one buffer with parts. Listed blocks are found by their bases.
  auto [each, end] = packed_.size() <= 2 ? std::pair(packed_.begin(), packed_.end())
                                         : packed_.equal_range(buffer.base);
  for (; each != end; ++each)
    if (std::byte *place = place_in(each->second)) return place;
  return nullptr;
}

void HostMirror::make_areas() {
  std::vector<device::Span> spans;
  for (const auto *side : {&inputs_, &outputs_})
    for (const Buffer &buffer : *side)
      if (!is_to_be_packed(buffer)) spans.push_back(room_for(buffer));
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
  if (is_to_be_packed(buffer)) return bytes(packed_place_of(buffer), size_of(buffer));
  const auto first = reinterpret_cast<std::uintptr_t>(weft_buffer_run(&anchor));
  const auto area = std::ranges::partition_point(
      areas_, [first](const Area &each) { return each.span.end <= first; });
  // A buffer with no elements may lie anywhere.
  const std::int64_t distance = area != areas_.end() ? area->distance : 0;
  return {displaced(buffer.base, distance), buffer.count, layout::of(buffer).on_host};
}

void HostMirror::fetch_inputs() {
  failures_ = {};
  for (const Buffer &input : inputs_) copy(mirrored(input), input);
}

void HostMirror::store_outputs() const {
  for (const Buffer &output : outputs_) copy(output, mirrored(output));
}

void HostMirror::raise_failure(Object *on) const {
  for (const auto *side : {&inputs_, &outputs_})
    for (const Buffer &buffer : *side) failures_.raise(buffer, on);
}

} // namespace weft::mpi
