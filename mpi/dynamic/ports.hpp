// What spawning shares with MPI_Comm_accept and MPI_Comm_connect.
#pragma once

#include "framework/job/contact/port.hpp"
#include "mpi/arguments.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/environment/info.hpp"

#include <chrono>

namespace weft::mpi {

inline const Info *info_or_null(Later<Info> info) {
  return info.handle == MPI_INFO_NULL ? nullptr : &info.get();
}

// The time at which `timeout` ends. A timeout of zero never does.
std::int64_t deadline_after(std::chrono::nanoseconds timeout);

// Lets other hosts reach the port, at the address that the hints or the parameters name.
void open_to_network(contact::Port &port, const Info *info);

// Collective. Makes an intercommunicator with another group, to whose root this root has a socket.
Ref<Comm> connect_groups_over(int socket, Comm &comm, int root, int code);

} // namespace weft::mpi
