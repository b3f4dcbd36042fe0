// What it means for the job when a rank ends, on this host or on another.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

namespace weft::mpiexec {

// The first three delays together keep the promise that a broken job ends within a second.

// How long a wrapper script gets to exit with the status of its MPI program, which tells more than
// that the program has gone.
constexpr std::chrono::milliseconds wait_for_wrapper(150);
// The times until SIGTERM and SIGKILL. Meanwhile ranks that fail together can print why, and a
// rank's helpers can finish.
constexpr std::chrono::milliseconds wait_before_terminating(100), wait_before_killing(500);

// How long a job that was cut short waits for a reader of its output who has stopped reading.
constexpr std::chrono::seconds wait_for_reader(2);
// How long to wait after SIGKILL. Some processes cannot be killed: those of another user, and those
// stuck in the kernel.
constexpr std::chrono::seconds wait_for_the_dead(10);

struct Failure {
  int status; // For mpiexec to exit with.
  std::string message;
  bool ends_job = true;
  bool is_death = false; // The rank has only died, after MPI_Init, which a job may tolerate.
};

enum class Stage { before_init, in_mpi, finalized };

// "rank 3 on node7", for this host.
std::string name_of_rank(int rank);

// Empty if the rank has done well.
std::optional<Failure> failure_of_exit(int rank, int wait_status, Stage stage);

// For an MPI program that has gone while the script that started it runs on, or that has executed
// another program.
Failure failure_of_mpi_process(int rank, int wait_status);

// `line` is what the rank wants to have printed, or empty.
Failure failure_of_abort(int rank, int code, const std::string &line);

// For a rank that has ended while the others wait for it in MPI_Init.
Failure failure_to_join(const std::string &rank_name, bool has_died);

// A line for the report of a job that has run out of time.
std::string rank_outside_mpi(int rank, pid_t pid, Stage stage);

} // namespace weft::mpiexec
