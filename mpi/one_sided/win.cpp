#include "mpi/one_sided/win.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/progress/progress.hpp"
#include "mpi/fault_tolerance/errors.hpp"
#include "mpi/one_sided/arithmetic.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <climits>

namespace weft::mpi {
namespace {

weft_window_kind kind_of(int flavor) {
  switch (flavor) {
  case MPI_WIN_FLAVOR_CREATE: return WEFT_WINDOW_GIVEN;
  case MPI_WIN_FLAVOR_DYNAMIC: return WEFT_WINDOW_DYNAMIC;
  case MPI_WIN_FLAVOR_ALLOCATE: return WEFT_WINDOW_ALLOCATED;
  default: return WEFT_WINDOW_SHARED;
  }
}

// Collective. Returns the first rank whose result is a failure, if any.
std::optional<int> first_to_fail(Comm &comm, weft_result own) {
  const std::vector<weft_result> all = gather_from_all(comm.collectives().reserve(), own);
  const auto failed = std::ranges::find(all, WEFT_FAILED);
  return failed != all.end() ? std::optional<int>(failed - all.begin()) : std::nullopt;
}

const char *describe(const Win::Epoch &epoch) {
  using enum Win::Epoch::Kind;
  switch (epoch.kind) {
  case start: return "MPI_Win_start has begun an epoch: call MPI_Win_complete first";
  case locks: return "a rank is locked: call MPI_Win_unlock first";
  case lock_all: return "all ranks are locked: call MPI_Win_unlock_all first";
  default: return "there have been accesses since the last fence: call MPI_Win_fence first";
  }
}

} // namespace

Win::Win(Ref<Comm> comm, int flavor, std::vector<Member> members, const WinHints &hints)
    : ErrorSource(kind, Errhandler::initial()), hints(hints), comm_(std::move(comm)),
      flavor_(flavor), post_tag_(comm_->collectives().reserve_lasting_tag()),
      completion_tag_(comm_->collectives().reserve_lasting_tag()), member_count_(members.size()),
      members_(std::move(members)), bases_(member_count_) {
  const Count disp_unit = members_[comm_->rank()].disp_unit;
  disp_unit_attribute = disp_unit <= INT_MAX ? static_cast<int>(disp_unit) : MPI_UNDEFINED;
  for (Member &member : members_) {
    sizes_.push_back(member.size);
    if (flavor == MPI_WIN_FLAVOR_DYNAMIC) member.size = INT64_MAX; // Only the target knows better.
  }
  comm_->set_name("an unnamed window");
}

void Win::open(void *base, bool any_is_on_device) {
  bases_[comm_->rank()] = base;
  window_ = {.struct_size = sizeof window_,
             .id = comm_->context()->id,
             .peers = comm_->group().peers().data(),
             .size = comm_->size(),
             .rank = comm_->rank(),
             .kind = kind_of(flavor_),
             .sizes = sizes_.data(),
             .alignment = hints.alignment,
             .contiguous = flavor_ == MPI_WIN_FLAVOR_SHARED && !hints.noncontiguous,
             .bases = bases_.data(),
             .find_arithmetic = find_arithmetic};
  const weft_result own = choose_component(any_is_on_device);
  component_ = osc_;
  component_state_ = state_;
  is_open_ = own == WEFT_OK;
  try {
    finish_opening(own, base);
    require_healthy(*comm_);
  } catch (...) {
    close_components();
    throw;
  }
  prepare_direct_access();
  comm_->health.on_failure = [this] { mark_broken(); };
}

void Win::prepare_direct_access() {
  if (!osc_.allows_direct_copies) return;
  mapped_count_ = member_count_;
  const bool is_immediate = osc_.update_flag != nullptr && !borrowed_locks_;
  if (is_immediate && device_memory_.end == 0) fenced_count_ = member_count_;
  for (int rank = 0; rank < comm_->size(); ++rank) {
    const Member &member = members_[rank];
    mappings_.push_back(
        {static_cast<std::uint64_t>(member.size / std::max<Count>(member.disp_unit, 1)),
         is_immediate ? osc_.update_flag(state_, rank) : nullptr});
  }
}

void Win::finish_opening(weft_result own, void *base) {
  const std::string cause = own == WEFT_OK ? "" : weft_last_error();
  const std::optional<int> failed = first_to_fail(*comm_, own);
  if (own != WEFT_OK) fail(MPI_ERR_NO_MEM, "{}", cause);
  if (failed) fail(MPI_ERR_NO_MEM, "rank {} has no memory for its part of the window", *failed);
  if (flavor_ == MPI_WIN_FLAVOR_CREATE)
    note_memory(located_bytes(base, members_[comm_->rank()].size));
  if ((osc_.flags & WEFT_OSC_BORROWS_LOCKS) != 0 && member_count_ > 1)
    borrowed_locks_ = BorrowedLocks::open(window_, *comm_);
}

// After a death or a revocation, replaces the component's functions with some that only fail. That
// way a healthy window need not test for failures.
void Win::mark_broken() {
  component_.fail(component_state_);
  if (borrowed_locks_) borrowed_locks_->fail();
  is_broken_ = true;
  mapped_count_ = fenced_count_ = 0;
  state_ = this;
  osc_ = {
      .start = [](void *, const weft_rma *) { return WEFT_PEER_FAILED; },
      .flush =
          [](void *self, std::int32_t, bool) {
            const Win &win = *static_cast<Win *>(self);
            win.component_.flush(win.component_state_, WEFT_ALL_RANKS, true);
            return WEFT_PEER_FAILED;
          },
      .lock = [](void *, std::int32_t, bool) {},
      .unlock = [](void *self, std::int32_t rank) { return static_cast<Win *>(self)->flush(rank); },
      .attach = [](void *self, void *, std::size_t) -> weft_result {
        static_cast<Win *>(self)->fail_broken();
      },
      .detach =
          [](void *self, const void *base) {
            const Win &win = *static_cast<Win *>(self);
            return win.component_.detach(win.component_state_, base);
          }};
}

void Win::fail_broken() const {
  throw error_of_poison(comm_->health.dead.empty() ? WEFT_REVOKED : WEFT_PEER_FAILED);
}

void Win::note_memory(const Buffer &memory) {
  if (!memory.layout->on_device) return;
  if ((osc_.flags & WEFT_OSC_DEVICE_MEMORY) == 0)
    fail(MPI_ERR_RMA_ATTACH,
         "base is on a device, and this window's osc component takes no such memory");
  note_device_memory(memory);
}

void Win::note_device_memory(const Buffer &memory) {
  device_memory_.include(device::Span::of(memory));
  fenced_count_ = 0; // A flush reports the copies that have failed.
}

void Win::note_buffers(const weft_rma &rma) {
  for (const Buffer &buffer : {rma.origin, rma.result})
    if (buffer.layout != nullptr && buffer.layout->on_device) note_device_memory(buffer);
}

weft_result Win::choose_component(bool any_is_on_device) {
  Collectives &collectives = comm_->collectives();
  std::string refusals;
  for (const loader::Component *component : loader::in_use("osc")) {
    osc_ = component->interface<weft_osc>();
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC && osc_.attach == nullptr) {
      refusals += fmt::format("; {}: it lacks the functions attach and detach", component->name);
      continue;
    }
    if (weft_tolerates_failures() && osc_.fail == nullptr) {
      refusals += fmt::format("; {}: it cannot tolerate failures", component->name);
      continue;
    }
    if (any_is_on_device && (osc_.flags & WEFT_OSC_DEVICE_MEMORY) == 0) {
      refusals += fmt::format("; {}: it takes no memory on a device", component->name);
      continue;
    }
    const weft_result result =
        osc_.open(&window_, &collectives.team(), collectives.reserve_tag(), &state_);
    if (result == WEFT_OK && comm_->rank() == 0)
      weft_log("osc", 1, "%s serves a window of %u", component->name.c_str(), member_count_);
    if (result != WEFT_DECLINED) return result;
    refusals += fmt::format("; {}: {}", component->name, weft_last_error());
  }
  for (const loader::Component *component : loader::passed_over("osc"))
    refusals += fmt::format("; {}: {}", component->name, component->reason);
  fail(flavor_ == MPI_WIN_FLAVOR_SHARED ? MPI_ERR_RMA_SHARED : MPI_ERR_RMA_FLAVOR,
       "no osc component serves this window{}", refusals);
}

