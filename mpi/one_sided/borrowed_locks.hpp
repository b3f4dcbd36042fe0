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

  // These call the functions of the same names in weft_osc.
  void lock(int rank, bool exclusive) const { lender_.lock(state_, rank, exclusive); }
  void unlock(int rank) const { lender_.unlock(state_, rank); }
  void close() const { lender_.close(state_); }

private:
  std::vector<std::uint64_t> sizes_;
  std::vector<void *> bases_;
  weft_window window_;
  weft_osc lender_{};
  void *state_ = nullptr;
};

} // namespace weft::mpi
