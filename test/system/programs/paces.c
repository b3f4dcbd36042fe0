// Ranks that start and end MPI each at its own pace, in the way that the argument names.
#include "gate.h"

#include <mpi.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static int rank;
static MPI_Session session;

static MPI_Comm everyone(void) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  return comm;
}

static void start_session(void) { MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session); }

static void count_and_end_session(void) {
  MPI_Comm comm = everyone();
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm);
  if (rank == 0) printf("%d ranks\n", ranks);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
}

static void start_in_turn(void) {
  if (rank != 0) compute_until("started");
  start_session();
  say("started");
  count_and_end_session();
}

static void keep_a_session(void) {
  MPI_Init(NULL, NULL);
  if (rank == 1) start_session();
  MPI_Finalize();
  if (rank != 1) start_session();
  count_and_end_session();
}

// Rank 1 gets a synchronous message, sends some, and is gone before rank 0 receives them.
static void vanish(bool by_exec) {
  enum { count = 50 };
  start_session();
  MPI_Comm comm = everyone();
  int value = 0, sum = 0;
  MPI_Request request;
  if (rank == 1) {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    for (value = 1; value <= count; ++value) MPI_Send(&value, 1, MPI_INT, 0, 0, comm);
    MPI_Session_finalize(&session);
    if (by_exec) execlp("touch", "touch", "gone", NULL);
    say("gone");
    _exit(0);
  }
  MPI_Ssend(&value, 1, MPI_INT, 1, 0, comm);
  compute_until("gone");
  sleep(1); // Longer than a lost peer takes to end a job.
  for (int index = 0; index < count; ++index, sum += value) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  printf("%d\n", sum);
  MPI_Session_finalize(&session);
}

static void finalize_and_use_a_session(void) {
  MPI_Finalize();
  start_session();
  count_and_end_session();
}

int main(int argc, char **argv) {
  assert(argc == 2);
  const char *way = argv[1], *text = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
  rank = (int)strtol(text, NULL, 10);
  if (strcmp(way, "in-turn") == 0) start_in_turn();
  if (strcmp(way, "keep") == 0) keep_a_session();
  if (strcmp(way, "_exit") == 0 || strcmp(way, "exec") == 0) vanish(strcmp(way, "exec") == 0);
  if (strcmp(way, "absent") == 0 && rank == 0) start_in_turn();
  if (strcmp(way, "at-exit") == 0) {
    atexit(finalize_and_use_a_session);
    MPI_Init(NULL, NULL);
  }
  if (strcmp(way, "slow-end") == 0) {
    MPI_Init(NULL, NULL);
    if (rank == 0) sleep(4);
    MPI_Finalize();
  }
  return 0;
}