// After a death, no survivor waits for another to free the window, which that one may never do.
void Win::close() {
  try {
    if (const std::optional<int> failed = first_to_fail(*comm_, flush(WEFT_ALL_RANKS)))
      fail(MPI_ERR_RMA_RANGE, "rank {} has accessed memory that was not attached", *failed);
  } catch (const Poisoned &) {
    wait_for_notifications();
  }
  close_components();
}

void Win::close_components() {
  if (!std::exchange(is_open_, false)) return;
  if (!comm_->health.is_intact() && !is_broken_) mark_broken();
  // The component may wait, and must hear of further deaths meanwhile.
  component_.close(component_state_);
  comm_->health.on_failure = nullptr;
  if (borrowed_locks_) borrowed_locks_->close();
}

void Win::barrier() const {
  wait_at_barrier(comm_->collectives().reserve().ordered(WEFT_COLL_BLOCKING));
}

bool Win::fence_by_component() {
  Collectives &collectives = comm_->collectives();
  return osc_.fence != nullptr &&
         osc_.fence(state_, &collectives.team(), collectives.reserve_tag()) == WEFT_OK;
}

void Win::take_up_epoch(const Member &target) {
  require_unbroken();
  if (epoch.kind == Epoch::Kind::fence) {
    epoch.covers_all = true;
    return;
  }
  const auto rank = &target - members_.data();
  if (epoch.kind == Epoch::Kind::none)
    fail(MPI_ERR_RMA_SYNC,
         "win has no access epoch: begin one with MPI_Win_fence, MPI_Win_start, MPI_Win_lock or "
         "MPI_Win_lock_all; a lock ends the epoch that an earlier fence has begun");
  if (epoch.kind != Epoch::Kind::start)
    fail(MPI_ERR_RMA_SYNC, "target_rank is {}, which this process has not locked", rank);

  wait_for_posts();
  require_unbroken();
  for (const int started : targets.ranks) members_[started].claim = Claim::started;
  if (target.claim == Claim::none)
    fail(MPI_ERR_RMA_SYNC, "target_rank is {}, which is not in the group of MPI_Win_start", rank);
}

void Win::require_no_epoch() const {
  require_unbroken();
  if (epoch.covers_all || (epoch.kind != Epoch::Kind::none && epoch.kind != Epoch::Kind::fence))
    fail(MPI_ERR_RMA_SYNC, "{}", describe(epoch));
}

void Win::require_unposted() const {
  require_unbroken();
  if (exposure) fail(MPI_ERR_RMA_SYNC, "win has been posted: call MPI_Win_wait first");
}

void Win::fail_rank(int rank, const char *name) const {
  fail(MPI_ERR_RANK, "{} is {}, but the window has {} ranks", name, rank, member_count_);
}

void require_known_assertions(int assertions) {
  constexpr int known = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
                        MPI_MODE_NOSUCCEED;
  if ((assertions & ~known) != 0)
    fail(MPI_ERR_ASSERT, "assert is {:#x}, which has bits that are no assertion", assertions);
}

} // namespace weft::mpi
