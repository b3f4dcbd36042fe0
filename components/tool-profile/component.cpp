// tool-profile: says why a job is slow. Each rank records its own calls, and rank 0 gathers the
// records, judges them and writes the report.
//
//   recording   recorder (time), ledger (messages and bytes), tracer, surroundings -> snapshot
//   gathering   messenger, clock_alignment, gathering, termination
//   reporting   blame and profile (the facts), verdict, profile_json, trace_file, page -> report
#include "clock_alignment.hpp"
#include "gathering.hpp"
#include "recorder.hpp"
#include "surroundings.hpp"
#include "termination.hpp"
#include "trace_file.hpp"

#include <weft/component.h>
#include <weft/params.hpp>

#include <algorithm>
#include <cstdlib>

namespace weft::profile {
namespace {

const Param<std::string> directory{"directory", "weft-profile",
                                   "The folder to which rank 0 writes the report."};
const Param<bool> trace{
    "trace", false, "Also write trace.json, with an event for each call.", {.unanimous = true}};
const Param<Bytes> trace_limit{
    "trace_limit",
    128_MiB,
    "The largest size of trace.json. Each rank's first calls fill an equal share of it.",
    {.minimum = 64_KiB, .unanimous = true}};
const Param<bool> start_paused{"start_paused", false,
                               "Record nothing until the program calls MPI_Pcontrol(1)."};
const Param<Duration> checkpoint_interval{
    "checkpoint_interval", std::chrono::minutes(1),
    "How often the report is written while the job runs, in case it is killed. The intervals begin "
    "at a second, and double up to this. Zero for never."};

// The members come in the order in which they need each other.
struct Profiler {
  Recorder recorder{*trace ? trace_records_per_rank(*trace_limit, weft_peer_count()) : 0,
                    *start_paused};
  Surroundings surroundings;
  Messenger messenger;
  ClockAlignment clocks{messenger};
  Termination termination{[this](bool is_urgent, std::function<void()> on_saved) {
    gathering ? gathering->save(is_urgent, std::move(on_saved)) : on_saved();
  }};
  std::unique_ptr<Gathering> gathering;

  Snapshot take_snapshot() {
    Snapshot snapshot = recorder.take_snapshot();
    surroundings.add_to(snapshot);
    return snapshot;
  }
};
Profiler *profiler = nullptr;

weft_result open() try {
  if (weft_self() == 0) Folder(*directory).require_writable();
  profiler = new Profiler;
  return WEFT_OK;
} catch (const std::runtime_error &error) {
  return weft_because(WEFT_FAILED, "%s", error.what());
}

void close() { delete std::exchange(profiler, nullptr); }

// Chooses the report's folder, so that no report replaces another of the same run. A spawned job
// inherits the parameters, and with sessions a job can leave MPI and start it again, so each of
// those gets a subfolder.
Folder folder_of(const weft_job &job) {
  static int starts = 0;
  std::filesystem::path path = *directory;
  const char *parent = job.parent != nullptr ? job.parent : std::getenv(WEFT_PARENT_VARIABLE);
  if (parent != nullptr && *parent != '\0') {
    std::string name = std::string("job-") + job.name;
    std::ranges::replace(name, '/', '-');
    path /= name;
  }
  return Folder(++starts == 1 ? path : path / ("start-" + std::to_string(starts)));
}

void start(const weft_job &job) {
  const std::int64_t origin_ns = profiler->clocks.agree_on_origin();
  profiler->surroundings.begin();
  profiler->recorder.begin(origin_ns);
  const auto take_snapshot = [] { return profiler->take_snapshot(); };
  Messenger &messenger = profiler->messenger;
  if (weft_self() == 0)
    profiler->gathering = std::make_unique<Collector>(
        messenger, take_snapshot, folder_of(job), *trace ? *trace_limit : 0, *checkpoint_interval);
  else
    profiler->gathering = std::make_unique<Contributor>(messenger, take_snapshot);
}

void finish() {
  Termination::note_thread();
  Termination::stop_if_signalled();
  Snapshot last = profiler->take_snapshot();
  last.totals.is_final = true;
  if (*trace) last.totals.drift_ns = profiler->clocks.measure_drift();
  profiler->gathering->finish(std::move(last));
}

// No exception may reach Weft.
template <class Work> void guarded(Work work) try { work(); } catch (const std::bad_alloc &) {
  weft_fatal("rank %d is out of memory for --profile", weft_self());
}

const weft_tool tool{
    .struct_size = sizeof(weft_tool),
    .enter =
        [](const weft_call *call) {
          Termination::note_thread();
          Termination::stop_if_signalled();
          guarded([=] { profiler->recorder.enter(*call); });
        },
    .collective =
        [](const weft_call *call, const weft_collective *collective) {
          guarded([=] { profiler->recorder.collective(*call, *collective); });
        },
    .leave =
        [](const weft_call *call) {
          guarded([=] { profiler->recorder.leave(*call); });
          Termination::stop_if_signalled();
        },
    .finish = [] { guarded(finish); },
    .start = [](const weft_job *job) { guarded([=] { start(*job); }); },
    .waiting =
        [](weft_waiter *waiter, bool was_idle) {
          Termination::note_thread();
          profiler->recorder.waiting(*waiter, was_idle);
        },
    .algorithm =
        [](const weft_coll_call *call, const char *component, const char *name) {
          guarded([=] { profiler->surroundings.count_algorithm(call->kind, component, name); });
        },
    .control =
        [](int level) {
          if (level == 0 || level == 1) profiler->recorder.set_paused(level == 0);
        },
    .abort = Termination::announce,
    .accepts_shared_requests = true,
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "tool",
    .name = "profile",
    .version = PACKAGE_VERSION,
    .summary = "Says why a job is slow, and writes a report",
    .priority = 40,
    .interface = &tool,
    .declare = declare_all,
    .open = open,
    .close = close,
};

} // namespace
} // namespace weft::profile

const weft_component *weft_component_v1() { return &weft::profile::component; }
