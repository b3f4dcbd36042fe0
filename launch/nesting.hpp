// A rank's place is its job and rank number, as the launcher's variables give them. A program that
// a rank starts, as by system(), inherits those variables. But the place is taken, so that program
// has to run as a job of its own.
#pragma once

#include <sys/types.h>

#pragma GCC visibility push(default)
namespace weft::launch {

// Whether the environment holds a launcher's variables.
bool has_launcher_variables();

// Lets the programs that this process starts see that the place is taken.
void mark_place_as_taken();

// Whether an ancestor, living or not, has taken the place that the variables describe.
bool place_is_taken();

// Whether that process has taken a place in any job.
bool has_taken_a_place(pid_t process);

// For mpiexec: lets the processes below this one see that they belong to a job of this size.
void mark_as_supervisor(int job_size);

// For a process without a launcher's variables. If it is meant to be a rank of Weft's mpiexec, and
// a wrapper has cleared its environment, returns the size of that job. Otherwise returns 0.
int size_of_job_above();

// Removes the variables, so that this process starts as if there were no launcher.
void forget_launcher();

} // namespace weft::launch
#pragma GCC visibility pop
