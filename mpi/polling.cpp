#include "mpi/polling.hpp"

#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "mpi/communicators/comm.hpp"

#include <weft/peers.h>
#include <weft/pml.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace weft::mpi {
namespace {

// Any member may be the one that will change the window, so this is like a probe for any source.
struct WaitForAnyMember : weft_waiter {
  explicit WaitForAnyMember(const Comm &comm)
      : weft_waiter{.needs = visit_probe}, probe{.context = comm.context(),
                                                 .rank = WEFT_ANY_SOURCE,
                                                 .kind = WEFT_PROBE} {}

  static void visit_probe(weft_waiter *waiter, weft_need_visitor visit, void *context) {
    visit(context, {&static_cast<WaitForAnyMember *>(waiter)->probe});
  }

  weft_transfer probe;
};

} // namespace

void Polling::make_progress(const Comm &comm) {
  constexpr int longest_period = 256;
  constexpr std::int64_t longest_gap_ns = 1'000'000;
  const int calls = period_;
  calls_left_ = calls; // A task may call into the window.
  progress::poll();
  progress::run_deferred();

  WaitForAnyMember waiter(comm);
  if (std::exchange(has_worked_, false) || comm.size() == 1) waiter.needs = nullptr;
  const bool flow_control_has_work = progress::report_polling(waiter);

  // A fast loop cannot afford progress in each call, and a slow one cannot wait for many.
  const std::int64_t now_ns = weft_now();
  const bool is_slow = now_ns - std::exchange(last_progress_ns_, now_ns) > longest_gap_ns;
  period_ = flow_control_has_work || is_slow ? 1 : std::min(2 * period_, longest_period);
  calls_left_ = period_;

  if ((calls_since_yield_ += calls) < longest_period) return;
  calls_since_yield_ = 0;
  if (!weft_host_is_crowded()) return;
  const progress::Unlocked unlocked;
  std::this_thread::yield();
}

} // namespace weft::mpi
