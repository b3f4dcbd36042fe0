#include "member_data.hpp"

#include <algorithm>

namespace weft::posix {
namespace {

void append(void *list, std::uintptr_t address, std::size_t size, std::ptrdiff_t stride,
            std::size_t count) {
  auto &all = *static_cast<std::vector<weft_runs> *>(list);
  const weft_runs next{static_cast<std::int64_t>(address), static_cast<std::int64_t>(size),
                       static_cast<std::int64_t>(count), stride};
  if (count == 1 && !all.empty() && all.back().count == 1 &&
      all.back().offset + all.back().size == next.offset)
    all.back().size += next.size;
  else
    all.push_back(next);
}

} // namespace

std::int64_t MemberData::estimated_runs() const {
  if (high() - low() == size_) return 1;
  return std::max<std::int64_t>(size_ / (view_.tile->size / view_.tile_runs), 2);
}

void MemberData::cut(Portion &portion, std::int64_t first, std::int64_t size) const {
  portion.first = first;
  portion.size = std::min(size, size_ - first);
  portion.runs.clear();
  const weft_buffer file = weft_view_buffer(&view_, position_ + size_);
  weft_visit_runs(&file, position_ + first, portion.size, append, &portion.runs);
}

std::int64_t MemberData::index_at(std::int64_t offset, std::int64_t first) const {
  // No more bytes can lie before the offset than there is room for.
  const std::int64_t most =
      first == size_ ? 0 : std::clamp<std::int64_t>(offset - offset_of(first), 0, size_ - first);
  const std::int64_t start = position_ + first;
  return weft_view_position(&view_, offset, start, start + most) - position_;
}

char *MemberData::room_for(const Portion &portion, WorkBuffer &staging) const {
  return buffer_.layout->dense ? in_place(portion.first) : staging.reserve(portion.size);
}

char *MemberData::packed(const Portion &portion, WorkBuffer &staging) const {
  char *room = room_for(portion, staging);
  if (!buffer_.layout->dense) pack(portion.first, room, portion.size);
  return room;
}

void MemberData::deliver(const Portion &portion, const char *room, std::int64_t size) const {
  if (!buffer_.layout->dense) unpack(portion.first, room, size);
}

void FileImage::put(std::span<const weft_runs> all, const char *from) const {
  for (const weft_runs &runs : all) {
    weft_runs_scatter(from, bytes, origin, &runs);
    from += runs.size * runs.count;
  }
}

std::int64_t FileImage::get(std::span<const weft_runs> all, char *to) const {
  std::int64_t copied = 0;
  const auto copy = [&](const weft_runs &runs) {
    if (runs.size <= 0 || runs.count <= 0) return;
    weft_runs_gather(to + copied, bytes, origin, &runs);
    copied += runs.size * runs.count;
  };
  for (const weft_runs &runs : all) {
    const std::int64_t room = end - runs.offset - runs.size;
    if (room >= (runs.count - 1) * runs.stride) {
      copy(runs);
      continue;
    }
    const std::int64_t whole = room < 0 ? 0 : room / runs.stride + 1;
    const std::int64_t last = runs.offset + whole * runs.stride;
    copy({runs.offset, runs.size, whole, runs.stride});
    copy({last, end - last, 1, 0});
    break;
  }
  return copied;
}

} // namespace weft::posix
