// Checks that the collectives share, and the ways in which a program lists blocks.
#pragma once

#include "mpi/collectives/operation.hpp"
#include "mpi/data.hpp"

namespace weft::mpi {

// What a rank does in a collective that has a root.
struct Role {
  bool is_root;
  bool is_member; // Has a block of its own. On an intercommunicator, those across from the root do.
};

// Checks `root`, stores it in the call, and returns this rank's role.
inline Role take_root(Operation &operation, int root) {
  const Comm &comm = *operation.comm;
  if (comm.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL)) {
    operation.call.root = root == MPI_ROOT ? WEFT_ROOT_HERE : WEFT_ROOT_BESIDE;
    return {.is_root = root == MPI_ROOT, .is_member = false};
  }
  if (root < 0 || root >= comm.addressed_size())
    fail(MPI_ERR_ROOT, "root is {}, but the {} has {} ranks", root,
         comm.is_inter() ? "remote group" : "communicator", comm.addressed_size());
  operation.call.root = root;
  return {.is_root = !comm.is_inter() && root == comm.rank(), .is_member = true};
}

// Whether `base` is MPI_IN_PLACE, which is then noted in the call. Fails where that is not allowed.
inline bool take_in_place(Operation &operation, const void *base, const char *name,
                          bool allowed_here = true) {
  if (base != MPI_IN_PLACE) return false;
  if (operation.comm->is_inter())
    fail(MPI_ERR_BUFFER, "{} is MPI_IN_PLACE, which an intercommunicator does not allow", name);
  if (!allowed_here) fail(MPI_ERR_BUFFER, "{} is MPI_IN_PLACE, which only the root may pass", name);
  operation.call.in_place = true;
  return true;
}

// `in_place_name` is the argument that would be MPI_IN_PLACE in a correct call.
inline void refuse_aliases(const Buffer &send, const Buffer &receive,
                           const char *in_place_name = "sendbuf") {
  if (send.base != nullptr && same_place(send, receive) && size_of(send) > 0 && receive.count > 0)
    fail(MPI_ERR_BUFFER, "sendbuf and recvbuf name the same memory; pass MPI_IN_PLACE as {}",
         in_place_name);
}

// Fails if the block that this rank sends to itself is also where it receives that block. Both
// sides of the call must have been set.
inline void refuse_aliased_block(const Operation &operation) {
  if (operation.comm->is_inter()) return;
  const int rank = operation.comm->rank();
  refuse_aliases(block(operation.call.send, rank), block(operation.call.receive, rank));
}

inline void set_send(Operation &operation, const Data &data) {
  operation.call.send.buffer = data.by_fields();
  operation.send_type = data.type;
}

inline void set_receive(Operation &operation, const Data &data) {
  operation.call.receive.buffer = data.by_fields();
  operation.receive_type = data.type;
}

void set_send(Operation &operation, BlockList list);
void set_receive(Operation &operation, BlockList list);

inline constexpr DataNames send_names{"sendbuf", "sendcount", "sendtype"};
inline constexpr DataNames receive_names{"recvbuf", "recvcount", "recvtype"};

// These two fill an empty list. The `size` blocks of a "v" form are all of one type, with
// displacements in its extents.
void list_blocks(BlockList &list, int size, const void *base, const Numbers &counts,
                 const Numbers &displacements, Datatype &type, const DataNames &names);
// Those of a "w" form are each of its own type, with displacements in bytes.
void list_blocks(BlockList &list, int size, const void *base, const Numbers &counts,
                 const Numbers &offsets, const Handles<Datatype> &types, const DataNames &names);

// Where an operation keeps one side of its call, and what that side's arguments are called.
struct Side {
  BlockList Operation::Lists::*list;
  weft_blocks Call::*blocks;
  DataNames names;
};
inline constexpr Side send_side{&Operation::Lists::send, &Call::send, send_names};
inline constexpr Side receive_side{&Operation::Lists::receive, &Call::receive, receive_names};

// Sets a side of the call to a block for each rank that the communicator addresses.
template <class Types>
void list_side(Operation &operation, const Side &side, const void *base, const Numbers &counts,
               const Numbers &displacements, Types &types) {
  BlockList &list = operation.own_lists().*side.list;
  list_blocks(list, operation.comm->addressed_size(), base, counts, displacements, types,
              side.names);
  (operation.call.*side.blocks).each = list.blocks.data();
}

} // namespace weft::mpi
