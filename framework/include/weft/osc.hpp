// What one-sided components have in common: accesses to memory within reach.
#pragma once

#include <weft/buffers.hpp>
#include <weft/osc.h>
#include <weft/wait.hpp>

#include <array>
#include <mutex>

namespace weft::osc {

// memmove may store a short value twice, and so undo the reply of a target that polls it.
inline void move_bytes(void *to, const void *from, std::size_t size) {
  if (size == 8)
    std::memmove(to, from, 8);
  else if (size == 4)
    std::memmove(to, from, 4);
  else if (size == 2)
    std::memmove(to, from, 2);
  else if (size == 1)
    std::memmove(to, from, 1);
  else if (size == 16)
    std::memmove(to, from, 16);
  else
    std::memmove(to, from, size);
}

// The second half of an update, on packed elements.
inline void modify(const weft_arithmetic &arithmetic, void *elements, const void *operands,
                   const void *compare, std::size_t size) {
  if (compare == nullptr || std::memcmp(elements, compare, size) == 0)
    arithmetic.apply(&arithmetic, elements, operands, size);
}

inline std::size_t in_whole_elements(const weft_rma &rma, std::size_t size) {
  return rma.kind == WEFT_RMA_UPDATE ? size - size % rma.arithmetic->element_size : size;
}

namespace detail {

inline constexpr std::size_t piece_bytes = 8192;

inline Buffer target_of(const weft_rma &rma, void *base) {
  return {displaced(base, reinterpret_cast<std::intptr_t>(rma.target.base)), rma.target.count,
          rma.target.layout};
}

[[gnu::noinline]] inline void copy_in_pieces(const weft_rma &rma, void *base) {
  const Buffer target = target_of(rma, base);
  if (rma.kind == WEFT_RMA_PUT)
    weft_buffer_copy(&target, &rma.origin);
  else
    weft_buffer_copy(&rma.result, &target);
}

inline bool is_dense_or_unused(const Buffer &buffer) {
  return buffer.layout == nullptr || buffer.layout->dense;
}

// Where a piece of a stream can be read: in place, or else packed into `room`.
inline void *packed(const Buffer &buffer, std::size_t offset, std::size_t size, void *room) {
  if (buffer.layout->dense) return weft_buffer_run(&buffer) + offset;
  weft_pack(&buffer, offset, room, size);
  return room;
}

template <class Mutex>
[[gnu::noinline]] void update_in_pieces(const weft_rma &rma, void *base, Mutex &mutex) {
  const Buffer target = target_of(rma, base);
  alignas(64) std::array<std::byte, piece_bytes> target_room, origin_room;
  const std::size_t longest = in_whole_elements(rma, piece_bytes);
  for (std::size_t offset = 0; offset < rma.size; offset += longest) {
    const std::size_t size = std::min(longest, rma.size - offset);
    const std::lock_guard lock(mutex);
    void *elements = packed(target, offset, size, target_room.data());
    if (rma.result.layout != nullptr) weft_unpack(&rma.result, offset, elements, size);
    if (rma.arithmetic->apply == nullptr) continue;
    modify(*rma.arithmetic, elements, packed(rma.origin, offset, size, origin_room.data()),
           rma.compare, size);
    if (!target.layout->dense) weft_unpack(&target, offset, elements, size);
  }
}

// The result is stored last, since programs fetch into the very word that they compare with.
template <class Mutex>
[[gnu::always_inline]] inline void update_word(const weft_rma &rma, void *word, std::size_t size,
                                               Mutex &mutex) {
  std::uint64_t before = 0;
  mutex.lock();
  move_bytes(&before, word, size);
  if (rma.arithmetic->apply != nullptr)
    modify(*rma.arithmetic, word, weft_buffer_run(&rma.origin), rma.compare, size);
  mutex.unlock();
  if (rma.result.layout != nullptr) move_bytes(weft_buffer_run(&rma.result), &before, size);
}

} // namespace detail

// Does the whole access on memory that begins at `base`. Updates hold the mutex, a piece at a time.
template <class Mutex>
[[gnu::always_inline]] inline void perform(const weft_rma &rma, void *base, Mutex &mutex) {
  using namespace detail;
  const bool dense = rma.target.layout->dense;
  void *run = displaced(base, reinterpret_cast<std::intptr_t>(weft_buffer_run(&rma.target)));
  if (rma.kind == WEFT_RMA_PUT && dense && rma.origin.layout->dense)
    move_bytes(run, weft_buffer_run(&rma.origin), rma.size);
  else if (rma.kind == WEFT_RMA_GET && dense && rma.result.layout->dense)
    move_bytes(weft_buffer_run(&rma.result), run, rma.size);
  else if (rma.kind != WEFT_RMA_UPDATE)
    copy_in_pieces(rma, base);
  else if (rma.size > sizeof(std::uint64_t) || !dense || !is_dense_or_unused(rma.origin) ||
           !is_dense_or_unused(rma.result))
    update_in_pieces(rma, base, mutex);
  else if (rma.size == sizeof(std::uint64_t)) // A size that is known here needs no tests there.
    update_word(rma, run, sizeof(std::uint64_t), mutex);
  else
    update_word(rma, run, rma.size, mutex);
}

} // namespace weft::osc
