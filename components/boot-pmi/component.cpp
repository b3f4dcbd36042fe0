// Joins a job through PMI-1, as served by Weft's mpiexec, Hydra and `srun --mpi=pmi2`.
#include "client.hpp"
#include "launch/output_drain.hpp"
#include "launch/process_mapping.hpp"
#include "services.hpp"

#include <weft/boot.h>
#include <weft/component.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

namespace weft::pmi {
namespace {

// Both last as long as the process: a launcher offers its connection once.
Client *client = nullptr;
pid_t client_owner = 0; // A forked child must not speak for its parent.

// What lasts from open to close.
struct Membership {
  weft_job job{};
  std::vector<std::int32_t> host_of_rank;
  std::optional<std::string> parent, latest_name;
  std::string latest_value;
};
Membership *membership = nullptr;
bool exiting = false;

int number_in(const char *variable) {
  const char *text = std::getenv(variable);
  return parse_integer(text == nullptr ? "" : text).value_or(-1);
}

bool under_weft() { return client->weft_launcher() != 0; }

// Keeps exceptions on this side of the C interface.
template <class Action> weft_result guarded(const Action &action) {
  try {
    action();
    return WEFT_OK;
  } catch (const std::exception &error) {
    return weft_because(WEFT_FAILED, "%s", error.what());
  }
}

weft_result query() {
  if (std::getenv("PMI_FD") == nullptr) return weft_because(WEFT_DECLINED, "PMI_FD is not set");
  struct stat status {};
  if (fstat(number_in("PMI_FD"), &status) != 0 || !S_ISSOCK(status.st_mode))
    return weft_because(WEFT_DECLINED, "PMI_FD names no open socket");
  return WEFT_OK;
}

void say_goodbye() {
  guarded([] { client->request("cmd=finalize", "finalize_ack"); });
}

// Sends PMI's `finalize` only at exit, unless the launcher is Weft's. Others hang up after it, and
// the program may yet start another session, even in an exit handler. Only another library's
// destructor can run later than this.
[[gnu::destructor]] void say_goodbye_at_exit() {
  exiting = true;
  if (getpid() == client_owner && !under_weft() && membership == nullptr) say_goodbye();
}

void connect_to_launcher() {
  const int socket = number_in("PMI_FD");
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) & ~O_NONBLOCK);
  weft_close_on_fork(socket);
  client = new Client(socket);
  client_owner = getpid();
}

// For the host map here, and the application's number below, Weft's mpiexec overrules a launch
// engine that it has handed the job to.
std::string process_mapping() {
  const char *from_mpiexec = std::getenv(mapping_variable);
  if (from_mpiexec != nullptr && !under_weft()) return from_mpiexec;
  // Under this distribution Slurm's map is wrong: it gives each rank a host of its own.
  const char *distribution = std::getenv("SLURM_DISTRIBUTION");
  if (distribution != nullptr && std::string_view(distribution).starts_with("arbitrary")) return "";
  return client->get_text("PMI_process_mapping").value_or("");
}

int app_number() {
  const int from_mpiexec = number_in("WEFT_APP_NUMBER");
  if (from_mpiexec >= 0) return from_mpiexec;
  return client->request("cmd=get_appnum", "appnum").number("appnum", -1);
}

void join() {
  const int rank = number_in("PMI_RANK");
  const int size = number_in("PMI_SIZE");
  if (rank < 0 || rank >= size)
    throw std::runtime_error("the launcher has set PMI_FD, but no valid PMI_RANK and PMI_SIZE");
  if (client == nullptr) connect_to_launcher();
  client->begin_round();

  membership = new Membership;
  std::vector<std::int32_t> &hosts = membership->host_of_rank;
  hosts = MappingParser(process_mapping(), size).host_of_rank();
  membership->parent = parent_of_job(*client);
  membership->job = {
      .struct_size = sizeof(weft_job),
      .name = client->store_name().c_str(),
      .rank = rank,
      .size = size,
      .app_number = app_number(),
      .universe_size = client->request("cmd=get_universe_size", "universe_size").number("size", -1),
      .host_of_rank = hosts.empty() ? nullptr : hosts.data(),
      .supervised = under_weft(),
      .launcher_pid = client->weft_launcher(),
      .parent = membership->parent ? membership->parent->c_str() : nullptr,
      .seed = client->seed().size() == WEFT_SEED_SIZE
                  ? reinterpret_cast<const std::uint8_t *>(client->seed().data())
                  : nullptr};
}

