// The collectives that combine data.
#include "mpi/collectives/api.hpp"
#include "mpi/collectives/blocks.hpp"
#include "mpi/collectives/running.hpp"

namespace weft::mpi {
namespace {

[[gnu::always_inline]] inline Buffer checked_operand(const void *base, const char *name,
                                                     Count count, Datatype &type) {
  return checked_data(base, count, type, {name, "count", "datatype"}).buffer;
}

// Sets a reduction's input. If this rank has an output, that must be set already.
[[gnu::always_inline]] inline void contribute(Operation &operation, const void *sendbuf,
                                              const void *recvbuf, Count count, Datatype &type,
                                              bool may_be_in_place = true) {
  if (take_in_place(operation, sendbuf, "sendbuf", may_be_in_place)) {
    operation.call.send.buffer = checked_operand(recvbuf, "recvbuf", count, type);
    return;
  }
  operation.call.send.buffer = checked_operand(sendbuf, "sendbuf", count, type);
  refuse_aliases(operation.call.send.buffer, operation.call.receive.buffer);
}

Operation reduction_for_all(weft_coll_kind kind, const void *sendbuf, void *recvbuf, Count count,
                            Datatype &type, Op &op, Comm &comm) {
  Operation operation(kind, comm);
  operation.reduction = op.bind(type);
  // An exclusive scan gives rank 0 nothing.
  const bool receives = kind != WEFT_COLL_EXSCAN || comm.rank() != 0;
  operation.call.receive.buffer = checked_operand(recvbuf, "recvbuf", receives ? count : 0, type);
  contribute(operation, sendbuf, recvbuf, count, type);
  // Rank 0 checks too, or it alone would go ahead with a call that the others refuse.
  if (!receives && !operation.call.in_place)
    refuse_aliases(operation.call.send.buffer, located(recvbuf, count, type));
  return operation;
}

template <class CountOf>
Operation reduction_in_parts(const void *sendbuf, void *recvbuf, CountOf count_of, Datatype &type,
                             Op &op, Comm &comm) {
  Operation operation(WEFT_COLL_REDUCE_SCATTER, comm);
  operation.reduction = op.bind(type);
  const Buffer input = type.buffer(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, 0);
  BlockList parts;
  Count total = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    parts.blocks.push_back(slice(input, total, count_of(rank)));
    total += parts.blocks.back().count;
  }
  operation.call.receive.buffer = checked_operand(recvbuf, "recvbuf", count_of(comm.rank()), type);
  contribute(operation, sendbuf, recvbuf, total, type);
  for (Buffer &part : parts.blocks) part.layout = operation.call.send.buffer.layout;
  set_send(operation, std::move(parts));
  return operation;
}

Comm &refuse_inter(Comm &comm) {
  if (comm.is_inter()) fail(MPI_ERR_COMM, "comm is an intercommunicator, which has no scans");
  return comm;
}

} // namespace

Operation reduce(const void *sendbuf, void *recvbuf, Count count, Later<Datatype> type,
                 Later<Op> op, int root, Comm &comm) {
  Operation operation(WEFT_COLL_REDUCE, comm);
  const Role role = take_root(operation, root);
  if (!role.is_root && !role.is_member) return operation;
  Datatype &element = type.get();
  operation.reduction = op.get().bind(element);
  if (role.is_root)
    operation.call.receive.buffer = checked_operand(recvbuf, "recvbuf", count, element);
  if (role.is_member) contribute(operation, sendbuf, recvbuf, count, element, role.is_root);
  return operation;
}

Operation allreduce(const void *sendbuf, void *recvbuf, Count count, Datatype &type, Op &op,
                    Comm &comm) {
  return reduction_for_all(WEFT_COLL_ALLREDUCE, sendbuf, recvbuf, count, type, op, comm);
}

Operation scan(const void *sendbuf, void *recvbuf, Count count, Datatype &type, Op &op,
               Comm &comm) {
  return reduction_for_all(WEFT_COLL_SCAN, sendbuf, recvbuf, count, type, op, refuse_inter(comm));
}

Operation exscan(const void *sendbuf, void *recvbuf, Count count, Datatype &type, Op &op,
                 Comm &comm) {
  return reduction_for_all(WEFT_COLL_EXSCAN, sendbuf, recvbuf, count, type, op, refuse_inter(comm));
}

Operation reduce_scatter_block(const void *sendbuf, void *recvbuf, Count count, Datatype &type,
                               Op &op, Comm &comm) {
  const auto count_of = [count](int /*rank*/) { return count; };
  return reduction_in_parts(sendbuf, recvbuf, count_of, type, op, comm);
}

Operation reduce_scatter(const void *sendbuf, void *recvbuf, Numbers counts, Datatype &type, Op &op,
                         Comm &comm) {
  const auto count_of = [counts](int rank) { return counts.count(rank); };
  return reduction_in_parts(sendbuf, recvbuf, count_of, type, op, comm);
}

template struct Forms<reduce>;
template struct Forms<allreduce>;
template struct Forms<scan>;
template struct Forms<exscan>;
template struct Forms<reduce_scatter_block>;
template struct Forms<reduce_scatter>;

} // namespace weft::mpi
