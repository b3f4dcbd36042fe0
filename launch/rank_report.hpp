// What a rank tells its supervisor under a launch engine, which passes it on to mpiexec. On one
// host mpiexec learns the same as the ranks' PMI server.
//
// Each report is one packet on a local socket, in the form of a PMI line:
//
//   cmd=joined rank=R size=N job=HEX    answered if the caller is that supervisor's rank
//   cmd=met                             the rank has passed the first fence
//   cmd=spawns                          the rank is about to spawn a job
//   cmd=lost rank=R silent=0|1          it takes that rank for dead, and the job tolerates failures
//   cmd=tell text=HEX                   a line to print once per job
//   cmd=abort exitcode=N text=HEX
//   cmd=left                            the rank has finalized
#pragma once

#include "launch/supervisor.hpp"

#include <weft/boot.h>

#include <string_view>

namespace weft::launch::rank_report {

inline std::string address_of(const std::string &supervisor) {
  return address_of_supervisor(supervisor) + "-reports";
}

constexpr std::size_t longest = 8192;

// Does nothing unless the rank has such a supervisor.
void open(const weft_job &job);
bool is_open();
void close();

void note_meeting();
void note_spawn();
void note_loss(int rank, bool is_silent);

// Each returns whether the supervisor has taken the line. Any thread may call them.
bool tell(std::string_view line);
bool abort(int status, std::string_view line);

} // namespace weft::launch::rank_report
