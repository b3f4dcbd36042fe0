// Ranks that outnumber their CPUs even themselves out.
#include "tools.h"

#include <sched.h>

// Leaves the rank on the first of its CPUs, but free to use them all.
static void pile_on_first_cpu(const cpu_set_t *allowed) {
  cpu_set_t first;
  CPU_ZERO(&first);
  for (int cpu = 0; CPU_COUNT(&first) == 0; ++cpu)
    if (CPU_ISSET(cpu, allowed)) CPU_SET(cpu, &first);
  CHECK_EQ(sched_setaffinity(0, sizeof first, &first), 0);
  CHECK_EQ(sched_setaffinity(0, sizeof *allowed, allowed), 0);
}

TEST(a_rank_that_moves_to_a_lighter_cpu_stays_unbound, .ranks = "8", .transports = "sm") {
  cpu_set_t allowed, afterwards;
  CHECK_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  if (CPU_COUNT(&allowed) < 2 || CPU_COUNT(&allowed) >= world_size) SKIP("needs 2 to 7 CPUs");
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle counter = meter(session, "mpi_balancing_moves", MPI_T_PVAR_CLASS_COUNTER);
  OK(MPI_T_pvar_start(session, counter));
  unsigned long long moves = 0;
  for (int attempt = 0; attempt < 30 && moves == 0; ++attempt) {
    pile_on_first_cpu(&allowed);
    for (int step = 0; step < scaled(500); ++step) MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(sched_getaffinity(0, sizeof afterwards, &afterwards), 0);
    CHECK(CPU_EQUAL(&afterwards, &allowed));
    moves = reading(session, counter);
    MPI_Allreduce(MPI_IN_PLACE, &moves, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
  }
  if (moves == 0) SKIP("other work on this host has kept the ranks from moving");
}
