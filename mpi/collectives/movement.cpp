// The collectives that move data and combine none.
#include "mpi/collectives/api.hpp"
#include "mpi/collectives/blocks.hpp"
#include "mpi/collectives/running.hpp"

namespace weft::mpi {
namespace {

// `contribute` sets the one block that a rank sends, and `accept` the one that it receives. The
// call's other side must be set already, since MPI_IN_PLACE refers to a block of that side.
[[gnu::always_inline]] inline void contribute(Operation &operation, const LaterData &send,
                                              bool receives) {
  Call &call = operation.call;
  const int rank = operation.comm->rank();
  if (take_in_place(operation, send.base, "sendbuf", receives)) {
    call.send.buffer = block(call.receive, rank);
    return;
  }
  set_send(operation, send.get());
  if (receives && !operation.comm->is_inter())
    refuse_aliases(call.send.buffer, block(call.receive, rank));
}

void accept(Operation &operation, const LaterData &receive, bool sends) {
  Call &call = operation.call;
  const int rank = operation.comm->rank();
  if (take_in_place(operation, receive.base, "recvbuf", sends)) {
    call.receive.buffer = block(call.send, rank);
    return;
  }
  set_receive(operation, receive.get());
  if (sends) refuse_aliases(block(call.send, rank), call.receive.buffer, "recvbuf");
}

// Whether an all-to-all is in place. If so, this sets its send side to its receive side.
bool swaps_in_place(Operation &operation, const void *sendbuf) {
  if (!take_in_place(operation, sendbuf, "sendbuf")) return false;
  operation.call.send = operation.call.receive;
  return true;
}

} // namespace

Operation barrier(Comm &comm) { return {WEFT_COLL_BARRIER, comm}; }

Operation bcast(const LaterData &data, int root, Comm &comm) {
  Operation operation(WEFT_COLL_BCAST, comm);
  const Role role = take_root(operation, root);
  if (role.is_root || role.is_member) {
    const Data checked = data.get();
    set_receive(operation, checked);
    operation.call.send.buffer = checked.by_fields();
  }
  return operation;
}

Operation gather(const LaterData &send, const LaterData &receive, int root, Comm &comm) {
  Operation operation(WEFT_COLL_GATHER, comm);
  const Role role = take_root(operation, root);
  if (role.is_root) set_receive(operation, receive.get());
  if (role.is_member) contribute(operation, send, role.is_root);
  return operation;
}

Operation gatherv(const LaterData &send, void *recvbuf, const Numbers &counts,
                  const Numbers &displacements, Later<Datatype> type, int root, Comm &comm) {
  Operation operation(WEFT_COLL_GATHERV, comm);
  const Role role = take_root(operation, root);
  if (role.is_root) list_side(operation, receive_side, recvbuf, counts, displacements, type.get());
  if (role.is_member) contribute(operation, send, role.is_root);
  return operation;
}

Operation scatter(const LaterData &send, const LaterData &receive, int root, Comm &comm) {
  Operation operation(WEFT_COLL_SCATTER, comm);
  const Role role = take_root(operation, root);
  if (role.is_root) set_send(operation, send.get());
  if (role.is_member) accept(operation, receive, role.is_root);
  return operation;
}

Operation scatterv(const void *sendbuf, const Numbers &counts, const Numbers &displacements,
                   Later<Datatype> type, const LaterData &receive, int root, Comm &comm) {
  Operation operation(WEFT_COLL_SCATTERV, comm);
  const Role role = take_root(operation, root);
  if (role.is_root) list_side(operation, send_side, sendbuf, counts, displacements, type.get());
  if (role.is_member) accept(operation, receive, role.is_root);
  return operation;
}

Operation allgather(const LaterData &send, const Data &receive, Comm &comm) {
  Operation operation(WEFT_COLL_ALLGATHER, comm);
  set_receive(operation, receive);
  contribute(operation, send, true);
  return operation;
}

Operation allgatherv(const LaterData &send, void *recvbuf, const Numbers &counts,
                     const Numbers &displacements, Datatype &type, Comm &comm) {
  Operation operation(WEFT_COLL_ALLGATHERV, comm);
  list_side(operation, receive_side, recvbuf, counts, displacements, type);
  contribute(operation, send, true);
  return operation;
}

Operation alltoall(const LaterData &send, const Data &receive, Comm &comm) {
  Operation operation(WEFT_COLL_ALLTOALL, comm);
  set_receive(operation, receive);
  if (swaps_in_place(operation, send.base)) return operation;
  set_send(operation, send.get());
  refuse_aliases(operation.call.send.buffer, operation.call.receive.buffer);
  return operation;
}

Operation alltoallv(const void *sendbuf, const Numbers &send_counts,
                    const Numbers &send_displacements, Later<Datatype> send_type, void *recvbuf,
                    const Numbers &counts, const Numbers &displacements, Datatype &type,
                    Comm &comm) {
  Operation operation(WEFT_COLL_ALLTOALLV, comm);
  list_side(operation, receive_side, recvbuf, counts, displacements, type);
  if (swaps_in_place(operation, sendbuf)) return operation;
  list_side(operation, send_side, sendbuf, send_counts, send_displacements, send_type.get());
  refuse_aliased_block(operation);
  return operation;
}

Operation alltoallw(const void *sendbuf, const Numbers &send_counts, const Numbers &send_offsets,
                    Handles<Datatype> send_types, void *recvbuf, const Numbers &counts,
                    const Numbers &offsets, Handles<Datatype> types, Comm &comm) {
  Operation operation(WEFT_COLL_ALLTOALLV, comm);
  list_side(operation, receive_side, recvbuf, counts, offsets, types);
  if (swaps_in_place(operation, sendbuf)) return operation;
  list_side(operation, send_side, sendbuf, send_counts, send_offsets, send_types);
  refuse_aliased_block(operation);
  return operation;
}

template struct Forms<barrier>;
template struct Forms<bcast>;
template struct Forms<gather>;
template struct Forms<gatherv>;
template struct Forms<scatter>;
template struct Forms<scatterv>;
template struct Forms<allgather>;
template struct Forms<allgatherv>;
template struct Forms<alltoall>;
template struct Forms<alltoallv>;
template struct Forms<alltoallw>;

} // namespace weft::mpi