void leave() {
  client->stop_watching();
  if (under_weft() || exiting) say_goodbye();
  delete std::exchange(membership, nullptr);
}

std::string store_key(int rank, const std::string &key) {
  return "weft" + std::to_string(client->round()) + '-' + std::to_string(rank) + '-' + key;
}

weft_result put(const char *key, const void *value, std::size_t size) {
  return guarded([&] {
    client->put(store_key(membership->job.rank, key), {static_cast<const char *>(value), size});
  });
}

weft_result fence(weft_task *done) {
  return guarded([=] { client->enter_barrier(done); });
}

weft_result get(std::int32_t rank, const char *key, const void **value, std::size_t *size) {
  return guarded([&] {
    std::optional<std::string> bytes = client->get(store_key(rank, key));
    if (!bytes)
      throw std::runtime_error("rank " + std::to_string(rank) + " has offered no value named " +
                               key);
    membership->latest_value = std::move(*bytes);
    *value = membership->latest_value.data();
    *size = membership->latest_value.size();
  });
}

weft_result announce(bool may_exit) {
  return guarded([=] {
    client->request(may_exit ? "cmd=announce may_exit=1" : "cmd=announce may_exit=0", "announced");
    client->start_watching();
  });
}

weft_result stage_of(std::int32_t rank, weft_stage *stage) {
  return guarded([=] {
    const WireMessage answer = client->request("cmd=stage rank=" + std::to_string(rank), "stage");
    *stage = static_cast<weft_stage>(answer.number("stage", WEFT_STAGE_UNKNOWN));
  });
}

bool send_as_rank(const std::string &line) {
  return getpid() == client_owner && client->send(line);
}

weft_result tell(const char *line) {
  return under_weft() && send_as_rank("cmd=tell text=" + to_hex(line)) ? WEFT_OK : WEFT_DECLINED;
}

void abort_job(int status, const char *line) {
  const std::string command = "cmd=abort exitcode=" + std::to_string(status);
  if (under_weft() && send_as_rank(command + " text=" + to_hex(line))) return;
  std::fprintf(stderr, "%s\n", line);
  let_launcher_read_output();
  send_as_rank(command);
}

// For an action that returns whether the launcher offers it.
template <class Action> weft_result if_offered(const Action &action) {
  bool offered = true;
  const weft_result result = guarded([&] { offered = action(); });
  return offered ? result : WEFT_DECLINED;
}

weft_result spawn_job(const weft_launch *launch) {
  return if_offered([&] { return spawn(*client, *launch); });
}

weft_result publish_name(const char *service, const char *value) {
  return if_offered([&] { return publish(*client, service, value); });
}

weft_result unpublish_name(const char *service) {
  return guarded([&] { unpublish(*client, service); });
}

weft_result look_up_name(const char *service, const char **value) {
  return guarded([&] {
    membership->latest_name = look_up(*client, service);
    if (!membership->latest_name) throw std::runtime_error("the launcher has no such name");
    *value = membership->latest_name->c_str();
  });
}

const weft_boot boot{.struct_size = sizeof(weft_boot),
                     .job = []() -> const weft_job * { return &membership->job; },
                     .put = put,
                     .fence = fence,
                     .get = get,
                     .tell = tell,
                     .abort = abort_job,
                     .spawn = spawn_job,
                     .publish = publish_name,
                     .unpublish = unpublish_name,
                     .look_up = look_up_name,
                     .announce = announce,
                     .stage_of = stage_of,
                     .fence_was_whole = [] { return client->barrier_was_whole(); }};

} // namespace
} // namespace weft::pmi

const weft_component *weft_component_v1() {
  using namespace weft::pmi;
  static const weft_component component{.struct_size = sizeof(weft_component),
                                        .kind = "boot",
                                        .name = "pmi",
                                        .version = PACKAGE_VERSION,
                                        .summary = "PMI-1: Weft's mpiexec, Hydra, srun --mpi=pmi2",
                                        .priority = 50,
                                        .interface = &boot,
                                        .declare = nullptr,
                                        .query = query,
                                        .open = [] { return guarded(join); },
                                        .close = leave};
  return &component;
}
