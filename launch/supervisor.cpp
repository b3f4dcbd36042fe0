#include "launch/supervisor.hpp"

#include "framework/host/local_socket.hpp"

#include <weft/params.hpp>

#include <cstdlib>
#include <string>

namespace weft::launch {
namespace {

const Param<Duration> kill_timeout{
    "mpi_kill_timeout",
    std::chrono::seconds(30),
    "How long mpiexec lets ranks run on after a signal from the user or the batch system, so "
    "that they can write a checkpoint, before it kills them.",
    {.aliases = "odls_base_sigkill_timeout"}};

const Param<Duration> longest_silence{
    "mpi_host_timeout",
    std::chrono::seconds(60),
    "How long mpiexec waits for a sign of life from another host, at start-up or later, before it "
    "ends the job. Ranks that compute or are stopped do not matter to it.",
    {.minimum = Duration(std::chrono::seconds(5)).count()}};

const Param<bool> fault_tolerance{
    "mpi_ft_enable",
    false,
    "Let the job go on when ranks die, so that the survivors can recover with ULFM. mpiexec "
    "--with-ft ulfm sets it.",
    {.unanimous = true}};

// A supervisor announces an interruption by listening at this address. A rank only has to connect,
// and needs no answer.
std::string announcement_address(const std::string &name) {
  return address_of_supervisor(name) + "-interrupted";
}

} // namespace

std::chrono::nanoseconds grace_period() { return *kill_timeout; }

std::chrono::nanoseconds host_timeout() { return *longest_silence; }
bool tolerates_failures() { return *fault_tolerance; }

Descriptor announce_interruption(const std::string &name) {
  return host::local_socket::listen(announcement_address(name));
}

bool job_is_interrupted() {
  const char *supervisor = std::getenv(supervisor_variable);
  return supervisor != nullptr && host::local_socket::connect(announcement_address(supervisor));
}

} // namespace weft::launch
