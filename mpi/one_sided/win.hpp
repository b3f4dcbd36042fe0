#pragma once

#include "mpi/communicators/comm.hpp"
#include "mpi/device_memory.hpp"
#include "mpi/error.hpp"
#include "mpi/one_sided/borrowed_locks.hpp"
#include "mpi/one_sided/hints.hpp"
#include "mpi/polling.hpp"

#include <weft/osc.hpp>

#include <vector>

#pragma GCC visibility push(default)
namespace weft::mpi {

// A window: memory that each member of a group exposes to the others. An osc component moves the
// data, and this class checks the bounds and the epochs. It has an internal communicator of its
// own.
class Win : public ErrorSource {
public:
  static constexpr Kind kind = Kind::win;

  // Why this process may access a rank, apart from an epoch that covers all ranks.
  enum class Claim : std::uint8_t {
    none,
    started, // It is in the group of MPI_Win_start, and has posted.
    locked,
    unchecked // Locked with MPI_MODE_NOCHECK, of which the component knows nothing.
  };
  struct Member {
    Count size, disp_unit;
    Claim claim = Claim::none;

    bool is_locked() const { return claim == Claim::locked || claim == Claim::unchecked; }
  };

  // This process's access epoch. After a fence, an epoch begins only with the first access.
  struct Epoch {
    enum class Kind : std::uint8_t { none, fence, start, locks, lock_all } kind = Kind::none;
    bool covers_all = false;
    bool unchecked = false;                  // Of lock_all.
    int lock_count = 0, null_lock_count = 0; // Of locks; and of those, on MPI_PROC_NULL.
  };

  // The group of the last MPI_Win_post or MPI_Win_start. A program mostly names the same one again.
  struct Partners {
    Ref<Group> group;
    std::vector<int> ranks; // In the window.

    void become(Group &next, const Win &win) {
      if (group.get() == &next) return;
      ranks = next.ranks_in(win.comm().group(), "win");
      group = next;
    }
  };

  Win(Ref<Comm> comm, int flavor, std::vector<Member> members, const WinHints &hints);

  ~Win() override { comm_->health.on_failure = nullptr; }

  // Both are collective, and fail on all members or none, unless one dies. `base` is this process's
  // memory, if the program supplies it.
  void open(void *base, bool any_is_on_device);
  void close();

  Comm &comm() const { return *comm_; }
  // Once a member has died, every access and synchronisation fails, and the window can be freed.
  bool is_broken() const { return is_broken_; }
  void require_unbroken() const {
    if (is_broken()) [[unlikely]]
      fail_broken();
  }
  [[noreturn, gnu::cold]] void fail_broken() const;
  const int &flavor() const { return flavor_; }
  void *base_of(int rank) const { return bases_[rank]; }
  std::span<Member> members() { return members_; }
  Member &member(int rank, const char *name) {
    if (static_cast<unsigned>(rank) >= member_count_) fail_rank(rank, name);
    return members_[rank];
  }

  // Fails unless an epoch lets this process access the member, for which it may have to wait.
  void require_access(const Member &target) {
    if (!is_accessible(target)) [[unlikely]]
      take_up_epoch(target);
  }
  bool is_accessible(const Member &target) const {
    return __builtin_expect(epoch.covers_all, true) || target.claim != Claim::none;
  }
  // Fails unless a new access epoch may begin.
  void require_no_epoch() const;
  void require_unposted() const;

  // Whether `size` bytes of a rank's memory are mapped here, and may be accessed now. If so,
  // place_of() finds them. The size must be positive.
  bool is_mapped(int rank, Count disp, Count size) const {
    if (static_cast<unsigned>(rank) >= mapped_count_) [[unlikely]]
      return false;
    const Member &target = members_[rank];
    return __builtin_expect(is_accessible(target) &&
                                static_cast<std::uint64_t>(disp) <= mappings_[rank].largest_disp &&
                                size <= target.size - disp * target.disp_unit,
                            true);
  }
  void *place_of(int rank, Count disp) const {
    return displaced(bases_[rank], disp * members_[rank].disp_unit);
  }
  // Does a put to, or a get from, a place that is mapped.
  [[gnu::always_inline]] void copy(weft_rma_kind what, void *place, void *own, std::size_t size) {
    if (what == WEFT_RMA_PUT) {
      note_access(false);
      osc::move_bytes(place, own, size);
    } else {
      since_flush_ |= direct_gets;
      osc::move_bytes(own, place, size);
    }
  }
  // For any access but a direct get.
  void note_access(bool fetches) {
    since_flush_ |= anything_else;
    if (!fetches) polling_.note_work();
  }
  // Whether every access is done with loads and stores, before its call returns.
  bool accesses_are_immediate() const { return fenced_count_ != 0; }
  // As in weft_osc, for a rank that is mapped. Null if the component has none.
  bool *update_flag(int rank) const { return mappings_[rank].update_flag; }
  // Does all of MPI_Win_flush or MPI_Win_flush_local, if that takes only a memory fence.
  [[gnu::always_inline]] bool try_flush_by_fence(int rank, bool locally) {
    if (static_cast<unsigned>(rank) >= fenced_count_ ||
        (__builtin_expect(epoch.kind != Epoch::Kind::lock_all, false) &&
         !members_[rank].is_locked()) ||
        !polling_.try_count_call()) [[unlikely]]
      return false;
    weft_rma_fence(locally || take_only_direct_gets());
    return true;
  }
  // Call this for memory that the window exposes. Fails if the component cannot serve its kind.
  void note_memory(const Buffer &memory);
  // Throws an Error if a copy has failed, from or to a device's memory that this window has used,
  // since the last call.
  void raise_device_failure() {
    if (device_memory_.end != 0) [[unlikely]]
      std::exchange(device_failures_, {}).raise_in(device_memory_, nullptr);
  }
  void make_progress_now_and_then() { polling_.count_call(*comm_); }

