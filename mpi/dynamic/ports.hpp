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

// Zero means never.
std::int64_t deadline_after(std::chrono::nanoseconds timeout);

// As the parameters and the standard's hints ask.
void open_to_network(contact::Port &port, const Info *info);

// Collective. Only the root needs a socket to the other group's root.
Ref<Comm> meet_over(int socket, Comm &comm, int root, int code);

} // namespace weft::mpi
