#include "mpi/collectives/blocks.hpp"

namespace weft::mpi {
namespace {

void *checked_start(const void *base, Count offset, Count count, Datatype &type,
                    const DataNames &names) {
  // With MPI_BOTTOM, the offset may be all of the address.
  void *start = displaced(base, offset);
  check_data(base == MPI_BOTTOM ? start : base, count, type, names);
  return start;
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

[[gnu::flatten]] void list_blocks(BlockList &list, int size, const void *base,
                                  const Numbers &counts, const Numbers &displacements,
                                  Datatype &type, const DataNames &names) {
  list.base = base;
  list.type = type;
  list.blocks = PooledVector<Buffer>(size);
  // The blocks of one array are in one kind of memory, so one of them is enough to ask about.
  const weft_layout *layout = nullptr;
  for (int index = 0; index < size; ++index) {
    const Count count = counts.count(index);
    void *start = checked_start(base, displacements[index] * type.extent(), count, type, names);
    if (count != 0 && (layout == nullptr || base == MPI_BOTTOM))
      layout = located(start, count, type).layout;
    list.blocks[index] = {start, count, count != 0 ? layout : &type.layout()};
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
    list.blocks[index] =
        located(checked_start(base, offsets[index], count, type, names), count, type);
    list.types.emplace_back(type);
  }
}

} // namespace weft::mpi
