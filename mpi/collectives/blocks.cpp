#include "mpi/collectives/blocks.hpp"

namespace weft::mpi {
namespace {

Operation::Lists &lists_of(Operation &operation) {
  if (!operation.lists) operation.lists = std::make_unique<Operation::Lists>();
  return *operation.lists;
}

Buffer checked_block(const void *base, Count offset, Count count, Datatype &type, DataNames names) {
  // With MPI_BOTTOM, the offset may be all of the address.
  void *start = displaced(base, offset);
  checked_data(base == MPI_BOTTOM ? start : base, count, type, names);
  return type.buffer(start, count);
}

} // namespace

void set_send(Operation &operation, BlockList list) {
  operation.call.send.each = list.blocks.data();
  lists_of(operation).send = std::move(list);
}

void set_receive(Operation &operation, BlockList list) {
  operation.call.receive.each = list.blocks.data();
  lists_of(operation).receive = std::move(list);
}

BlockList list_blocks(int size, const void *base, Numbers counts, Numbers displacements,
                      Datatype &type, DataNames names) {
  BlockList list{.types = {type}, .base = base};
  list.blocks.reserve(size);
  for (int index = 0; index < size; ++index)
    list.blocks.push_back(checked_block(base, displacements[index] * type.extent(),
                                        counts.count(index), type, names));
  return list;
}

BlockList list_blocks(int size, const void *base, Numbers counts, Numbers offsets,
                      Handles<Datatype> types, DataNames names) {
  BlockList list{.blocks = PooledVector<Buffer>(size, bytes(nullptr, 0)), .base = base};
  for (int index = 0; index < size; ++index) {
    const Count count = counts.count(index);
    if (count == 0) continue; // Programs leave the types of empty blocks unset.
    Datatype &type = types[index];
    list.blocks[index] = checked_block(base, offsets[index], count, type, names);
    list.types.emplace_back(type);
  }
  return list;
}

} // namespace weft::mpi
