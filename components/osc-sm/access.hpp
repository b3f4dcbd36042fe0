// The fast paths of an access, with no call into the core: a contiguous put or get, and an
// accumulate, fetch or swap of one word. weft_rma_perform() does all the rest.
#pragma once

#include "locks.hpp"

#include <weft/osc.hpp>

namespace weft::osc_sm {

inline bool is_dense_or_unused(const Buffer &buffer) {
  return buffer.layout == nullptr || buffer.layout->dense;
}

// The result is stored last, since programs fetch into the very word that they compare with.
[[gnu::always_inline]] inline void update_word(const weft_rma &rma, void *word, std::size_t size,
                                               UpdateLock mutex) {
  std::uint64_t before = 0;
  mutex.lock();
  osc::move_bytes(&before, word, size);
  if (rma.arithmetic->apply != nullptr)
    osc::modify(*rma.arithmetic, word, weft_buffer_run(&rma.origin), rma.compare, size);
  mutex.unlock();
  if (rma.result.layout != nullptr) osc::move_bytes(weft_buffer_run(&rma.result), &before, size);
}

// Not inlined, so that the fast paths need no room on the stack for its arguments.
[[gnu::noinline]] inline void access_slowly(const weft_rma &rma, void *base, UpdateLock mutex) {
  osc::perform(rma, base, mutex);
}

// Does the whole access on a rank's memory, which begins at `base`.
[[gnu::always_inline]] inline void access(const weft_rma &rma, void *base, UpdateLock mutex) {
  const bool dense = rma.target.layout->dense;
  void *run = displaced(base, reinterpret_cast<std::intptr_t>(weft_buffer_run(&rma.target)));
  if (rma.kind == WEFT_RMA_PUT && dense && rma.origin.layout->dense)
    osc::move_bytes(run, weft_buffer_run(&rma.origin), rma.size);
  else if (rma.kind == WEFT_RMA_GET && dense && rma.result.layout->dense)
    osc::move_bytes(weft_buffer_run(&rma.result), run, rma.size);
  else if (rma.kind != WEFT_RMA_UPDATE || rma.size > sizeof(std::uint64_t) || !dense ||
           !is_dense_or_unused(rma.origin) || !is_dense_or_unused(rma.result))
    access_slowly(rma, base, mutex);
  else if (rma.size == sizeof(std::uint64_t)) // A constant size spares move_bytes its tests.
    update_word(rma, run, sizeof(std::uint64_t), mutex);
  else
    update_word(rma, run, rma.size, mutex);
}

} // namespace weft::osc_sm
