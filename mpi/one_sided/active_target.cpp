// Epochs in which the target takes part. Each ends with a flush, and then tells the targets.
#include "framework/progress/waiter.hpp"
#include "mpi/one_sided/api.hpp"

namespace weft::mpi {
namespace {

using Epoch = Win::Epoch;

Task notify(Team team, std::vector<int> ranks) {
  Batch notifications(ranks.size());
  for (const int rank : ranks) notifications.add(team.send({}, rank));
  co_await notifications;
}

Task hear_from(Team team, std::vector<int> ranks) {
  Batch notifications(ranks.size());
  for (const int rank : ranks) notifications.add(team.receive({}, rank));
  co_await notifications;
}

Task expose(Win &win, std::vector<int> origins, bool announces) {
  if (announces) co_await notify(win.posts(), origins);
  co_await hear_from(win.completions(), origins);
}

// A waiter for notifications. `deed` says what their senders have yet to do, for hang reports.
auto arrival_of(const Task &notifications, weft_deed deed) {
  const auto needs = [&notifications, deed](weft_need_visitor visit, void *context) {
    auto tell = [=](weft_need need) { visit(context, {need.transfer, need.peer, deed}); };
    notifications.list_needs(
        [](void *told, weft_need need) { (*static_cast<decltype(tell) *>(told))(need); }, &tell);
  };
  return progress::Waiter([&notifications] { return notifications.done(); }, needs);
}

auto end_of_exposure(const Win &win) {
  if (!win.exposure) win.require_unbroken();
  if (!win.exposure) fail(MPI_ERR_RMA_SYNC, "win has not been posted: call MPI_Win_post first");
  return arrival_of(*win.exposure, WEFT_DEED_COMPLETE);
}

// Completes the epoch's accesses, and then runs `tell`. It does so even if an access has failed,
// since other ranks wait to be told.
template <class Tell> void flush_and(Win &win, Tell tell) {
  const weft_result flushed = win.flush(WEFT_ALL_RANKS);
  const std::string cause = flushed == WEFT_OK ? "" : weft_last_error();
  tell();
  win.require_unbroken();
  if (flushed != WEFT_OK) fail(MPI_ERR_RMA_RANGE, "{}", cause);
}

} // namespace

void Win::Epoch::wait_for_posts() const { arrival_of(*posts, WEFT_DEED_POST).wait(); }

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
  win.exposure =
      expose(win, group.ranks_in(win.comm().group(), "win"), (assertions & MPI_MODE_NOCHECK) == 0);
}

// The first access waits for the posts, so a program may start before it posts.
void win_start(Group &group, int assertions, Win &win) {
  require_known_assertions(assertions);
  win.require_no_epoch();
  const std::vector<int> targets = group.ranks_in(win.comm().group(), "win");
  win.epoch = {.kind = Epoch::Kind::start, .targets = targets};
  win.epoch.posts =
      hear_from(win.posts(), (assertions & MPI_MODE_NOCHECK) == 0 ? targets : std::vector<int>());
}

void win_complete(Win &win) {
  if (win.epoch.kind != Epoch::Kind::start) win.require_unbroken();
  if (win.epoch.kind != Epoch::Kind::start)
    fail(MPI_ERR_RMA_SYNC, "win has no epoch to complete: call MPI_Win_start first");
  const Epoch ending = std::exchange(win.epoch, {});
  for (const int rank : ending.targets) win.members()[rank].claim = Win::Claim::none;
  ending.wait_for_posts();
  flush_and(win, [&] { wait_for(notify(win.completions(), ending.targets)); });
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
