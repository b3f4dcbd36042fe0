// Gives a receive too little room, and then completes or frees it by the call that argv[1] names.
#include <mpi.h>

#include <stdbool.h>
#include <string.h>

static const char *way;
static bool is(const char *name) { return strcmp(way, name) == 0; }

int main(int argc, char **argv) {
  way = argv[1];
  MPI_Init(&argc, &argv);
  int sent[2] = {0}, room = 0, indices[3], result = 0;
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (argc > 2)
    MPI_Isendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, &room, 1, MPI_INT, 0, 7, MPI_COMM_WORLD,
                  &requests[2]);
  else
    MPI_Irecv(&room, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[2]);
  if (is("free_early")) MPI_Request_free(&requests[2]);
  MPI_Ssend(sent, 2, MPI_INT, 0, 7, MPI_COMM_WORLD);
  MPI_Iprobe(0, 0, MPI_COMM_WORLD, &result, MPI_STATUS_IGNORE); // Lets the receive end.
  if (is("free_late")) MPI_Request_free(&requests[2]);
  if (is("MPI_Waitall")) MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  if (is("MPI_Testall")) MPI_Testall(3, requests, &result, MPI_STATUSES_IGNORE);
  if (is("MPI_Waitsome")) MPI_Waitsome(3, requests, &result, indices, MPI_STATUSES_IGNORE);
  if (is("MPI_Waitany")) MPI_Waitany(3, requests, indices, MPI_STATUS_IGNORE);
  if (is("MPI_Request_get_status_some"))
    MPI_Request_get_status_some(3, requests, &result, indices, MPI_STATUSES_IGNORE);
  return MPI_Finalize();
}
