// Stands for a site's library. Its symbol holds the names of MPI's types, and it fills in a status.
#include <mpi.h>

MPI_Offset count_ranks(MPI_Comm comm, MPI_Datatype type, MPI_Op op, MPI_Status *status, MPI_Aint,
                       MPI_Count, MPI_Errhandler, MPI_File, MPI_Group, MPI_Info, MPI_Message,
                       MPI_Request, MPI_Win) {
  int rank = 0;
  int count = 1;
  MPI_Comm_rank(comm, &rank);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, type, op, comm);
  MPI_Sendrecv_replace(&count, 1, type, rank, 0, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, status);
  return count;
}
