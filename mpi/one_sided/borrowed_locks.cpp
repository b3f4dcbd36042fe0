#include "mpi/one_sided/borrowed_locks.hpp"

#include "framework/base/loader/loader.hpp"

#include <weft/report.h>

#include <algorithm>

namespace weft::mpi {

BorrowedLocks::BorrowedLocks(const weft_window &borrower)
    : shared_(borrower.size), sizes_(borrower.size), bases_(borrower.size), window_(borrower) {
  window_.id = ~borrower.id;
  window_.kind = WEFT_WINDOW_ALLOCATED;
  window_.sizes = sizes_.data();
  window_.bases = bases_.data();
  window_.alignment = 1;
}

std::unique_ptr<BorrowedLocks> BorrowedLocks::open(const weft_window &borrower, Comm &comm) {
  auto locks = std::make_unique<BorrowedLocks>(borrower);
  Collectives &collectives = comm.collectives();
  for (const loader::Component *component : loader::in_use("osc")) {
    locks->lender_ = component->interface<weft_osc>();
    if (!locks->lender_.allows_direct_copies) continue;
    if (weft_tolerates_failures() && locks->lender_.fail == nullptr) continue;
    const weft_result own = locks->lender_.open(&locks->window_, &collectives.team(),
                                                collectives.reserve_tag(), &locks->state_);
    if (own == WEFT_DECLINED) continue;
    bool all_have_opened = false;
    try {
      const std::vector<weft_result> all = gather_from_all(collectives.reserve(), own);
      all_have_opened = std::ranges::count(all, WEFT_FAILED) == 0;
    } catch (const Poisoned &) {
      // The borrower is broken too.
    }
    if (all_have_opened) {
      if (comm.rank() == 0)
        weft_log("osc", 1, "%s supplies that window's locks", component->name.c_str());
      return locks;
    }
    if (own == WEFT_OK) locks->close();
  }
  return nullptr;
}

void BorrowedLocks::lock(int rank, bool exclusive) {
  locks_all_ = rank == WEFT_ALL_RANKS;
  locks_all_ ? share(window_.rank) : lender_.lock(state_, rank, exclusive);
}

void BorrowedLocks::unlock(int rank) {
  if (!std::exchange(locks_all_, false)) lender_.unlock(state_, rank);
  for (int each = 0; each < window_.size && rank == WEFT_ALL_RANKS; ++each)
    if (std::exchange(shared_[each], Shared::no) == Shared::held) lender_.unlock(state_, each);
}

void BorrowedLocks::fail() {
  lender_.fail(state_);
  lender_.lock = [](void *, std::int32_t, bool) {};
  lender_.unlock = [](void *, std::int32_t) { return WEFT_PEER_FAILED; };
}

void BorrowedLocks::share(int rank) {
  if (shared_[rank] == Shared::awaited) // By another thread.
    return wait_until([&] { return shared_[rank] != Shared::awaited; },
                      [](weft_need_visitor visit, void *context) {
                        visit(context, {nullptr, -1});
                      });
  shared_[rank] = Shared::awaited;
  lender_.lock(state_, rank, false);
  shared_[rank] = Shared::held;
}

} // namespace weft::mpi
