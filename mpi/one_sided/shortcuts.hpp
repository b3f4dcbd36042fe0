// The shortcuts of the one-sided calls; see `shortcut` in mpi/bindings/README.md. They serve
// windows whose memory is mapped here, where an access is a few loads and stores.
#pragma once

#include "mpi/data.hpp"
#include "mpi/one_sided/arithmetic.hpp"
#include "mpi/one_sided/win.hpp"

#include <weft/osc.hpp>

#include <atomic>

namespace weft::mpi::shortcut {

[[gnu::always_inline]] inline bool copy(weft_rma_kind kind, void *base, Count count,
                                        MPI_Datatype type, int rank, Count disp, Count target_count,
                                        MPI_Datatype target_type, MPI_Win handle) {
  Win *win = find<Win>(handle);
  if (win == nullptr) return false;
  const Count size = size_if_plain(base, count, type);
  if (size <= 0 || target_type != type || target_count != count ||
      !win->is_mapped(rank, disp, size)) [[unlikely]]
    return false;
  win->copy(kind, win->place_of(rank, disp), base, size);
  return true;
}
[[gnu::always_inline]] inline bool put(const void *base, auto... rest) {
  return copy(WEFT_RMA_PUT, const_cast<void *>(base), rest...);
}
[[gnu::always_inline]] inline bool get(auto... arguments) {
  return copy(WEFT_RMA_GET, arguments...);
}

// Updates one word of 4 or 8 bytes, unless another process is updating that rank's memory.
// `compare` and `result` may be null.
template <class Word>
[[gnu::always_inline]] inline bool update(const void *operand, const void *compare, void *result,
                                          const weft_arithmetic &arithmetic, int rank, Count disp,
                                          Win &win) {
  if (!win.is_mapped(rank, disp, sizeof(Word))) [[unlikely]]
    return false;
  void *word = win.place_of(rank, disp);
  bool *flag = win.update_flag(rank);
  if (flag == nullptr || std::atomic_ref(*flag).exchange(true, std::memory_order_acquire))
      [[unlikely]]
    return false;
  win.note_access(result != nullptr);
  Word before = 0;
  std::memcpy(&before, word, sizeof before);
  if (arithmetic.apply != nullptr) osc::modify(arithmetic, word, operand, compare, sizeof before);
  std::atomic_ref(*flag).store(false, std::memory_order_release);
  // Last, since programs fetch into the very word that they compare with.
  if (result != nullptr) std::memcpy(result, &before, sizeof before);
  return true;
}

[[gnu::always_inline]] inline bool update(const void *operand, const void *compare, void *result,
                                          MPI_Datatype type, MPI_Op op, int rank, Count disp,
                                          MPI_Win handle) {
  Win *win = find<Win>(handle);
  if (win == nullptr) return false;
  const weft_arithmetic *arithmetic = remembered_arithmetic(op, type);
  if (arithmetic == nullptr || (operand == nullptr && arithmetic->apply != nullptr)) [[unlikely]]
    return false;
  if (plain_size(type) == sizeof(std::uint64_t)) [[likely]]
    return update<std::uint64_t>(operand, compare, result, *arithmetic, rank, disp, *win);
  return plain_size(type) == sizeof(std::uint32_t) &&
         update<std::uint32_t>(operand, compare, result, *arithmetic, rank, disp, *win);
}

[[gnu::always_inline]] inline bool accumulate(const void *base, Count count, MPI_Datatype type,
                                              int rank, Count disp, Count target_count,
                                              MPI_Datatype target_type, MPI_Op op, MPI_Win win) {
  return count == 1 && target_count == 1 && target_type == type && op != MPI_NO_OP &&
         is_ordinary_address(base) && update(base, nullptr, nullptr, type, op, rank, disp, win);
}

[[gnu::always_inline]] inline bool fetch_and_op(const void *operand, void *result,
                                                MPI_Datatype type, int rank, Count disp, MPI_Op op,
                                                MPI_Win win) {
  return is_ordinary_address(result) && update(operand, nullptr, result, type, op, rank, disp, win);
}

[[gnu::always_inline]] inline bool compare_and_swap(const void *operand, const void *compare,
                                                    void *result, MPI_Datatype handle, int rank,
                                                    Count disp, MPI_Win win) {
  const Datatype *type = type_if_ordinary(result, handle);
  return compare != nullptr && type != nullptr && is_comparable(*type) &&
         update(operand, compare, result, handle, MPI_REPLACE, rank, disp, win);
}

[[gnu::always_inline]] inline bool flush(int rank, MPI_Win handle, bool locally) {
  Win *win = find<Win>(handle);
  return win != nullptr && win->try_flush_by_fence(rank, locally);
}
[[gnu::always_inline]] inline bool win_flush(int rank, MPI_Win win) {
  return flush(rank, win, false);
}
[[gnu::always_inline]] inline bool win_flush_local(int rank, MPI_Win win) {
  return flush(rank, win, true);
}

} // namespace weft::mpi::shortcut
