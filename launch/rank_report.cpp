#include "launch/rank_report.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/pmi_wire.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <cstdlib>

namespace weft::launch::rank_report {
namespace {

// Never destroyed, since programs call MPI from their exit handlers. A forked child finds it empty.
Descriptor &supervisor = *new Descriptor;

bool send(const std::string &report) {
  return supervisor && report.size() <= longest &&
         TEMP_FAILURE_RETRY(::send(supervisor.get(), report.data(), report.size(), MSG_NOSIGNAL)) >
             0;
}

} // namespace

void open(const weft_job &job) {
  const char *name = std::getenv(supervisor_variable);
  if (name == nullptr || job.supervised) return;
  supervisor = host::local_socket::connect(address_of(name));
  char answer = 0;
  if (!send(fmt::format("cmd=joined rank={} size={} job={}", job.rank, job.size,
                        pmi::to_hex(job.name))) ||
      TEMP_FAILURE_RETRY(recv(supervisor.get(), &answer, 1, 0)) <= 0)
    supervisor = {};
}

bool is_open() { return static_cast<bool>(supervisor); }

void close() {
  send("cmd=left");
  supervisor = {};
}

void note_meeting() { send("cmd=met"); }

void note_spawn() { send("cmd=spawns"); }

void note_loss(int rank, bool is_silent) {
  send(fmt::format("cmd=lost rank={} silent={:d}", rank, is_silent));
}

bool tell(std::string_view line) { return send("cmd=tell text=" + pmi::to_hex(line)); }

bool abort(int status, std::string_view line) {
  return send(fmt::format("cmd=abort exitcode={} text={}", status, pmi::to_hex(line)));
}

} // namespace weft::launch::rank_report
