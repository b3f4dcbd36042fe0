#include "tools/mpiexec/failure.hpp"

#include "tools/mpiexec/system.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>

namespace weft::mpiexec {

std::string name_of_rank(int rank) { return fmt::format("rank {} on {}", rank, this_hostname()); }

std::optional<Failure> failure_of_exit(int rank, int wait_status, Stage stage) {
  const int status = exit_status(wait_status);
  if (WIFSIGNALED(wait_status))
    return Failure{status,
                   fmt::format("{} was killed by {}", name_of_rank(rank),
                               describe_signal(WTERMSIG(wait_status))),
                   true, true};
  const std::string exited = fmt::format("{} exited with status {}", name_of_rank(rank), status);
  if (stage == Stage::in_mpi)
    return Failure{std::max(status, 1), exited + " without calling MPI_Finalize", true, true};
  if (status == 0) return std::nullopt;
  // Nobody depends on a rank that has finalized, so the others may finish their work.
  return Failure{status, exited, stage != Stage::finalized};
}

Failure failure_of_mpi_process(int rank, int wait_status) {
  if (WIFSIGNALED(wait_status)) return *failure_of_exit(rank, wait_status, Stage::in_mpi);
  return {std::max(WEXITSTATUS(wait_status), 1),
          name_of_rank(rank) + " ended without calling MPI_Finalize", true, true};
}

Failure failure_of_abort(int rank, int code, const std::string &line) {
  constexpr std::string_view prefix = "weft: ";
  // An exit status has eight bits, and an aborted job must not look like a success.
  const int status = std::max(code & 0xff, 1);
  if (line.empty())
    return {status, fmt::format("{} aborted the job with code {}", name_of_rank(rank), code)};
  return {status, line.substr(line.starts_with(prefix) ? prefix.size() : 0)};
}

Failure failure_to_join(const std::string &rank_name, bool has_died) {
  if (has_died)
    return {1,
            rank_name + " has died, so the others cannot start MPI again once they have ended it"};
  return {1, rank_name + " exited without calling MPI_Init, where others wait for it"};
}

std::string rank_outside_mpi(int rank, pid_t pid, Stage stage) {
  return fmt::format("rank {} (pid {}) {}\n", rank, pid,
                     stage == Stage::finalized ? "is past MPI_Finalize"
                                               : "has not called MPI_Init");
}

} // namespace weft::mpiexec
