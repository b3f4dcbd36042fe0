// Each of these checks a collective's arguments and returns its description. Forms<> turns one into
// the blocking, the nonblocking and the persistent procedure.
#pragma once

#include "mpi/collectives/operation.hpp"
#include "mpi/data.hpp"
#include "mpi/environment/info.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

Operation barrier(Comm &comm);
Operation bcast(const LaterData &data, int root, Comm &comm);
Operation gather(const LaterData &send, const LaterData &receive, int root, Comm &comm);
Operation gatherv(const LaterData &send, void *recvbuf, const Numbers &counts,
                  const Numbers &displacements, Later<Datatype> type, int root, Comm &comm);
Operation scatter(const LaterData &send, const LaterData &receive, int root, Comm &comm);
Operation scatterv(const void *sendbuf, const Numbers &counts, const Numbers &displacements,
                   Later<Datatype> type, const LaterData &receive, int root, Comm &comm);
Operation allgather(const LaterData &send, const Data &receive, Comm &comm);
Operation allgatherv(const LaterData &send, void *recvbuf, const Numbers &counts,
                     const Numbers &displacements, Datatype &type, Comm &comm);
Operation alltoall(const LaterData &send, const Data &receive, Comm &comm);
Operation alltoallv(const void *sendbuf, const Numbers &send_counts,
                    const Numbers &send_displacements, Later<Datatype> send_type, void *recvbuf,
                    const Numbers &counts, const Numbers &displacements, Datatype &type,
                    Comm &comm);
Operation alltoallw(const void *sendbuf, const Numbers &send_counts, const Numbers &send_offsets,
                    Handles<Datatype> send_types, void *recvbuf, const Numbers &counts,
                    const Numbers &offsets, Handles<Datatype> types, Comm &comm);

Operation reduce(const void *sendbuf, void *recvbuf, Count count, Later<Datatype> type,
                 Later<Op> op, int root, Comm &comm);
Operation allreduce(const void *sendbuf, void *recvbuf, Count count, Datatype &type, Op &op,
                    Comm &comm);
Operation reduce_scatter_block(const void *sendbuf, void *recvbuf, Count count, Datatype &type,
                               Op &op, Comm &comm);
Operation reduce_scatter(const void *sendbuf, void *recvbuf, Numbers counts, Datatype &type, Op &op,
                         Comm &comm);
Operation scan(const void *sendbuf, void *recvbuf, Count count, Datatype &type, Op &op, Comm &comm);
Operation exscan(const void *sendbuf, void *recvbuf, Count count, Datatype &type, Op &op,
                 Comm &comm);

Operation neighbor_allgather(const LaterData &send, const LaterData &receive, Comm &comm);
Operation neighbor_allgatherv(const LaterData &send, void *recvbuf, Numbers counts,
                              Numbers displacements, Later<Datatype> type, Comm &comm);
Operation neighbor_alltoall(const LaterData &send, const LaterData &receive, Comm &comm);
Operation neighbor_alltoallv(const void *sendbuf, Numbers send_counts, Numbers send_displacements,
                             Later<Datatype> send_type, void *recvbuf, Numbers counts,
                             Numbers displacements, Later<Datatype> type, Comm &comm);
Operation neighbor_alltoallw(const void *sendbuf, Numbers send_counts, const Count *send_offsets,
                             Handles<Datatype> send_types, void *recvbuf, Numbers counts,
                             const Count *offsets, Handles<Datatype> types, Comm &comm);

} // namespace weft::mpi
#pragma GCC visibility pop
