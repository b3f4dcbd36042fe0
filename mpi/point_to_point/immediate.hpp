// Standard sends that are over before their call returns. They are inline, so that the bindings go
// straight to the pml.
#pragma once

#include "framework/job/instance.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/data.hpp"
#include "mpi/point_to_point/request.hpp"

#include <weft/btl.h>

namespace weft::mpi {

// Sends in standard mode if that can be over at once, and says whether it is.
[[gnu::always_inline]] inline bool send_at_once(const weft_buffer &buffer, int dest, int tag,
                                                Comm &comm, unsigned flags = 0) {
  if (dest == MPI_PROC_NULL || !buffer.layout->dense) [[unlikely]]
    return dest == MPI_PROC_NULL;
  return instance::pml().try_send(comm.context(), dest, tag, weft_buffer_run(&buffer),
                                  weft_buffer_size(&buffer), flags);
}

// For all other standard sends; in blocking.cpp and nonblocking.cpp.
void send_and_wait(const Data &data, int dest, int tag, Comm &comm);
Request &start_send(const Data &data, int dest, int tag, Comm &comm);

[[gnu::always_inline]] inline void send(const Data &data, int dest, int tag, Comm &comm) {
  if (!send_at_once(data.buffer, dest, tag, comm)) [[unlikely]]
    send_and_wait({data.by_fields(), data.type}, dest, tag, comm);
}

[[gnu::always_inline]] inline Request &isend(const Data &data, int dest, int tag, Comm &comm) {
  if (send_at_once(data.buffer, dest, tag, comm, WEFT_SEND_MAY_HOLD)) [[likely]]
    return Request::already_complete();
  return start_send({data.by_fields(), data.type}, dest, tag, comm);
}

} // namespace weft::mpi
