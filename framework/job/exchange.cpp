#include "framework/job/exchange.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/base/params/text.hpp"
#include "framework/base/report/report.hpp"
#include "framework/job/launcher_process.hpp"
#include "framework/job/process/process.hpp"
#include "framework/progress/progress.hpp"
#include "launch/rank_report.hpp"

#include <stdexcept>

namespace weft::job::exchange {
namespace {

weft_boot boot;
weft_job this_job;
bool announced = false;

void require(weft_result result) {
  if (result != WEFT_OK && result != WEFT_PENDING) throw std::runtime_error(weft_last_error());
}

// The loader cannot check these, since only an open component says whether it has a seed.
void require_fenceless_functions(const loader::Component &component) {
  params::Texts missing;
  if (boot.announce == nullptr) missing.emplace_back("announce");
  if (boot.stage_of == nullptr) missing.emplace_back("stage_of");
  if (boot.fence_was_whole == nullptr) missing.emplace_back("fence_was_whole");
  if (!missing.empty())
    throw std::runtime_error(
        component.path + ": its weft_job has a seed, but its weft_boot lacks " +
        params::join(missing, ", ") + "; set what is missing, or leave the seed NULL");
}

struct Fence : weft_task, weft_waiter {
  bool passed = false;

  Fence() : weft_task{}, weft_waiter{} {
    run = [](weft_task *task) { static_cast<Fence *>(task)->passed = true; };
    done = [](weft_waiter *waiter) { return static_cast<Fence *>(waiter)->passed; };
    needs = [](weft_waiter *, weft_need_visitor, void *) {};
  }
};

} // namespace

void open() {
  prepare_process();
  const loader::Component &component = loader::open_best("boot");
  boot = component.interface<weft_boot>();
  this_job = params::extended(*boot.job());
  if (can_skip_fences()) require_fenceless_functions(component);
  if (this_job.launcher_pid == 0 && this_job.size > 1) this_job.launcher_pid = find_launcher();
  launch::rank_report::open(this_job);
  report::use_launcher(&boot);
}

void close() {
  announced = false;
  report::use_launcher(nullptr);
  launch::rank_report::close();
  loader::close_all("boot");
}

const weft_job &job() { return this_job; }

const weft_boot &launcher() { return boot; }

void put(const char *key, std::string_view value) {
  require(boot.put(key, value.data(), value.size()));
}

std::string get(std::int32_t rank, const char *key) {
  const void *value = nullptr;
  std::size_t size = 0;
  require(boot.get(rank, key, &value, &size));
  return {static_cast<const char *>(value), size};
}

bool fence() {
  Fence fence;
  require(boot.fence(&fence));
  progress::wait_long(fence);
  return !can_skip_fences() || boot.fence_was_whole();
}

bool can_skip_fences() { return this_job.seed != nullptr; }

void announce(bool may_exit) {
  require(boot.announce(may_exit));
  announced = true;
}

bool has_announced() { return announced; }

weft_stage stage_of(std::int32_t rank) {
  weft_stage stage = WEFT_STAGE_UNKNOWN;
  require(boot.stage_of(rank, &stage));
  return stage;
}

} // namespace weft::job::exchange
