#include "mpi/collectives/blocks.hpp"

namespace weft::mpi {
namespace {

void check_block(const void *base, const void *start, Count count, Datatype &type,
                 const DataNames &names) {
  // With MPI_BOTTOM, the block's offset may be all of the address.
  check_data(base == MPI_BOTTOM ? start : base, count, type, names);
}

} // namespace

void set_send(Operation &operation, BlockList list) {
  operation.call.send.each = list.blocks.data();
  operation.own_lists().send = std::move(list);
}

void set_receive(Operation &operation, BlockList list) {
  operation.call.receive.each = list.blocks.data();
  operation.own_lists().receive = std::move(list);
}

[[gnu::flatten, gnu::noinline]] void list_blocks(BlockList &list, int size, const void *base,
                                                 const Numbers &counts,
                                                 const Numbers &displacements, Datatype &type,
                                                 const DataNames &names) {
  list.base = base;
  list.type = type;
  list.blocks = PooledVector<Buffer>(size);
  const Count extent = type.extent();
  Count longest = 0;
  for (int index = 0; Buffer & block : list.blocks) {
    const Count count = counts.count(index);
    block = type.buffer(displaced(base, displacements[index++] * extent), count);
    longest = std::max(longest, count);
  }
  check_elements(longest, type, names);
  if (is_ordinary_address(base)) [[likely]]
    return;
  // The blocks of one array are in one kind of memory, so one of them is enough to ask about.
  const weft_layout *layout = nullptr;
  for (Buffer &block : list.blocks) {
    check_block(base, block.base, block.count, type, names);
    if (block.count == 0) continue;
    if (layout == nullptr || base == MPI_BOTTOM)
      layout = located(block.base, block.count, type).layout;
    block.layout = layout;
  }
}

void list_blocks(BlockList &list, int size, const void *base, const Numbers &counts,
                 const Numbers &offsets, const Handles<Datatype> &types, const DataNames &names) {
  list.base = base;
  list.blocks.assign(size, bytes(nullptr, 0));
  for (int index = 0; index < size; ++index) {
    const Count count = counts.count(index);
    if (count == 0) continue; // Programs leave the types of empty blocks unset.
    Datatype &type = types[index];
    const void *start = displaced(base, offsets[index]);
    check_block(base, start, count, type, names);
    list.blocks[index] = located(start, count, type);
    list.types.emplace_back(type);
  }
}

} // namespace weft::mpi
