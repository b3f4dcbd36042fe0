#include "mpi/collectives/staging.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

// All the data of one side of a call. `listed` has its blocks, if they differ.
std::vector<Buffer> data_of(const weft_blocks &side, const BlockList *listed, int block_count) {
  if (side.buffer.count != 0) return {blocks(side.buffer, 0, block_count)};
  if (side.each == nullptr) return {};
  return {listed->blocks.begin(), listed->blocks.end()};
}

} // namespace

void stage_device_buffers(Operation &operation) {
  Call &call = operation.call;
  if (call.kind == WEFT_COLL_BARRIER) return; // It has no buffers.
  if (device::accelerators_in_use().empty()) return;
  Operation::Lists *lists = operation.lists.get();
  BlockList *receive_list = lists != nullptr ? &lists->receive : nullptr;
  BlockList *send_list = lists == nullptr                      ? nullptr
                         : call.send.each == call.receive.each ? receive_list
                                                               : &lists->send;
  std::vector<Buffer> inputs = data_of(call.send, send_list, operation.blocks_sent());
  std::vector<Buffer> outputs = data_of(call.receive, receive_list, operation.blocks_received());
  if (call.kind == WEFT_COLL_BCAST) {
    const bool is_root = operation.comm->is_inter() ? call.root == WEFT_ROOT_HERE
                                                    : call.root == operation.comm->rank();
    (is_root ? outputs : inputs).clear();
  }
  // The root's own block stays where it is, in a buffer that the program may have made read-only.
  if (call.in_place && (call.kind == WEFT_COLL_SCATTER || call.kind == WEFT_COLL_SCATTERV))
    outputs.clear();

  const auto is_on_device = [](const Buffer &buffer) { return buffer.layout->on_device; };
  if (std::ranges::none_of(inputs, is_on_device) && std::ranges::none_of(outputs, is_on_device))
    return;
  operation.mirror = std::make_unique<HostMirror>(inputs, outputs,
                                                  operation.reduction.apply != nullptr
                                                      ? HostMirror::Form::same_layout
                                                      : HostMirror::Form::packed);
  const HostMirror &mirror = *operation.mirror;
  if (lists != nullptr) {
    const bool is_sliced = call.kind == WEFT_COLL_REDUCE_SCATTER;
    for (Buffer &block : lists->send.blocks)
      block = mirror.mirrored(block, is_sliced ? call.send.buffer : block);
    for (Buffer &block : lists->receive.blocks) block = mirror.mirrored(block);
  }
  call.send.buffer = mirror.mirrored(call.send.buffer);
  call.receive.buffer = mirror.mirrored(call.receive.buffer);
}

} // namespace weft::mpi
