// Host files, the list of --host, and Slurm's variables.
#include "fuzz.hpp"
#include "tools/mpiexec/allocation.hpp"

namespace weft::fuzz {
namespace {

using namespace mpiexec;

Hosts parse(FuzzedDataProvider &input) {
  if (input.ConsumeBool()) return read_host_file(file_with(input.ConsumeRemainingBytesAsString()));
  if (input.ConsumeBool()) return parse_host_list(input.ConsumeRemainingBytesAsString());
  setenv("SLURM_TASKS_PER_NODE", input.ConsumeRandomLengthString().c_str(), 1);
  setenv("SLURM_JOB_NODELIST", input.ConsumeRemainingBytesAsString().c_str(), 1);
  setenv("SLURM_JOB_ID", "1", 1);
  return allocated_hosts("slurm");
}

bool is_inert(const std::string &word) {
  return !word.starts_with('-') &&
         word.find_first_of(" \t\n\r;&|$`'\"\\<>()*?,:") == std::string::npos;
}

} // namespace

void run(FuzzedDataProvider &input) try {
  const Hosts hosts = parse(input);
  require(!hosts.empty(), "a list names a host");
  for (const Host &host : hosts) {
    require(host.slots >= 0 || host.slots == Host::a_slot_for_each_core, "slots can be counted");
    require(host.user.empty() || is_inert(host.user), "a user means nothing to ssh or a shell");
    if (host.kind == Host::Kind::numbered || host.kind == Host::Kind::unused) continue;
    require(!host.name.empty() && is_inert(host.name),
            "a name means nothing to ssh, a shell or an engine");
  }
} catch (const Error &) {
}

} // namespace weft::fuzz
