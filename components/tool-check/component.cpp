// tool-check: finds mistakes in a program's use of MPI. Each rank watches its own calls, and rank 0
// compares the ranks and reports.
#include "job_checker.hpp"
#include "rank_checker.hpp"

#include <weft/component.h>
#include <weft/failures.h>
#include <weft/params.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bitset>
#include <cstdlib>
#include <thread>

namespace weft::check {
namespace {

const Param<List> skip{"skip", "",
                       "The checks to leave out, by the names that their findings have."};
const Param<std::string> json_file{"json", "",
                                   "A file to which rank 0 also writes the findings, as JSON."};
const Param<Duration> polling_limit{
    "polling_limit", std::chrono::seconds(5),
    "How long a rank may do nothing but test in vain before it counts as blocked."};

std::bitset<checks.size()> skipped;

struct Checker {
  std::optional<JobChecker> job;
  EventLog log{[this](weft_peer rank, const Event &event) { job->take(rank, event); }};
  RankChecker rank{log};
};
Checker *checker = nullptr;

void choose_checks() {
  std::vector<std::string_view> names;
  for (const CheckInfo &check : checks) names.push_back(check.name);
  for (const std::string &name : *skip) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      throw std::runtime_error(fmt::format("tool_check_skip names {}, but the checks are {}", name,
                                           fmt::join(names, ", ")));
    skipped.set(found - names.begin());
  }
}

weft_result open() try {
  if (weft_tolerates_failures())
    throw std::runtime_error(
        "--check cannot follow a job that loses ranks; use --check or --with-ft, but not both");
  choose_checks();
  checker = new Checker;
  if (weft_self() == 0) checker->job.emplace(*json_file);
  if (is_enabled(Check::polling_deadlock)) weft_count_polling_as_waiting((*polling_limit).count());
  return WEFT_OK;
} catch (const std::runtime_error &error) {
  return weft_because(WEFT_FAILED, "%s", error.what());
}

// Turns an exit status of 0 into 1. That waits until the process exits, since the program may still
// have work to do. glibc lets a handler call exit(), and runs the other handlers.
void fail_at_exit() {
  static const pid_t own = getpid();
  on_exit(
      [](int status, void *) {
        if (status == 0 && getpid() == own) std::exit(1);
      },
      nullptr);
}

void close() {
  if (checker->job && checker->job->conclude() != 0) fail_at_exit();
  delete std::exchange(checker, nullptr);
}

// The thread whose call has begun last.
std::atomic<pthread_t> latest_thread{};

// Delays an abort until all ranks have sent their last events and rank 0 has reported, since those
// may hold the mistake that now ends the job.
void delay_abort(bool may_wait) {
  if (!may_wait) return;
  const auto pause = [](void *) { std::this_thread::sleep_for(std::chrono::milliseconds(500)); };
  const bool holds_lock = weft_is_in_call() && latest_thread == pthread_self();
  holds_lock ? weft_outside(pause, nullptr) : pause(nullptr);
}

// No exception may reach Weft.
template <class Work> void guarded(Work work) try { work(); } catch (const std::bad_alloc &) {
  weft_fatal("rank %d is out of memory for --check", weft_self());
}

const weft_tool tool{
    .struct_size = sizeof(weft_tool),
    .enter =
        [](const weft_call *call) {
          latest_thread.store(pthread_self(), std::memory_order_relaxed);
          guarded([=] { checker->rank.enter(*call); });
        },
    .collective =
        [](const weft_call *call, const weft_collective *collective) {
          guarded([=] { checker->rank.collective(*call, *collective); });
        },
    .leave = [](const weft_call *call) { guarded([=] { checker->rank.leave(*call); }); },
    .finish = [] { guarded([] { checker->rank.finish(); }); },
    .abort = delay_abort,
    .ignores_vain_tests = true,
    .remark = [](const weft_transfer *awaited) { return checker->rank.remark(*awaited); },
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "tool",
    .name = "check",
    .version = PACKAGE_VERSION,
    .summary = "Finds mistakes in a program's use of MPI",
    .priority = 50,
    .interface = &tool,
    .declare = declare_all,
    .open = open,
    .close = close,
};

} // namespace

bool is_enabled(Check check) { return !skipped[static_cast<std::size_t>(check)]; }

} // namespace weft::check

const weft_component *weft_component_v1() { return &weft::check::component; }
