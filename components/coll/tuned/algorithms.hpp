// Algorithms for intracommunicators of at least two ranks.
#pragma once

#include <weft/coll.hpp>

namespace weft::tuned {

// Few steps, for short data.
Task allreduce_recursive_doubling(Team team, const Call &call);
Task reduce_scatter_recursive_doubling(Team team, const Call &call);
Task scan_recursive_doubling(Team team, const Call &call);
Task allgather_bruck(Team team, const Call &call);
Task alltoall_bruck(Team team, const Call &call);
Task gather_binomial(Team team, const Call &call);
Task scatter_binomial(Team team, const Call &call);

// Few bytes through any one rank, for long data.
Task allreduce_halving_doubling(Team team, const Call &call);
Task allreduce_ring(Team team, const Call &call);
Task allgather_ring(Team team, const Call &call);
Task alltoall_pairwise(Team team, const Call &call);
Task reduce_scatter_pairwise(Team team, const Call &call);
Task bcast_scatter_allgather(Team team, const Call &call);
Task bcast_pipeline(Team team, const Call &call, int fan_out);
Task reduce_halving_doubling(Team team, const Call &call);
Task reduce_pipeline(Team team, const Call &call);

// A buffer's packed bytes as one run, which all ranks can cut alike whatever their types. A dense
// buffer is used in place, and any other through a temporary.
class PackedBytes {
public:
  PackedBytes(const Buffer &data, bool is_source)
      : data_(data), staging_(data.layout->dense ? 0 : size_of(data)), is_source_(is_source) {
    if (is_source) copy(staging_, data);
  }
  Buffer run() const {
    return data_.layout->dense ? bytes(weft_buffer_run(&data_), size_of(data_)) : Buffer(staging_);
  }
  void deliver() const {
    if (!is_source_) copy(data_, staging_);
  }

private:
  Buffer data_;
  Scratch staging_;
  bool is_source_;
};

} // namespace weft::tuned
