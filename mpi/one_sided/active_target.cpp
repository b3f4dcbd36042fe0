// Epochs in which the target takes part. Each ends with a flush, and then tells the targets.
#include "framework/progress/waiter.hpp"
#include "mpi/one_sided/api.hpp"

namespace weft::mpi {
namespace {

using Epoch = Win::Epoch;

void notify(Batch &notifications, const Team &team, std::span<const int> ranks) {
  for (const int rank : ranks) notifications.add(team.send({}, rank));
}

void hear_from(Batch &notifications, const Team &team, std::span<const int> ranks) {
  for (const int rank : ranks) notifications.add(team.receive({}, rank));
}

// `deed` says what the other ranks have yet to do, for hang reports.
auto end_of(const Batch &notifications, weft_deed deed) {
  const auto needs = [&notifications, deed](weft_need_visitor visit, void *context) {
    auto tell = [=](weft_need need) { visit(context, {need.transfer, need.peer, deed}); };
    notifications.list_needs(
        [](void *told, weft_need need) { (*static_cast<decltype(tell) *>(told))(need); }, &tell);
  };
  return progress::Waiter([&notifications] { return notifications.await_ready(); }, needs);
}

auto end_of_exposure(const Win &win) {
  if (!win.exposure) win.require_unbroken();
  if (!win.exposure) fail(MPI_ERR_RMA_SYNC, "win has not been posted: call MPI_Win_post first");
  return end_of(*win.exposure, WEFT_DEED_COMPLETE);
}

// Completes the epoch's accesses, and then runs `tell`. It does so even if an access has failed,
// since other ranks wait to be told.
template <class Tell> void flush_and(Win &win, Tell tell, bool locally = false) {
  const weft_result flushed = win.flush(WEFT_ALL_RANKS, locally);
  const std::string cause = flushed == WEFT_OK ? "" : weft_last_error();
  tell();
  win.require_unbroken();
  if (flushed != WEFT_OK) fail(MPI_ERR_RMA_RANGE, "{}", cause);
}

} // namespace

void Win::wait_for_posts() const {
  if (awaited_posts) end_of(*awaited_posts, WEFT_DEED_POST).wait();
}

void Win::wait_for_notifications() const {
  if (exposure) end_of_exposure(*this).wait();
  wait_for_posts();
}

void win_fence(int assertions, Win &win) {
  require_known_assertions(assertions);
  // The accesses of the epoch must have freed their buffers, also if the call fails.
  if (win.is_broken()) require_success(win, win.flush(WEFT_ALL_RANKS));
  if (win.epoch.kind != Epoch::Kind::fence) win.require_no_epoch();
  win.require_unposted();
  win.epoch = {(assertions & MPI_MODE_NOSUCCEED) != 0 ? Epoch::Kind::none : Epoch::Kind::fence};
  progress::poll_if_due();
  if (!win.fence_by_component()) flush_and(win, [&win] { win.barrier(); });
  win.raise_device_failure();
}

void win_post(Group &group, int assertions, Win &win) {
  require_known_assertions(assertions);
  win.require_unposted();
  win.origins.become(group, win);
  const std::span<const int> origins = win.origins.ranks;
  Batch &exposure = win.exposure.emplace(2 * origins.size());
  if ((assertions & MPI_MODE_NOCHECK) == 0) notify(exposure, win.posts(), origins);
  hear_from(exposure, win.completions(), origins);
}

// The first access waits for the posts, so a program may start before it posts.
void win_start(Group &group, int assertions, Win &win) {
  require_known_assertions(assertions);
  win.require_no_epoch();
  win.targets.become(group, win);
  Batch &posts = win.awaited_posts.emplace(win.targets.ranks.size());
  if ((assertions & MPI_MODE_NOCHECK) == 0) hear_from(posts, win.posts(), win.targets.ranks);
  win.epoch = {Epoch::Kind::start};
}

void win_complete(Win &win) {
  if (win.epoch.kind != Epoch::Kind::start) win.require_unbroken();
  if (win.epoch.kind != Epoch::Kind::start)
    fail(MPI_ERR_RMA_SYNC, "win has no epoch to complete: call MPI_Win_start first");
  win.wait_for_posts();
  win.epoch = {};
  for (const int rank : win.targets.ranks) win.members()[rank].claim = Win::Claim::none;
  const auto tell_targets = [&win] {
    Batch completions(win.targets.ranks.size());
    notify(completions, win.completions(), win.targets.ranks);
    end_of(completions, WEFT_DEED_TAKE_PART).wait();
  };
  // A message cannot overtake earlier stores, so it need not wait until they have taken effect.
  flush_and(win, tell_targets, win.accesses_are_immediate());
  win.raise_device_failure();
}

void win_wait(Win &win) {
  end_of_exposure(win).wait();
  win.exposure.reset();
  win.require_unbroken();
  win.raise_device_failure();
}

bool win_test(Win &win) {
  const bool ended = end_of_exposure(win).test();
  if (ended) win.exposure.reset();
  win.require_unbroken();
  win.raise_device_failure();
  return ended;
}

} // namespace weft::mpi
