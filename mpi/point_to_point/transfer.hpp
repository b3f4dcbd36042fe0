// One send, receive or probe, as MPI sees it.
#pragma once

#include "framework/job/instance.hpp"
#include "framework/progress/waiter.hpp"
#include "mpi/fault_tolerance/wildcards.hpp"
#include "mpi/point_to_point/immediate.hpp"
#include "mpi/point_to_point/message.hpp"
#include "mpi/point_to_point/status.hpp"

namespace weft::mpi {

// NOLINTNEXTLINE(misc-redundant-expression): two headers define these.
static_assert(MPI_ANY_SOURCE == WEFT_ANY_SOURCE && MPI_ANY_TAG == WEFT_ANY_TAG);

// A transfer of the pml. While it is pending, its owner must not move it, and must keep its
// datatype and communicator alive.
class Transfer : public weft_transfer {
public:
  // NOLINTNEXTLINE(*-member-init): the pml sets the rest, and zeroing it would cost every message.
  Transfer(weft_transfer_kind what, const weft_buffer &data, int other_rank, int message_tag,
           weft_context *on) {
    completion.run = nullptr;
    // Field by field, since a wider load could not be forwarded from the stores that have just made
    // `data`.
    buffer.base = data.base;
    buffer.count = data.count;
    buffer.layout = data.layout;
    context = on;
    rank = other_rank;
    tag = message_tag;
    kind = what;
    result = WEFT_OK;
  }
  // A receive of a claimed message.
  Transfer(const weft_buffer &data, const Message &message)
      : Transfer(WEFT_RECEIVE, data, message.comm ? MPI_ANY_SOURCE : MPI_PROC_NULL, MPI_ANY_TAG,
                 message.comm ? message.comm->context() : nullptr) {}
  Transfer(const Transfer &) = delete;
  Transfer &operator=(const Transfer &) = delete;

  // Each returns true if the transfer is already over.
  bool start() { return rank == MPI_PROC_NULL ? skip() : instance::pml().start(this); }
  // For a send that the caller then waits for.
  bool start_attended() {
    return rank == MPI_PROC_NULL ? skip() : instance::pml().start_attended(this);
  }
  bool start(const Message &message) {
    return rank == MPI_PROC_NULL ? skip() : instance::pml().receive_claimed(this, message.claim);
  }
  bool probe(weft_message **claim) {
    return rank == MPI_PROC_NULL ? skip() : instance::pml().probe(this, claim);
  }

  bool pending() const { return result == WEFT_PENDING; }
  // Of a pending transfer: whether the other side may have to wait until this process polls. A
  // small standard send is pending only because it is queued.
  bool needs_polls() const { return needs_polls(kind, weft_buffer_size(&buffer)); }
  static bool needs_polls(weft_transfer_kind kind, std::size_t size) {
    return kind == WEFT_SEND || size > progress::async::largest_small_message;
  }
  void cancel() {
    if (pending()) instance::pml().cancel(this);
  }
  void wait() {
    progress::Waiter([this] { return !pending() || is_interrupted(*this); },
                     [this](weft_need_visitor visit, void *visitor) { needs(visit, visitor); })
        .wait();
    if (pending()) [[unlikely]]
      give_up();
  }

  // Ends an interrupted receive or probe, which fails unless it has been matched.
  [[gnu::cold]] void give_up();

  // For a send that is over, and has no status.
  void require_sent(Object *on = nullptr) const {
    device_failures.raise(buffer, on);
    if (result != WEFT_OK) [[unlikely]]
      report_failure(nullptr, on);
  }
  void needs(weft_need_visitor visit, void *visitor) const {
    if (pending()) visit(visitor, {this, rank < 0 ? -1 : context->peers[rank]});
  }

  // Fills in the status of a transfer that is over. One that has failed throws an Error for `on`'s
  // handler.
  void report(MPI_Status *status, Object *on) const {
    if (kind != WEFT_PROBE) device_failures.raise(buffer, on);
    if (result != WEFT_OK) [[unlikely]]
      report_failure(status, on);
    else if (kind == WEFT_RECEIVE || kind == WEFT_PROBE)
      set_status(status, matched_rank, matched_tag, matched_size);
    else
      set_empty_status(status);
  }

  // The same for one that may be a receive of `type`.
  void report(MPI_Status *status, Object *on, Datatype &type) const {
    report(status, on);
    if (!buffer.layout->dense) [[unlikely]]
      require_whole_scalars(type, on);
  }

  // For a transfer that is over, and whose request the program has freed. No call can return its
  // error, so the standard makes that fatal.
  void end_job_if_failed() const;

  DeviceFailures device_failures;

private:
  bool skip() {
    matched_rank = MPI_PROC_NULL;
    matched_tag = MPI_ANY_TAG;
    matched_size = 0;
    return true;
  }
  [[gnu::cold]] void report_failure(MPI_Status *status, Object *on) const;
  void require_whole_scalars(Datatype &type, Object *on) const;
};

// A transfer that calls `Ended` on its owner when it ends, unless it was over at its start.
template <class Owner, void (Owner::*Ended)()> class CallingTransfer : public Transfer {
public:
  template <class... Arguments>
  explicit CallingTransfer(Owner &owner, Arguments &&...arguments)
      : Transfer(std::forward<Arguments>(arguments)...), owner_(owner) {}

  void call_at_end() {
    completion.run = [](weft_task *task) {
      auto &ended = static_cast<CallingTransfer &>(*reinterpret_cast<weft_transfer *>(task));
      (ended.owner_.*Ended)();
    };
  }

private:
  Owner &owner_;
};

// A packed copy of a buffer, which frees the original for other use.
class PackedCopy {
public:
  explicit PackedCopy(const weft_buffer &original);
  const weft_buffer &buffer() const { return buffer_; }

private:
  std::unique_ptr<std::byte[]> bytes_;
  weft_buffer buffer_;
};

} // namespace weft::mpi
