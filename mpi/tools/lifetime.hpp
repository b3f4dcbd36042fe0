// The end of the tool interface, and of MPI under it.
#pragma once

namespace weft::mpi::tools {

// Runs the callbacks that may use all of MPI. It is called before MPI or a session is finalized.
void deliver_waiting_events();

// What the last MPI_T_finalize undoes. Each is defined beside the handles that it frees.
void free_control_handles();
void free_performance_sessions();
void free_registrations();

} // namespace weft::mpi::tools
