// A job of one rank, for a program that was started with no launcher.
#include <weft/boot.h>
#include <weft/component.h>
#include <weft/params.hpp>

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

const weft::Param<bool> force{
    "force", false, "Run as a one-rank job even where a launcher has started several processes."};

// How a launcher shows that it has started several processes, and what to do if this component is
// the best that they can get.
struct LauncherSign {
  const char *variable;
  bool is_count; // Otherwise any value is a sign.
  const char *advice;
};

constexpr std::array launcher_signs{
    LauncherSign{"PMIX_NAMESPACE", false,
                 "The launcher speaks PMIx, but the component boot-pmix is not in use: see "
                 "weft_info, or start the job with Weft's mpiexec"},
    LauncherSign{"PMI_PORT", false, "Weft needs PMI_FD: leave out the launcher's -pmi-port"},
    LauncherSign{"PMI_SIZE", true,
                 "The descriptor PMI_FD has not reached it: let wrappers pass it on, and do not "
                 "exclude the component boot-pmi"},
    LauncherSign{"SLURM_STEP_NUM_TASKS", true,
                 "Use srun --mpi=pmi2, srun --mpi=pmix or Weft's mpiexec"},
    LauncherSign{"WEFT_JOB_SIZE", true,
                 "A wrapper, such as env -i, has removed mpiexec's variables: let it pass on the "
                 "environment"},
    LauncherSign{"OMPI_COMM_WORLD_SIZE", true, "Start the job with Weft's mpiexec"},
};

constexpr std::int32_t only_host = 0;
weft_job job;
// Never destroyed, since programs call MPI from their exit handlers.
std::string &job_name = *new std::string;
auto &values = *new std::map<std::string, std::string>;

int usable_cpus() {
  cpu_set_t cpus{};
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

weft_result open_job() {
  for (const auto &[variable, is_count, advice] : launcher_signs) {
    const char *value = std::getenv(variable);
    if (*force || value == nullptr || (is_count && std::strtol(value, nullptr, 10) < 2)) continue;
    return weft_because(WEFT_FAILED,
                        "a launcher started this process (%s=%s) but gave it no way to find the "
                        "other ranks. %s. For separate one-rank jobs, set "
                        "WEFT_MCA_boot_single_force=true",
                        variable, value, advice);
  }
  job_name = "single-" + std::to_string(getpid());
  job = {.struct_size = sizeof(weft_job),
         .name = job_name.c_str(),
         .rank = 0,
         .size = 1,
         .app_number = -1,
         .universe_size = usable_cpus(),
         .host_of_rank = &only_host,
         .supervised = false,
         .launcher_pid = 0};
  return WEFT_OK;
}

weft_result put(const char *key, const void *value, std::size_t size) {
  values[key].assign(static_cast<const char *>(value), size);
  return WEFT_OK;
}

weft_result fence(weft_task *done) {
  weft_defer(done);
  return WEFT_OK;
}

weft_result get(std::int32_t rank, const char *key, const void **value, std::size_t *size) {
  const auto found = values.find(key);
  if (rank != 0 || found == values.end())
    return weft_because(WEFT_FAILED, "rank %d has offered no value named %s", rank, key);
  *value = found->second.data();
  *size = found->second.size();
  return WEFT_OK;
}

const weft_boot boot{
    .struct_size = sizeof(weft_boot),
    .job = []() -> const weft_job * { return &job; },
    .put = put,
    .fence = fence,
    .get = get,
    .tell = nullptr,
    .abort = [](int /*status*/, const char *line) { std::fprintf(stderr, "%s\n", line); }};

} // namespace

const weft_component *weft_component_v1() {
  static const weft_component component{.struct_size = sizeof(weft_component),
                                        .kind = "boot",
                                        .name = "single",
                                        .version = PACKAGE_VERSION,
                                        .summary = "One rank, with no launcher",
                                        .priority = 0,
                                        .interface = &boot,
                                        .declare = weft::declare_all,
                                        .query = nullptr,
                                        .open = open_job,
                                        .close = [] { values.clear(); }};
  return &component;
}
