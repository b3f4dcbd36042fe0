// What a rank's supervisor tells mpiexec, in the form of PMI lines. It passes on the rank's own
// reports (launch/rank_report.hpp), except for an abort, and adds these:
//
//   cmd=started pid=P host=HEX
//   cmd=failed status=N ends_job=0|1 death=0|1 interrupted=0|1 text=HEX
//   cmd=input bytes=N                  rank 0 has taken so much more of its standard input
//   cmd=ended [status=N]               after the rank's last output, with its wait status
//   cmd=stacks text=HEX                the answer to stack_trace_signal()
//   cmd=orphaned                       its guard has been killed, so it kills the rank
//   cmd=heartbeat [stall=HEX]          from one supervisor on each host, every few seconds
//   cmd=suspended                      in place of that, while the host may be stopped
#pragma once

#include "launch/pmi_wire.hpp"
#include "tools/mpiexec/failure.hpp"
#include "tools/status_client/deadlock.hpp"

#include <fmt/core.h>

#include <csignal>

namespace weft::mpiexec::notes {

// When a process exits, Slurm cuts its last lines at any byte. When the last one does, PRRTE drops
// all that it has yet to write. So under those two a supervisor stays until it gets this signal,
// which mpiexec sends once all have said `ended`.
constexpr int release_signal = SIGUSR2;

inline std::string failed(const Failure &failure, bool interrupted) {
  return fmt::format("cmd=failed status={} ends_job={:d} death={:d} interrupted={:d} text={}",
                     failure.status, failure.ends_job, failure.is_death, interrupted,
                     pmi::to_hex(failure.message));
}

inline Failure failure_in(const pmi::WireMessage &note) {
  return {note.number("status", 1), note.decoded("text"), note.number("ends_job", 1) != 0,
          note.number("death", 0) != 0};
}

inline std::string heartbeat(const std::optional<status::Stall> &stall) {
  if (!stall) return "cmd=heartbeat";
  return "cmd=heartbeat stall=" +
         pmi::to_hex({reinterpret_cast<const char *>(&*stall), sizeof *stall});
}

inline std::optional<status::Stall> stall_in(const pmi::WireMessage &note) {
  const std::string bytes = note.decoded("stall");
  status::Stall stall;
  if (bytes.size() != sizeof stall) return std::nullopt;
  bytes.copy(reinterpret_cast<char *>(&stall), sizeof stall);
  return stall;
}

} // namespace weft::mpiexec::notes
