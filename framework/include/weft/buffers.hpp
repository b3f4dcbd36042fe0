// Arithmetic on buffers, and temporary ones.
#pragma once

#include <weft/coll.h>
#include <weft/task.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace weft {

using Buffer = weft_buffer;

inline std::size_t size_of(const Buffer &buffer) {
  return buffer.count == 0 ? 0 : weft_buffer_size(&buffer);
}

inline Buffer bytes(const void *data, std::size_t size) {
  return {const_cast<void *>(data), static_cast<std::int64_t>(size), weft_byte_layout()};
}

template <class T> Buffer bytes_of(const T &object) {
  static_assert(std::is_trivially_copyable_v<T>);
  return bytes(&object, sizeof object);
}

// In integers, since a base may be null or lie outside any object.
inline void *displaced(const void *base, std::int64_t offset_bytes) {
  return reinterpret_cast<void *>(reinterpret_cast<std::uintptr_t>(base) +
                                  static_cast<std::uintptr_t>(offset_bytes));
}

// `count` elements, from the one numbered `first`.
inline Buffer slice(const Buffer &buffer, std::int64_t first, std::int64_t count) {
  return {displaced(buffer.base, first * buffer.layout->extent), count, buffer.layout};
}

// The same, but stopping at the buffer's end.
inline Buffer slice_up_to(const Buffer &buffer, std::int64_t first, std::int64_t count) {
  return slice(buffer, first, std::min(count, buffer.count - first));
}

// Where one of `count` consecutive shares of `total` elements begins. Earlier ones are no smaller.
inline std::int64_t share_start(std::int64_t total, int index, int count) {
  return total / count * index + std::min<std::int64_t>(index, total % count);
}

inline Buffer share(const Buffer &whole, int index, int count) {
  const std::int64_t first = share_start(whole.count, index, count);
  return slice(whole, first, share_start(whole.count, index + 1, count) - first);
}

// `count` consecutive blocks the size of `block`, from the one numbered `first`.
inline Buffer blocks(const Buffer &block, std::int64_t first, std::int64_t count) {
  return slice(block, first * block.count, count * block.count);
}

inline Buffer block(const weft_blocks &all, int rank) {
  return all.each != nullptr ? all.each[rank] : blocks(all.buffer, rank, 1);
}

inline bool same_place(const Buffer &one, const Buffer &other) {
  return one.base == other.base && one.layout == other.layout;
}

// Copies as much as both hold, unless it is in place already.
inline void copy(const Buffer &to, const Buffer &from) {
  const std::size_t size = std::min(size_of(to), size_of(from));
  if (size == 0 || same_place(to, from)) return;
  if (to.layout->dense && from.layout->dense)
    std::memmove(weft_buffer_run(&to), weft_buffer_run(&from), size);
  else
    weft_buffer_copy(&to, &from);
}

// result = left op right. The result may be either operand.
inline void combine(const weft_reduction &reduction, const Buffer &left, const Buffer &right,
                    const Buffer &result) {
  if (result.count > 0)
    reduction.apply(&reduction, left.base, right.base, result.base, result.count);
}

// A buffer that owns its memory, which is not initialised.
class Scratch : public Buffer {
public:
  explicit Scratch(std::size_t size) : Scratch(bytes(nullptr, size)) {}

  // Laid out like `copies` of `model`.
  explicit Scratch(const Buffer &model, std::int64_t copies = 1)
      : Buffer{nullptr, model.count * copies, model.layout} {
    if (count == 0) return;
    const std::int64_t last = (count - 1) * layout->extent;
    // Rounded down, so that the base is as well aligned as any that a program allocates.
    const std::int64_t lowest = (layout->true_lower + std::min<std::int64_t>(last, 0)) & -alignment;
    // A user's operation may assign whole structs, with their trailing padding.
    const std::int64_t end = layout->true_lower + std::max<std::int64_t>(last, 0) +
                             std::max(layout->true_extent, layout->extent) + alignment;
    size_ = static_cast<std::size_t>(end - lowest);
    memory_ = Pool::take(size_);
    base = displaced(memory_, -lowest);
  }
  ~Scratch() {
    if (memory_ != nullptr) Pool::give_back(memory_, size_);
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

private:
  static constexpr std::int64_t alignment = alignof(std::max_align_t);
  void *memory_ = nullptr;
  std::size_t size_ = 0;
};

// Scratch space for equal blocks of bytes.
class PackedBlocks {
public:
  PackedBlocks(std::size_t block_size, int count)
      : memory_(block_size * count), first_(bytes(memory_.base, block_size)) {}

  Buffer at(int first, int count = 1) const { return blocks(first_, first, count); }

private:
  Scratch memory_;
  Buffer first_;
};

} // namespace weft
