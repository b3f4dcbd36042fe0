#include "framework/status/snapshot.hpp"

#include "framework/endpoint/table.hpp"
#include "framework/job/tools.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "framework/status/describe.hpp"
#include "framework/status/survey.hpp"
#include "framework/status/test_loop.hpp"

#include <weft/peers.h>

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace weft::status {
namespace {

WaitInfo wait_of(const progress::Wait &stalled) {
  WaitInfo wait = describe(stalled.waiter(), stalled.call());
  wait.place = weft_place_of(stalled.caller());
  wait.number = stalled.number();
  wait.duration_ns = weft_now() - stalled.since_ns();
  return wait;
}

// Keeps the first remark that a tool makes.
void add_remark(Snapshot &snapshot, weft_waiter &waiter) {
  const auto visit = [](void *context, weft_need need) {
    auto &remarks = static_cast<Snapshot *>(context)->remarks;
    for (const weft_tool &tool : job::tools::in_use) {
      if (tool.remark == nullptr || need.transfer == nullptr || remarks.total() != 0) continue;
      if (const auto [text, caller] = tool.remark(need.transfer); text != nullptr)
        remarks.add({text, weft_place_of(caller)});
    }
  };
  if (waiter.needs != nullptr) waiter.needs(&waiter, visit, &snapshot);
}

// Whether no thread of the program is left to end these waits. While only one thread may call MPI,
// the others do not count.
bool every_thread_waits(std::size_t waiting) {
  if (waiting == 0 || !progress::threads_may_overlap()) return waiting != 0;
  struct stat tasks {}; // Its links are ".", ".." and one for each thread.
  constexpr std::size_t not_the_programs = 3;
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == waiting + not_the_programs;
}

weft_peer as_shown(weft_peer peer) { return weft_peer_is_guest(peer) ? of_another_job : peer; }

void add_queues(Snapshot &snapshot) {
  const auto inflow = [&](const weft_inflow &flow) {
    const ContextInfo context = describe(*flow.context);
    if (context.purpose == Purpose::messages) {
      snapshot.posted += flow.posted;
      snapshot.unexpected += flow.unexpected;
      snapshot.unexpected_bytes += flow.unexpected_bytes;
    }
    if (context.purpose == Purpose::collective)
      snapshot.collective_bytes += flow.unexpected_bytes;
    else if (flow.unexpected != 0 && context.purpose != Purpose::partitions)
      snapshot.inflows.add({as_shown(flow.peer), flow.first_unexpected_tag, context,
                            flow.unexpected, flow.unexpected_bytes});
  };
  const auto outflow = [&](const weft_outflow &flow) {
    const ContextInfo context = describe(*flow.context);
    if (context.purpose == Purpose::messages) snapshot.queued += flow.queued;
    snapshot.outflows.add({as_shown(flow.peer), flow.throttled, context, flow.queued});
  };
  const auto traffic = [&](const weft_traffic &totals) {
    if (weft_peer_is_guest(totals.peer)) return;
    snapshot.records_sent += totals.records_sent;
    snapshot.records_received += totals.records_received;
  };
  Survey{inflow, outflow, traffic}.run();
  const endpoint::Counts counts = endpoint::counts();
  snapshot.records_sent += counts.messages_sent;
  snapshot.records_received += counts.messages_received;
}

} // namespace

Snapshot take_snapshot() {
  Snapshot snapshot{.job = weft_peer_job(weft_self()),
                    .program = program_invocation_short_name,
                    .rank = weft_self(),
                    .size = weft_peer_count(),
                    .pid = getpid(),
                    .busy_polls = progress::history().busy_polls};
  for (const progress::Wait *wait : progress::Wait::stalled()) {
    snapshot.waits.add(wait_of(*wait));
    add_remark(snapshot, wait->waiter());
  }
  if (const std::optional<WaitInfo> test = test_in_vain())
    snapshot.waits.total() == 0 && counts_as_wait(*test) ? snapshot.waits.add(*test)
                                                         : snapshot.tests.add(*test);
  snapshot.every_thread_waits = every_thread_waits(snapshot.waits.total());
  add_queues(snapshot);
  return snapshot;
}

} // namespace weft::status
