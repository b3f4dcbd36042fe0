// The locks of an empty window in shared memory, which serve another window of the same members.
// See WEFT_OSC_BORROWS_LOCKS.
#pragma once

#include "mpi/communicators/comm.hpp"

#include <weft/osc.h>

#include <memory>
#include <vector>

namespace weft::mpi {

class BorrowedLocks {
public:
  // Collective. Null on all members if no component can lend locks.
  static std::unique_ptr<BorrowedLocks> open(const weft_window &borrower, Comm &comm);
  explicit BorrowedLocks(const weft_window &borrower);

  // These are as in weft_osc. A lock on all ranks takes only this rank's at once, as locks by
  // message do, and another's in `require`.
  void lock(int rank, bool exclusive);
  void unlock(int rank);
  void close() const { lender_.close(state_); }
  // After this, the locks do nothing.
  void fail();

  // Call this before each access to a rank, or flush of it.
  void require(int rank) {
    if (locks_all_ && rank != WEFT_ALL_RANKS && shared_[rank] != Shared::held) share(rank);
  }

private:
  enum class Shared : std::uint8_t { no, awaited, held };

  void share(int rank);

  bool locks_all_ = false;
  std::vector<Shared> shared_; // By rank, within a lock on all.
  std::vector<std::uint64_t> sizes_;
  std::vector<void *> bases_;
  weft_window window_;
  weft_osc lender_{};
  void *state_ = nullptr;
};

} // namespace weft::mpi
