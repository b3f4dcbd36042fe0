// A new program that hands its handles to the site's library.
#include <mpi.h>

#include <cstdio>

MPI_Offset count_ranks(MPI_Comm, MPI_Datatype, MPI_Op, MPI_Status *, MPI_Aint, MPI_Count,
                       MPI_Errhandler, MPI_File, MPI_Group, MPI_Info, MPI_Message, MPI_Request,
                       MPI_Win);

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Status status;
  const MPI_Offset ranks =
      count_ranks(comm, MPI_INT, MPI_SUM, &status, 0, 0, MPI_ERRORS_RETURN, MPI_FILE_NULL,
                  MPI_GROUP_EMPTY, MPI_INFO_NULL, MPI_MESSAGE_NULL, MPI_REQUEST_NULL, MPI_WIN_NULL);
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Get_library_version(version, &length);
  std::printf("%.4s: %d from %d\n", version, static_cast<int>(ranks), status.MPI_SOURCE);
  return MPI_Finalize();
}
