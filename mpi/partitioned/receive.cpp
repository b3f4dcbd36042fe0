#include "mpi/partitioned/partitioned.hpp"

namespace weft::mpi {
namespace {

class PartitionedReceive final : public PartitionedRequest {
public:
  PartitionedReceive(void *base, int partitions, Count count, Datatype &type, int source, int tag,
                     Comm &comm)
      : PartitionedRequest(WEFT_RECEIVE, base, partitions, count, type, source, tag, comm) {}
  using PartitionedRequest::exchange_plan;

  void start() override {
    begin_round();
    if (is_planned()) post_pieces();
  }

  void report(MPI_Status *status) override {
    PartitionedRequest::report(status);
    set_status(status, plan_transfer().matched_rank, plan_transfer().matched_tag,
               std::min(plan_.total_bytes, buffer_bytes()));
    if (plan_.total_bytes > buffer_bytes())
      throw Error(MPI_ERR_TRUNCATE,
                  fmt::format("rank {} sends {} bytes, but partitions, count and datatype give "
                              "room for {}",
                              plan_transfer().matched_rank, plan_.total_bytes, buffer_bytes()),
                  owner());
  }

  bool test(int partition) {
    require_partition(partition, "partition");
    const bool arrived =
        progress::Waiter([=, this] { return has_arrived(partition); },
                         [this](weft_need_visitor visit, void *context) { needs(visit, context); })
            .test();
    raise_device_failure();
    require_unpoisoned();
    return arrived;
  }

private:
  void planned() override {
    cut();
    if (active()) post_pieces();
  }

  void post_pieces() {
    for (Piece &piece : pieces_) piece.start();
    end_step();
  }

  bool has_arrived(int partition) const {
    if (!pending()) return true;
    if (!is_planned()) return false;
    const Count begin = partition * partition_bytes();
    const Count end = std::min(begin + partition_bytes(), plan_.total_bytes);
    if (begin >= end) return false; // A partition with no bytes arrives with the whole.
    for (Count index = begin / plan_.piece_bytes; index * plan_.piece_bytes < end; ++index)
      if (!pieces_[index].is_over) return false;
    return true;
  }
};

} // namespace

Ref<Request> precv_init(void *base, int partitions, Count count, Datatype &type, int source,
                        int tag, Comm &comm, Info * /*info*/) {
  auto receive = make<PartitionedReceive>(base, partitions, count, type, source, tag, comm);
  receive->exchange_plan();
  return receive;
}

bool parrived(Request *request, int partition) {
  if (request == nullptr || !request->active()) return true;
  if (auto *receive = dynamic_cast<PartitionedReceive *>(request)) return receive->test(partition);
  throw Error(MPI_ERR_REQUEST, "the request is not from MPI_Precv_init", request->owner());
}

} // namespace weft::mpi
