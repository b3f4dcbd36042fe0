/* What programs ordinarily do around MPI. The first argument names the habit. */
#include "gate.h"

#include <mpi.h>

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static int rank;
static volatile sig_atomic_t signalled;

static void note_signal(int number) { signalled = number; }

/* Rank 0 prints without flushing, and then rank 1 aborts. */
static void log_and_abort(void) {
  if (rank == 0) printf("after MPI_Init\n");
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 3);
  MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 dies of SIGTERM. The others take longer to save their work than a failed job may last. */
static void checkpoint(void) {
  if (rank != 0) signal(SIGTERM, note_signal);
  MPI_Barrier(MPI_COMM_WORLD);
  say_ready(rank);
  while (!signalled) usleep(1000);
  for (int step = 0, found = 0; step < 120; step++) {
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    usleep(10000);
  }
  printf("rank %d has saved\n", rank);
  exit(1);
}

/* Rank 1 is killed, but cannot be reaped yet, like one that has much memory to give back: its
 * tracer, rank 0, has to see its end first. Rank 0 never does, but may end the job. */
static void die_slowly(bool peer_aborts) {
  int victim = getpid();
  if (rank == 1) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  MPI_Bcast(&victim, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (rank != 0) pause();
  siginfo_t end;
  if (ptrace(PTRACE_SEIZE, victim, 0, 0) != 0) exit(77);
  kill(victim, SIGKILL);
  waitid(P_PID, victim, &end, WEXITED | WNOWAIT);
  /* As MPI_Abort would, but without exiting, which would release the victim. */
  if (peer_aborts) dprintf(atoi(getenv("PMI_FD")), "cmd=abort exitcode=1\n");
  pause();
}

static void run_tool(const char *command) {
  if (rank == 0 && system(command) != 0) exit(1);
}

int main(int argc, char **argv) {
  const char *habit = argv[1];
  if (strcmp(habit, "log") == 0) printf("before MPI_Init\n");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(habit, "log") == 0) log_and_abort();
  if (strcmp(habit, "checkpoint") == 0) checkpoint();
  if (strcmp(habit, "die-slowly") == 0) die_slowly(strcmp(argv[2], "abort") == 0);
  if (strcmp(habit, "tool") == 0) run_tool(argv[2]);
  MPI_Finalize();
  if (strcmp(habit, "tool") == 0) run_tool(argv[2]);
  return 0;
}
