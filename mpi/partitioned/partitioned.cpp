#include "mpi/partitioned/partitioned.hpp"

#include "framework/failures/failures.hpp"
#include "mpi/fault_tolerance/errors.hpp"

#include <weft/buffers.hpp>
#include <weft/peers.h>

namespace weft::mpi {
namespace {

weft_buffer checked_buffer(const void *base, int partitions, Count count, Datatype &type) {
  Count elements = 0;
  if (__builtin_mul_overflow(not_negative(count, "count", MPI_ERR_COUNT), partitions, &elements))
    fail(MPI_ERR_COUNT, "{} partitions of {} elements are more than a count holds", partitions,
         count);
  return checked_data(base, elements, type, {"buf", "count", "datatype"}).buffer;
}

} // namespace

PartitionedRequest::PartitionedRequest(weft_transfer_kind kind, const void *base, int partitions,
                                       Count count, Datatype &type, int rank, int tag, Comm &comm)
    : Request(comm, Life::persistent), type_(type),
      buffer_(checked_buffer(base, partitions, count, type)), partition_count_(partitions),
      partition_bytes_(partitions == 0 ? 0 : count * type.size()),
      plan_transfer_(*this, kind, weft_buffer{&plan_, sizeof plan_, weft_byte_layout()}, rank, tag,
                     comm.partition_plans()) {}

void PartitionedRequest::needs(weft_need_visitor visit, void *context) {
  plan_transfer_.needs(visit, context);
  bool awaits_peer = plan_transfer_.pending();
  for (const Piece &piece : pieces_) {
    piece.transfer.needs(visit, context);
    awaits_peer |= piece.transfer.pending();
  }
  if (!awaits_peer) visit(context, {nullptr, weft_self(), WEFT_DEED_READY});
}

void PartitionedRequest::require_unpoisoned() const {
  if (!failures::have_occurred) return;
  if (weft_is_poison(plan_transfer_.result)) throw error_of_poison(plan_transfer_, owner());
  for (const Piece &piece : pieces_)
    if (weft_is_poison(piece.transfer.result)) throw error_of_poison(piece.transfer, owner());
}

void PartitionedRequest::abandon() {
  if (active())
    throw Error(MPI_ERR_REQUEST, "the partitioned request is active: wait for it first", owner());
}

// Keeps the request alive for the exchange, even if it is freed. Otherwise later ones would be
// paired wrongly.
void PartitionedRequest::exchange_plan() {
  retain();
  plan_transfer_.call_at_end();
  if (plan_transfer_.start()) end_plan_transfer();
}

void PartitionedRequest::end_plan_transfer() {
  is_planned_ = true;
  planned();
  if (pending()) end_step();
  release();
}

void PartitionedRequest::cut() {
  const weft_layout &element = *buffer_.layout;
  const Count room = std::min(plan_.total_bytes, buffer_bytes());
  for (int index = 0; index < plan_.piece_count(); ++index) {
    const Count offset = std::min(index * plan_.piece_bytes, room);
    const Count size = std::min(plan_.piece_bytes, room - offset);
    std::unique_ptr<std::byte[]> staging;
    weft_buffer part{nullptr, size, weft_byte_layout()};
    if (element.dense || size == 0) {
      part.base = displaced(weft_buffer_run(&buffer_), offset);
    } else if (offset % element.size == 0 && size % element.size == 0) {
      part = {displaced(buffer_.base, offset / element.size * element.extent), size / element.size,
              &element};
    } else {
      staging = std::make_unique_for_overwrite<std::byte[]>(size);
      part.base = staging.get();
    }
    Piece &piece = pieces_.emplace_back(*this, part, static_cast<int>(plan_.first_tag) + index);
    piece.staging = std::move(staging);
    piece.offset = offset;
  }
}

void PartitionedRequest::begin_round() {
  begin();
  device_failures_ = {};
  if (std::cmp_greater(buffer_bytes(), progress::async::largest_small_message))
    advance_asynchronously();
  for (Piece &piece : pieces_) piece.is_over = false;
  steps_left_ = is_planned_ ? 1 : 2;
}

void PartitionedRequest::end_step() {
  if (--steps_left_ == 0) complete();
}

void PartitionedRequest::require_partition(int partition, const char *name) const {
  if (partition < 0 || partition >= partition_count_)
    throw Error(MPI_ERR_ARG,
                fmt::format("{} is {}, but the request has {} partitions", name, partition,
                            partition_count_),
                owner());
}

PartitionedRequest::Piece::Piece(PartitionedRequest &whole, const weft_buffer &buffer, int tag)
    : whole(whole), transfer(*this, whole.plan_transfer_.kind, buffer, whole.plan_transfer_.rank,
                             tag, static_cast<Comm *>(whole.owner())->partitions()) {}

void PartitionedRequest::Piece::start() {
  ++whole.steps_left_;
  transfer.call_at_end();
  if (transfer.start()) end();
}

void PartitionedRequest::Piece::end() {
  if (staging) weft_unpack(&whole.buffer_, offset, staging.get(), transfer.buffer.count);
  is_over = true;
  whole.end_step();
}

} // namespace weft::mpi
