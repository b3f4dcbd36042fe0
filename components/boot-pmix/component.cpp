// Joins a job through libpmix, as served by PRRTE and `srun --mpi=pmix`.
#include "launch/output_drain.hpp"
#include "services.hpp"

#include <weft/boot.h>
#include <weft/component.h>
#include <weft/progress.hpp>
#include <weft/report.h>

#include <pmix.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

WEFT_LOAD_ONLY_IF("env:PMIX_NAMESPACE");

namespace {

using namespace weft::pmix;

// What lasts from open to close. libpmix's own thread touches only the last two members.
struct Membership {
  weft_job job{};
  std::vector<std::int32_t> host_of_rank;
  bool has_unfenced_values = false;
  std::string latest_value;
  pmix_info_t fence_option{}; // libpmix may read it until the fence ends.
  weft_task *fence_done = nullptr;
  weft_watch *watch = nullptr;
  weft::Descriptor fence_ended{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<pmix_status_t> fence_status = PMIX_SUCCESS;
};
Membership *membership = nullptr;
int times_opened = 0;

// The connection lasts as long as the process, since Slurm's server has nothing for a second one.
pmix_proc_t own_name;
pid_t connection_owner = 0; // A forked child must not speak for its parent.
std::atomic<bool> in_job = false;
bool exiting = false;

struct ReleaseValue {
  void operator()(pmix_value_t *value) const { PMIX_VALUE_RELEASE(value); }
};
using Value = std::unique_ptr<pmix_value_t, ReleaseValue>;

// An optional value is sought only in what the server has handed over unasked.
pmix_status_t look_up(pmix_rank_t rank, const char *key, bool optional, Value &value) {
  pmix_proc_t process = own_name;
  process.rank = rank;
  pmix_info_t option{};
  PMIx_Info_load(&option, PMIX_OPTIONAL, &optional, PMIX_BOOL);
  pmix_value_t *found = nullptr;
  const pmix_status_t status = PMIx_Get(&process, key, &option, 1, &found);
  value.reset(found);
  return status;
}

// -1 if the server has not said.
std::int32_t number(pmix_rank_t rank, const char *key) {
  Value value;
  if (look_up(rank, key, true, value) != PMIX_SUCCESS || value->type != PMIX_UINT32) return -1;
  return static_cast<std::int32_t>(value->data.uint32);
}

std::vector<std::int32_t> number_hosts(int job_size) {
  std::map<std::int32_t, std::int32_t> numbers;
  std::vector<std::int32_t> host_of_rank;
  for (int rank = 0; rank < job_size; ++rank) {
    const std::int32_t node = number(rank, PMIX_NODEID);
    if (node < 0) return {};
    const auto unused = static_cast<std::int32_t>(numbers.size());
    host_of_rank.push_back(numbers.try_emplace(node, unused).first->second);
  }
  return host_of_rank;
}

// Weft's mpiexec knows better than a launch engine that it has handed the job to.
std::int32_t app_number() {
  const char *from_mpiexec = std::getenv("WEFT_APP_NUMBER");
  if (from_mpiexec == nullptr) return number(own_name.rank, PMIX_APPNUM);
  return static_cast<std::int32_t>(std::strtol(from_mpiexec, nullptr, 10));
}

// libpmix starts a thread, which must not take the program's signals.
pmix_status_t initialise(pmix_proc_t &self) {
  sigset_t all;
  sigset_t original;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &original);
  const pmix_status_t status = PMIx_Init(&self, nullptr, 0);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  return status;
}

void exit_when_server_is_lost() {
  pmix_status_t event = PMIX_ERR_LOST_CONNECTION;
  const auto handler = [](std::size_t, pmix_status_t, const pmix_proc_t *, pmix_info_t *,
                          std::size_t, pmix_info_t *, std::size_t,
                          pmix_event_notification_cbfunc_fn_t done, void *context) {
    if (!in_job) return done(PMIX_SUCCESS, nullptr, 0, nullptr, nullptr, context);
    std::fputs("weft: the launcher has closed its connection\n", stderr);
    _exit(1);
  };
  PMIx_Register_event_handler(&event, 1, nullptr, 0, handler, nullptr, nullptr);
}

void finish_fence(void * /*context*/, std::uint32_t /*events*/) {
  eventfd_t count = 0;
  if (eventfd_read(membership->fence_ended.get(), &count) != 0) return;
  if (result_of(membership->fence_status, "the launcher's barrier") != WEFT_OK)
    weft_fatal("%s; another rank may have died", weft_last_error());
  weft_defer(membership->fence_done);
}

// Disconnects from the server. As a destructor it runs after the program's exit handlers, which may
// start sessions. If the job is still open, another library's destructor may yet close it, and
// leave() then disconnects.
[[gnu::destructor]] void hang_up_at_exit() {
  exiting = true;
  if (!in_job && getpid() == connection_owner) PMIx_Finalize(nullptr, 0);
}

weft_result connect_to_server() {
  if (result_of(initialise(own_name), "PMIx_Init") != WEFT_OK) return WEFT_FAILED;
  connection_owner = getpid();
  exit_when_server_is_lost();
  return WEFT_OK;
}

weft_result query() {
  if (std::getenv("PMIX_NAMESPACE") != nullptr) return WEFT_OK;
  return weft_because(WEFT_DECLINED, "PMIX_NAMESPACE is not set");
}

weft_result join() {
  auto joining = std::make_unique<Membership>();
  if (!joining->fence_ended) return weft_because(WEFT_FAILED, "cannot create an eventfd: %m");
  if (connection_owner == 0 && connect_to_server() != WEFT_OK) return WEFT_FAILED;
  membership = joining.release();
  ++times_opened;

  const int size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
  if (size < 1) return weft_because(WEFT_FAILED, "the PMIx server does not give the job's size");
  const std::vector<std::int32_t> &hosts = membership->host_of_rank = number_hosts(size);
  membership->job = {.struct_size = sizeof(weft_job),
                     .name = own_name.nspace,
                     .rank = static_cast<std::int32_t>(own_name.rank),
                     .size = size,
                     .app_number = app_number(),
                     .universe_size = number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE),
                     .host_of_rank = hosts.empty() ? nullptr : hosts.data(),
                     .supervised = false,
                     .launcher_pid = 0};
  membership->watch = weft_watch_add(membership->fence_ended.get(), EPOLLIN, finish_fence, nullptr);
  in_job = true;
  return WEFT_OK;
}