  // This and the functions below call those of the same names in weft_osc.
  weft_result start(const weft_rma &rma) {
    note_access(rma.result.layout != nullptr);
    if (device::may_be_in_use()) note_buffers(rma);
    if (borrowed_locks_) [[unlikely]]
      borrowed_locks_->require(rma.rank);
    return osc_.start(state_, &rma);
  }
  weft_result flush(int rank, bool locally = false) {
    locally = locally || take_only_direct_gets();
    if (borrowed_locks_) [[unlikely]]
      borrowed_locks_->require(rank);
    return osc_.flush(state_, rank, locally);
  }
  void lock(int rank, bool exclusive) {
    borrowed_locks_ ? borrowed_locks_->lock(rank, exclusive) : osc_.lock(state_, rank, exclusive);
    require_unbroken();
  }
  weft_result unlock(int rank) {
    if (!borrowed_locks_) return osc_.unlock(state_, rank);
    const weft_result flushed = flush(rank);
    borrowed_locks_->unlock(rank);
    return flushed;
  }
  weft_result attach(void *base, std::size_t size) { return osc_.attach(state_, base, size); }
  weft_result detach(const void *base) { return osc_.detach(state_, base); }

  // For the notifications of MPI_Win_post and MPI_Win_complete.
  Team posts() const { return {comm_->collectives().team(), post_tag_}; }
  Team completions() const { return {comm_->collectives().team(), completion_tag_}; }
  void wait_for_posts() const;
  void wait_for_notifications() const; // Of both kinds, so that the window can be freed.
  void barrier() const;
  // Returns whether the component has done all of a fence.
  bool fence_by_component();

  Epoch epoch;
  Partners origins, targets;
  std::optional<Batch> awaited_posts; // The notifications from those targets.
  std::optional<Batch> exposure; // From MPI_Win_post on. It ends when all origins have completed.
  WinHints hints;
  Attributes attributes;
  std::string name;
  int disp_unit_attribute;

private:
  [[noreturn, gnu::cold]] void fail_rank(int rank, const char *name) const;
  // If there were only direct gets since the last flush, a local flush is enough. That does not
  // hold in a shared window, where the program may have stored by itself.
  bool take_only_direct_gets() {
    return std::exchange(since_flush_, 0) == direct_gets && flavor_ != MPI_WIN_FLAVOR_SHARED;
  }
  void prepare_direct_access();
  void take_up_epoch(const Member &target);
  void finish_opening(weft_result own, void *base);
  void close_components();
  void mark_broken();
  weft_result choose_component(bool any_is_on_device);
  [[gnu::cold]] void note_buffers(const weft_rma &rma);
  void note_device_memory(const Buffer &memory);

  Ref<Comm> comm_;
  int flavor_;
  static constexpr unsigned direct_gets = 1, anything_else = 2;
  unsigned since_flush_ = 0;
  Polling polling_;
  device::Span device_memory_; // Includes all that the window has exposed or accessed from.
  DeviceFailures device_failures_;
  int post_tag_, completion_tag_;
  unsigned member_count_;
  // The ranks below these counts allow a shortcut. That is all or none, so one comparison checks
  // both a rank and the window.
  unsigned mapped_count_ = 0; // Weft may copy to and from their memory.
  unsigned fenced_count_ = 0; // A flush of them is only a memory fence, and cannot fail.
  std::vector<Member> members_;
  struct Mapping {
    std::uint64_t largest_disp;
    bool *update_flag;
  };
  std::vector<Mapping> mappings_; // By rank, if the members' memory is mapped here.
  std::vector<std::uint64_t> sizes_;
  std::vector<void *> bases_;
  weft_window window_{};
  weft_osc osc_{};
  void *state_ = nullptr;
  // The component's own functions and state, which stay when mark_broken() replaces the two above.
  weft_osc component_{};
  void *component_state_ = nullptr;
  bool is_open_ = false, is_broken_ = false;
  std::unique_ptr<BorrowedLocks> borrowed_locks_;
};

// Checks the argument `assert`.
void require_known_assertions(int assertions);

// Raises what a flush or an unlock has reported.
inline void require_success(Win &win, weft_result flushed) {
  if (flushed != WEFT_OK) [[unlikely]] {
    win.require_unbroken();
    fail(MPI_ERR_RMA_RANGE, "{}", weft_last_error());
  }
  win.raise_device_failure();
}

} // namespace weft::mpi
#pragma GCC visibility pop
