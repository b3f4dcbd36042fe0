// Each rank listens on a local socket. When the job's user connects, the service thread sends a
// Snapshot and hangs up.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <string>

namespace weft::status {

// The start of the abstract socket names of this user's ranks, after the zero byte.
// "JOB/RANK/PID" follows, where JOB is the job's key.
inline std::string address_prefix() { return fmt::format("weft/{}/", geteuid()); }

// Stands for a job's name, which may be too long for an address.
inline std::string job_key(std::string_view job_name) {
  return fmt::format("{:08x}", static_cast<std::uint32_t>(std::hash<std::string_view>()(job_name)));
}

// The address of this process. mpiexec has one too, where it can ask ranks on other hosts.
constexpr int launcher_rank = -1;
inline std::string address_of(std::string_view key, int rank) {
  return fmt::format("{}{}{}/{}/{}", '\0', address_prefix(), key, rank, getpid());
}

// The exit status of a job that has run out of time, as in timeout(1).
constexpr int timeout_status = 124;

// Call this as soon as the rank is known, since start-up too can hang.
void start_server();
void start_timeout();
void stop_server();

} // namespace weft::status
