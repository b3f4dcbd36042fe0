#include "framework/status/snapshot.hpp"

#include "framework/progress/engine.hpp"
#include "framework/progress/progress.hpp"
#include "framework/status/survey.hpp"

#include <weft/peers.h>

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace weft::status {
namespace {

Communicator communicator_of(const weft_context &context) { return {context.id, context.name}; }

Need describe(weft_need need) {
  const weft_transfer *transfer = need.transfer;
  if (transfer == nullptr) return {.kind = Need::Kind::other, .peer = need.peer};
  const bool sends = transfer->kind == WEFT_SEND || transfer->kind == WEFT_SEND_SYNCHRONOUS;
  return {.kind = sends ? Need::Kind::send : Need::Kind::receive,
          .peer =
              transfer->rank == WEFT_ANY_SOURCE ? anyone : transfer->context->peers[transfer->rank],
          .tag = transfer->tag,
          .communicator = communicator_of(*transfer->context)};
}

Wait describe(const progress::Wait &stalled) {
  weft_waiter &waiter = stalled.waiter();
  Wait wait{.call = stalled.call(),
            .number = stalled.number(),
            .duration_ns = weft_now() - stalled.since_ns(),
            .explained = waiter.needs != nullptr,
            .one_suffices = waiter.one_suffices};
  const auto add = [](void *context, weft_need need) {
    auto &described = *static_cast<Wait *>(context);
    if (need.transfer == nullptr && need.peer < 0)
      described.explained = false;
    else
      described.needs.add(describe(need));
  };
  if (wait.explained) waiter.needs(&waiter, add, &wait);
  return wait;
}

// Where only one thread may call, the others cannot end its wait.
bool every_thread_waits(std::size_t waiting) {
  if (waiting == 0 || !progress::engine_is_shared()) return waiting != 0;
  struct stat tasks {}; // Its links are ".", ".." and one for each thread.
  constexpr std::size_t not_the_programs = 3;
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == waiting + not_the_programs;
}

void add_queues(Snapshot &snapshot) {
  const auto inflow = [&](const weft_inflow &flow) {
    snapshot.posted += flow.posted;
    snapshot.unexpected += flow.unexpected;
    snapshot.unexpected_bytes += flow.unexpected_bytes;
    if (flow.unexpected != 0)
      snapshot.inflows.add({flow.peer, communicator_of(*flow.context), flow.unexpected,
                            flow.unexpected_bytes, flow.first_unexpected_tag});
  };
  const auto outflow = [&](const weft_outflow &flow) {
    snapshot.queued += flow.queued;
    snapshot.outflows.add({flow.peer, communicator_of(*flow.context), flow.queued, flow.throttled});
  };
  const auto traffic = [&](const weft_traffic &totals) {
    snapshot.records_sent += totals.records_sent;
    snapshot.records_received += totals.records_received;
  };
  Survey{inflow, outflow, traffic}.run();
}

} // namespace

Snapshot take_snapshot() {
  constexpr std::int64_t just_now_ns = 200'000'000;
  const progress::History &history = progress::history();
  Snapshot snapshot{.job = weft_peer_job(weft_self()),
                    .host = weft_peer_hostname(weft_self()),
                    .program = program_invocation_short_name,
                    .rank = weft_self(),
                    .size = weft_peer_count(),
                    .pid = getpid(),
                    .busy_polls = history.busy_polls};
  for (const progress::Wait *wait : progress::Wait::stalled()) snapshot.waits.add(describe(*wait));
  snapshot.every_thread_waits = every_thread_waits(snapshot.waits.total());
  if (weft_now() - history.test_time_ns < just_now_ns) snapshot.testing_call = history.test_call;
  add_queues(snapshot);
  return snapshot;
}

} // namespace weft::status
