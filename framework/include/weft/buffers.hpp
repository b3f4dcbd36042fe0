// Arithmetic on buffers, and temporary ones.
#pragma once

#include <weft/coll.h>
#include <weft/host.h>
#include <weft/task.hpp>

#include <algorithm>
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

// Adds an offset to an address as integers, since a base may be null or lie outside any object.
inline void *displaced(const void *base, std::int64_t offset_bytes) {
  return reinterpret_cast<void *>(reinterpret_cast<std::uintptr_t>(base) +
                                  static_cast<std::uintptr_t>(offset_bytes));
}

// `count` elements, from the one numbered `first`.
inline Buffer slice(const Buffer &buffer, std::int64_t first, std::int64_t count) {
  return {displaced(buffer.base, first * buffer.layout->extent), count, buffer.layout};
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

// Copies as much as both buffers hold, unless they are the same buffer.
inline void copy(const Buffer &to, const Buffer &from) {
  const std::size_t size = std::min(size_of(to), size_of(from));
  if (size == 0 || same_place(to, from)) return;
  if (to.layout->dense && from.layout->dense)
    weft_memmove(weft_buffer_run(&to), weft_buffer_run(&from), size);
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
    const weft_allocation needed = weft_buffer_allocation(this);
    size_ = needed.size;
    memory_ = Pool::take(size_);
    base = displaced(memory_, needed.base_offset);
  }
  ~Scratch() {
    if (memory_ != nullptr) Pool::give_back(memory_, size_);
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

private:
  void *memory_ = nullptr;
  std::size_t size_ = 0;
};

} // namespace weft
