#include "mpi/collectives/fingerprint.hpp"

namespace weft::mpi {

AgreedData agreed_data_of_lists(const Operation &operation) {
  const auto total_of = [](const BlockList &list) {
    Count total = 0;
    for (const Buffer &block : list.blocks)
      total += agreed_data_of(list.types.front().get(), block).count;
    return AgreedData{list.types.front().get(), total};
  };
  switch (operation.call.kind) {
  case WEFT_COLL_REDUCE_SCATTER:
    return {operation.reduction.type.get(), operation.call.send.buffer.count};
  case WEFT_COLL_SCATTERV: return total_of(operation.lists->send);
  case WEFT_COLL_GATHERV:
  case WEFT_COLL_ALLGATHERV: return total_of(operation.lists->receive);
  default: return {}; // Each pair of ranks may have its own amount and type.
  }
}

} // namespace weft::mpi
