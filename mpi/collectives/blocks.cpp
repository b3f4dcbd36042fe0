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
  check_data(base == MPI_BOTTOM ? start : base, count, type, names);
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

[[gnu::flatten]] BlockList list_blocks(int size, const void *base, Numbers counts,
                                       Numbers displacements, Datatype &type, DataNames names) {
  BlockList list{
      .blocks = PooledVector<Buffer>(size), .types = PooledVector<Ref<Datatype>>(1), .base = base};
  list.types.front() = type;
  // The blocks of one array are in one kind of memory, so one of them is enough to ask about.
  const weft_layout *layout = nullptr;
  for (int index = 0; index < size; ++index) {
    Buffer &block = list.blocks[index];
    block =
        checked_block(base, displacements[index] * type.extent(), counts.count(index), type, names);
    if (block.count != 0 && (layout == nullptr || base == MPI_BOTTOM))
      layout = located(block.base, block.count, type).layout;
    if (block.count != 0) block.layout = layout;
  }
  return list;
}

BlockList list_blocks(int size, const void *base, Numbers counts, Numbers offsets,
                      Handles<Datatype> types, DataNames names) {
  BlockList list{.blocks = PooledVector<Buffer>(size, bytes(nullptr, 0)), .base = base};
  for (int index = 0; index < size; ++index) {
    const Count count = counts.count(index);
    if (count == 0) continue; // Programs leave the types of empty blocks unset.
    Datatype &type = types[index];
    list.blocks[index] =
        located(checked_block(base, offsets[index], count, type, names).base, count, type);
    list.types.emplace_back(type);
  }
  return list;
}

} // namespace weft::mpi
