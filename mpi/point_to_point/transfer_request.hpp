// The request of one send or receive. Its start is inline, so that MPI_Irecv goes straight to the
// pml.
#pragma once

#include "mpi/point_to_point/transfer.hpp"

#include <weft/task.hpp>

namespace weft::mpi {

// Whether a small receive of this size should advance asynchronously. Small ones need no polls,
// until so many have been posted at once that their sender might run out of credit. So this says
// yes once for each half of a default window.
inline bool ends_large_burst(std::size_t size) {
  constexpr std::size_t burst_bytes = 64U << 10U, overhead_bytes = 128;
  static std::uint64_t round = 0;
  static std::size_t posted_bytes = 0;
  if (round != progress::busy_rounds()) posted_bytes = 0;
  round = progress::busy_rounds();
  posted_bytes += overhead_bytes + size;
  if (posted_bytes < burst_bytes) [[likely]]
    return false;
  posted_bytes = 0;
  return true;
}

// A wait reads the transfer's result directly, so the request needs no callback at its end, unless
// it is to advance asynchronously or the program has freed the request.
class TransferRequest final : public Request {
public:
  [[gnu::always_inline]] TransferRequest(weft_transfer_kind kind, const Data &data, int rank,
                                         int tag, Comm &comm, Life life)
      : Request(comm, life), type_(data.type),
        transfer_(*this, kind, data.buffer, rank, tag, comm.context()) {
    ends_plainly_ = data.buffer.layout->dense;
  }
  TransferRequest(const Data &data, const Message &message)
      : Request(message.comm), type_(data.type), transfer_(*this, data.buffer, message) {
    begin_following(transfer_.result);
    if (!transfer_.start(message) && transfer_.needs_polls()) follow_asynchronously();
  }

  static void *operator new(std::size_t size) { return Pool::take(size); }
  static void operator delete(void *memory, std::size_t size) { Pool::give_back(memory, size); }

  // Returns no Ref, since the handle that the program is about to get will be the first reference.
  [[gnu::always_inline]] static Request &started(weft_transfer_kind kind, const Data &data,
                                                 int rank, int tag, Comm &comm) {
    auto *request = new TransferRequest(kind, data, rank, tag, comm, Life::once);
    request->start_transfer(kind, weft_buffer_size(&data.buffer));
    return *request;
  }

  // A restart has no arguments to check and no request to make.
  void start() override {
    transfer_.device_failures = {};
    if (transfer_.kind != WEFT_SEND ||
        !send_at_once(transfer_.buffer, transfer_.rank, transfer_.tag,
                      *static_cast<Comm *>(owner()), WEFT_SEND_MAY_HOLD))
      return start_transfer(transfer_.kind, weft_buffer_size(&transfer_.buffer));
    transfer_.result = WEFT_OK;
    begin_following(transfer_.result);
  }
  void cancel() override { transfer_.cancel(); }
  void abandon() override {
    is_abandoned_ = true;
    if (pending() && transfer_.completion.run == nullptr)
      call_at_end();
    else if (!pending() && active() && !was_reported_)
      transfer_.end_job_if_failed();
  }
  void needs(weft_need_visitor visit, void *context) override { transfer_.needs(visit, context); }
  void report(MPI_Status *status) override {
    was_reported_ = transfer_.result != WEFT_OK;
    transfer_.report(status, owner(), *type_);
  }
  void conclude(MPI_Status *status) override {
    was_reported_ = false;
    transfer_.report(status, owner(), *type_);
  }

private:
  // The caller has the transfer's kind and size at hand.
  [[gnu::always_inline]] void start_transfer(weft_transfer_kind kind, std::size_t size) {
    begin_following(transfer_.result);
    if (!transfer_.start() && (Transfer::needs_polls(kind, size) || ends_large_burst(size)))
        [[unlikely]]
      follow_asynchronously();
  }
  void call_at_end() {
    begin();
    transfer_.call_at_end();
  }
  [[gnu::noinline]] void follow_asynchronously() {
    call_at_end();
    advance_asynchronously();
  }
  void end() {
    transfer_.completion.run = nullptr;
    if (is_abandoned_) transfer_.end_job_if_failed();
    begin_following(transfer_.result);
    complete();
  }

  bool is_abandoned_ = false;
  bool was_reported_ = false; // MPI_Request_get_status has told the program of a failure.
  Ref<Datatype> type_;
  CallingTransfer<TransferRequest, &TransferRequest::end> transfer_;
};

[[gnu::always_inline]] inline Request &irecv(const Data &data, int source, int tag, Comm &comm) {
  return TransferRequest::started(WEFT_RECEIVE, data, source, tag, comm);
}

} // namespace weft::mpi
