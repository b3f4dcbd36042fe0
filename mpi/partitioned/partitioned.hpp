// What partitioned sends and receives share.
//
// At its init call the sender sends its plan under the program's tag, which pairs the two requests.
// In every round the data then go as pieces: runs of whole partitions of the sender's, each a
// message with a tag of its own that leaves when its last partition is ready.
#pragma once

#include "mpi/partitioned/api.hpp"
#include "mpi/point_to_point/transfer.hpp"

#include <algorithm>
#include <deque>

namespace weft::mpi {

// Bounds a request's transfers, however many partitions it has.
inline constexpr int most_pieces = 256;

struct Plan {
  Count total_bytes = 0;
  Count piece_bytes = 1; // The last piece may be shorter.
  std::int64_t first_tag = 0;

  // There is always a piece, since even empty partitions must tell the receiver that they are
  // ready.
  int piece_count() const {
    return std::max(static_cast<int>((total_bytes + piece_bytes - 1) / piece_bytes), 1);
  }
};

class PartitionedRequest : public Request {
public:
  void needs(weft_need_visitor visit, void *context) override;
  void abandon() override;
  void report(MPI_Status *status) override {
    Request::report(status);
    raise_device_failure();
    require_unpoisoned();
  }
  void raise_device_failure() const { device_failures_.raise(buffer_, owner()); }
  // Throws an Error if a message of this round has failed for a death or a revocation.
  void require_unpoisoned() const;

protected:
  PartitionedRequest(weft_transfer_kind kind, const void *base, int partitions, Count count,
                     Datatype &type, int rank, int tag, Comm &comm);

  // One of the messages that are sent in every round.
  struct Piece {
    Piece(PartitionedRequest &whole, const weft_buffer &buffer, int tag);
    void start();
    void end();

    PartitionedRequest &whole;
    CallingTransfer<Piece, &Piece::end> transfer;
    // Holds a piece that begins or ends within one of the receiver's gapped elements.
    std::unique_ptr<std::byte[]> staging;
    Count offset = 0;
    bool is_over = false;
  };

  // Sends or receives `plan_`, and then calls `planned`.
  void exchange_plan();
  virtual void planned() {}
  bool is_planned() const { return is_planned_; }
  const Transfer &plan_transfer() const { return plan_transfer_; }

  // Makes the pieces of `plan_`, leaving out the bytes for which the buffer has no room.
  void cut();
  // A round lasts until the plan is exchanged, `end_step` is called, and the started pieces have
  // ended.
  void begin_round();
  void end_step();

  void require_partition(int partition, const char *name) const;
  Count partition_bytes() const { return partition_bytes_; }
  int partition_count() const { return partition_count_; }
  Count buffer_bytes() const { return partition_bytes_ * partition_count_; }

  Plan plan_;
  std::deque<Piece> pieces_;

private:
  void end_plan_transfer();

  Ref<Datatype> type_;
  weft_buffer buffer_;
  DeviceFailures device_failures_;
  int partition_count_;
  Count partition_bytes_;
  CallingTransfer<PartitionedRequest, &PartitionedRequest::end_plan_transfer> plan_transfer_;
  bool is_planned_ = false;
  int steps_left_ = 0;
};

} // namespace weft::mpi
