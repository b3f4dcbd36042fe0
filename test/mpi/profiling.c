// A program's own MPI_ functions replace the library's, and see only the program's calls.
#include "harness.h"

static int sends;
static int receives;
static int reductions;

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send_c(buf, count, datatype, dest, tag, comm);
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status) {
  ++receives;
  return PMPI_Recv(buf, count, datatype, source, tag, comm, status);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  ++reductions;
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

TEST(wrappers_count_the_programs_calls_and_no_others, .ranks = "2", .mistakes = "needs-buffering") {
  const int other = 1 - world_rank;
  int value = world_rank + 1;
  MPI_Comm comm;
  CHECK_EQ(MPI_Pcontrol(1), MPI_SUCCESS);
  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
  MPI_Send(&value, 1, MPI_INT, other, 0, comm);
  MPI_Recv(&value, 1, MPI_INT, other, 0, comm, MPI_STATUS_IGNORE);
  CHECK_EQ(value, other + 1);
  MPI_Sendrecv_replace(&value, 1, MPI_INT, other, 0, other, 0, comm, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
  MPI_Allreduce_c(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
  CHECK_EQ(value, 6);
  CHECK(sends == 1 && receives == 1 && reductions == 1);
}
