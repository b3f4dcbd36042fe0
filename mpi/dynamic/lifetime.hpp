// This chapter's part in the start and the end of MPI.
#pragma once

namespace weft::mpi {

// In a spawned job, makes the communicator of MPI_Comm_get_parent. The last step of MPI_Init.
void connect_to_parent();

// Closes the ports and unpublishes the names that the program has left open.
void close_ports_and_names();

} // namespace weft::mpi
