// What one-sided components have in common: accesses to memory that this process can address.
#pragma once

#include <weft/buffers.hpp>
#include <weft/osc.h>

namespace weft::osc {

// Copies bytes, and a word with one store. A general memmove may store a short value twice, which
// would overwrite the reply of a target that polls that word.
inline void move_bytes(void *to, const void *from, std::size_t size) {
  if (__builtin_expect_with_probability(size == 8, true, 0.8))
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
    weft_memmove(to, from, size);
}

// Applies an accumulate to packed elements. With `compare`, only if they equal those bytes.
inline void modify(const weft_arithmetic &arithmetic, void *elements, const void *operands,
                   const void *compare, std::size_t size) {
  if (compare == nullptr || std::memcmp(elements, compare, size) == 0)
    arithmetic.apply(&arithmetic, elements, operands, size);
}

// weft_rma_perform(), with anything that has `lock` and `unlock` as the mutex.
template <class Mutex> void perform(const weft_rma &rma, void *base, Mutex &mutex) {
  const weft_rma_mutex wrapped{[](void *held) { static_cast<Mutex *>(held)->lock(); },
                               [](void *held) { static_cast<Mutex *>(held)->unlock(); }, &mutex};
  weft_rma_perform(&rma, base, &wrapped);
}

} // namespace weft::osc
