#include "mpi/partitioned/partitioned.hpp"

#include <climits>
#include <unordered_set>

namespace weft::mpi {
namespace {

// The tags of one request's pieces. Tags are reused as late as possible, because a receiver may
// still be taking the pieces of a request that the sender has freed.
class TagRange {
public:
  TagRange() {
    static int latest = 0;
    do index_ = latest = (latest + 1) % (INT_MAX / most_pieces);
    while (!taken().insert(index_).second);
  }
  ~TagRange() { taken().erase(index_); }
  TagRange(const TagRange &) = delete;
  TagRange &operator=(const TagRange &) = delete;

  int first() const { return index_ * most_pieces; }

private:
  static std::unordered_set<int> &taken() {
    static auto *const indices = new std::unordered_set<int>;
    return *indices;
  }

  int index_;
};

class PartitionedSend final : public PartitionedRequest {
public:
  PartitionedSend(const void *base, int partitions, Count count, Datatype &type, int dest, int tag,
                  Comm &comm)
      : PartitionedRequest(WEFT_SEND, base, partitions, count, type, dest, tag, comm),
        partitions_per_piece_(buffer_bytes() == 0 ? partitions
                                                  : (partitions - 1) / most_pieces + 1) {
    plan_ = {buffer_bytes(), std::max<Count>(partition_bytes() * partitions_per_piece_, 1),
             tags_.first()};
    cut();
  }
  using PartitionedRequest::exchange_plan;

  void start() override {
    is_ready_.assign(partition_count(), false);
    ready_in_piece_.assign(pieces_.size(), 0);
    unready_ = partition_count();
    begin_round();
    if (unready_ > 0) return;
    pieces_.front().start();
    end_step();
  }

  void require_unready(int partition, const char *name) const {
    require_partition(partition, name);
    if (!active()) throw Error(MPI_ERR_REQUEST, "the request has not been started", owner());
    if (is_ready_[partition])
      throw Error(MPI_ERR_ARG, fmt::format("partition {} is ready already", partition), owner());
  }

  void mark_ready(int partition, const char *name) {
    require_unready(partition, name);
    is_ready_[partition] = true;
    const int index = partition / partitions_per_piece_;
    const int members =
        std::min(partitions_per_piece_, partition_count() - index * partitions_per_piece_);
    if (++ready_in_piece_[index] == members) pieces_[index].start();
    if (--unready_ == 0) end_step();
  }

private:
  TagRange tags_;
  int partitions_per_piece_;
  std::vector<bool> is_ready_;
  std::vector<int> ready_in_piece_;
  int unready_ = 0;
};

PartitionedSend &as_send(Request &request) {
  if (auto *send = dynamic_cast<PartitionedSend *>(&request)) return *send;
  throw Error(MPI_ERR_REQUEST, "the request is not from MPI_Psend_init", request.owner());
}

} // namespace

Ref<Request> psend_init(const void *base, int partitions, Count count, Datatype &type, int dest,
                        int tag, Comm &comm, Info * /*info*/) {
  auto send = make<PartitionedSend>(base, partitions, count, type, dest, tag, comm);
  send->exchange_plan();
  return send;
}

void pready(int partition, Request &request) {
  as_send(request).mark_ready(partition, "partition");
}

void pready_range(int low, int high, Request &request) {
  PartitionedSend &send = as_send(request);
  send.require_unready(low, "partition_low");
  send.require_unready(high, "partition_high");
  if (low > high)
    throw Error(MPI_ERR_ARG,
                fmt::format("partition_low ({}) is above partition_high ({})", low, high),
                request.owner());
  for (int partition = low; partition <= high; ++partition) send.mark_ready(partition, "partition");
}

void pready_list(std::span<const int> partitions, Request &request) {
  constexpr const char *name = "a member of array_of_partitions";
  PartitionedSend &send = as_send(request);
  for (const int partition : partitions) send.require_unready(partition, name);
  for (const int partition : partitions) send.mark_ready(partition, name);
}

} // namespace weft::mpi