void leave() {
  weft_watch_remove(membership->watch);
  in_job = false;
  if (exiting) PMIx_Finalize(nullptr, 0);
  delete std::exchange(membership, nullptr);
}

// Each opening has keys of its own, since the server remembers what was put before a close.
std::string store_key(const char *key) { return "weft" + std::to_string(times_opened) + '.' + key; }

weft_result put(const char *key, const void *bytes, std::size_t size) {
  // One more byte, since libpmix loses empty values.
  std::string copy = std::string(static_cast<const char *>(bytes), size) + '.';
  pmix_value_t value{.type = PMIX_BYTE_OBJECT, .data = {.bo = {copy.data(), copy.size()}}};
  membership->has_unfenced_values = true;
  return result_of(PMIx_Put(PMIX_GLOBAL, store_key(key).c_str(), &value), "PMIx_Put");
}

weft_result fence(weft_task *done) {
  // Has the fence collect all values, so that a later get does not depend on their owner.
  // All ranks must ask alike, also those that have put nothing.
  const bool collect = true;
  if (std::exchange(membership->has_unfenced_values, false) &&
      result_of(PMIx_Commit(), "PMIx_Commit") != WEFT_OK)
    return WEFT_FAILED;
  PMIx_Info_load(&membership->fence_option, PMIX_COLLECT_DATA, &collect, PMIX_BOOL);
  membership->fence_done = done;
  const auto on_end = [](pmix_status_t status, void * /*context*/) {
    membership->fence_status = status;
    eventfd_write(membership->fence_ended.get(), 1);
  };
  const pmix_status_t status =
      PMIx_Fence_nb(nullptr, 0, &membership->fence_option, 1, on_end, nullptr);
  if (status != PMIX_OPERATION_SUCCEEDED) return result_of(status, "PMIx_Fence");
  weft_defer(done);
  return WEFT_OK;
}

weft_result get(std::int32_t rank, const char *key, const void **bytes, std::size_t *size) {
  Value value;
  const pmix_status_t status = look_up(rank, store_key(key).c_str(), false, value);
  if (status != PMIX_SUCCESS || value->type != PMIX_BYTE_OBJECT || value->data.bo.size == 0)
    return weft_because(WEFT_FAILED, "the launcher has no value named %s from rank %d (%s)", key,
                        rank, PMIx_Error_string(status));
  membership->latest_value.assign(value->data.bo.bytes, value->data.bo.size - 1);
  *bytes = membership->latest_value.data();
  *size = membership->latest_value.size();
  return WEFT_OK;
}

void abort_job(int status, const char *line) {
  std::fprintf(stderr, "%s\n", line);
  if (getpid() != connection_owner) return;
  weft::pmi::let_launcher_read_output();
  // PRRTE can lose count of a rank that exits while it is being killed, and then never ends.
  constexpr std::chrono::seconds wait_to_be_killed{3};
  if (PMIx_Abort(status, nullptr, nullptr, 0) == PMIX_SUCCESS)
    std::this_thread::sleep_for(wait_to_be_killed);
}

const weft_boot boot{.struct_size = sizeof(weft_boot),
                     .job = []() -> const weft_job * { return &membership->job; },
                     .put = put,
                     .fence = fence,
                     .get = get,
                     .tell = nullptr,
                     .abort = abort_job,
                     .spawn = spawn,
                     .publish = publish,
                     .unpublish = unpublish,
                     .look_up = look_up_name};

} // namespace

const weft_component *weft_component_v1() {
  static const weft_component component{.struct_size = sizeof(weft_component),
                                        .kind = "boot",
                                        .name = "pmix",
                                        .version = PACKAGE_VERSION,
                                        .summary = "PMIx: PRRTE, srun --mpi=pmix",
                                        .priority = 40,
                                        .interface = &boot,
                                        .declare = nullptr,
                                        .query = query,
                                        .open = join,
                                        .close = leave};
  return &component;
}
