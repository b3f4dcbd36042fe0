// The queue of this process's operations on one target of one window.
//
// Operations are numbered, are issued in order, and retire in order. A waiting operation holds only
// its description: the data stay in the program's buffers. An access that leaves at once and gets
// no answer needs no place in the queue. All of this may run on the service thread.
#pragma once

#include "wire.hpp"

#include <weft/buffers.hpp>
#include <weft/osc.h>
#include <weft/task.hpp>

#include <deque>
#include <list>
#include <memory>
#include <optional>

namespace weft::osc_message {

class OperationQueue : weft_sender {
public:
  using Ticket = std::uint64_t;

  OperationQueue(const weft_window &window, int target);
  ~OperationQueue() { weft_endpoint_dequeue(&endpoint_, this); }
  OperationQueue(const OperationQueue &) = delete;
  OperationQueue &operator=(const OperationQueue &) = delete;

  // As weft_osc::start, but it never waits.
  weft_result start(const weft_rma &rma);
  // Queues a flush, a lock, an unlock or a fence. Later operations wait until a lock has been
  // granted.
  void synchronise(wire::Kind kind);

  // A member of the window has died. Every operation ends with WEFT_PEER_FAILED, at once unless a
  // live target takes part in its bulk transfer. Then the target gets its key back.
  void abandon();
  // Tells the target that this process will copy no more. It need not hold a key.
  void give_up_key();

  // The ticket retires once everything that has been queued so far has.
  Ticket ticket() const { return retired_ + operations_.size(); }
  bool has_retired(Ticket ticket) const { return retired_ >= ticket; }
  void note_flush() {
    short_copies_ = 0;
    has_copied_ = false;
  }
  std::uint32_t accesses_sent() const { return accesses_sent_; }
  // Whether the target's count of requests can confirm all that has been queued so far.
  bool is_countable() const { return !has_copied_; }
  // Returns whether anything had yet to be confirmed, which the caller now sees to.
  bool take_unconfirmed() { return std::exchange(unconfirmed_, false); }
  // The data that requests have taken through shared memory since the last call.
  std::size_t take_bytes_shared() { return shares_memory_ ? std::exchange(bytes_sent_, 0) : 0; }
  // Within an epoch of MPI_Win_lock, the unlock usually follows the first get.
  void expect_unlock(bool is_expected) {
    expects_unlock_ = is_expected;
    has_fetched_ = false;
  }
  // Returns whether the transport may be holding a request for a flush to follow.
  bool take_unhurried() { return std::exchange(may_be_held_, false); }
  std::size_t length() const { return operations_.size(); }
  // Nothing is queued, and every earlier operation has taken effect at the target.
  bool is_settled() const { return operations_.empty() && !unconfirmed_ && !key_is_spent_; }
  // Whether the target has refused an access, and no flush has reported that yet.
  bool has_fault() const { return was_out_of_range_; }
  bool take_fault() { return std::exchange(was_out_of_range_, false); }
  weft_need need() const;

  // Throws wire::Malformed.
  void on_answer(const wire::Answer &answer, ByteSpan data);

private:
  struct Operation;
  struct Transfer : weft_bulk {
    OperationQueue *queue;
    Operation *operation;
  };
  struct Operation {
    Operation(wire::Kind kind, const weft_rma &rma) : kind(kind), rma(rma) {}

    wire::Kind kind;
    weft_rma rma;
    std::unique_ptr<Transfer> transfer; // While a bulk transfer is under way.
    std::size_t sent_bytes = 0;
    std::size_t next_fragment_bytes = SIZE_MAX; // A guess, from how many runs the last one had.
    unsigned awaited = 0; // How many answers and bulk transfers are outstanding.
    bool issued = false;
    bool by_messages = false; // The data go in requests or answers, not in a bulk transfer.
    weft_result result = WEFT_OK;

    bool is_over() const { return issued && awaited == 0; }
  };
  struct Expected {
    Operation *operation;
    wire::Kind kind;
    std::size_t offset, size; // Of the data that are still to come.
  };

  // Part of a buffer's packed bytes.
  struct Payload {
    Buffer buffer;
    std::size_t offset, size;
  };

  bool suits_a_copy(const weft_rma &rma);
  void advance();
  Operation &enqueue(wire::Kind kind, const weft_rma &rma);

  bool is_unhurried(wire::Kind kind, const weft_rma &rma) const;
  bool try_send_whole(wire::Kind kind, const weft_rma &rma);

  // Each returns false if it must be called again later.
  bool issue(Operation &operation);
  bool send_synchronisation(Operation &operation);
  bool send_fence(wire::Kind kind);
  bool send_requests(Operation &operation);
  bool copy(Operation &operation);
  bool catch_up(Operation &operation);
  bool request_key(Operation &operation);
  bool release_key();

  void note_copied(const Transfer &transfer);
  static void on_copied(weft_bulk *bulk);
  bool send(const wire::Request &request, ByteSpan head, const Payload &payload = {});
  bool send(wire::Kind kind);
  wire::Request request(wire::Kind kind) const;
  wire::Request request(wire::Kind kind, const weft_rma &rma, std::size_t run_count,
                        std::size_t size) const;
  void expect(Operation &operation, wire::Kind kind, std::size_t offset, std::size_t size);
  void on_key(Operation &operation, ByteSpan data);
  static void conclude_if_over(Operation &operation);

  const weft_window &window_;
  weft_endpoint &endpoint_;
  const bool shares_memory_;        // With the target, which is another process.
  std::uint32_t accesses_sent_ = 0; // Requests, of which an access may take many.
  std::size_t bytes_sent_ = 0;      // See take_bytes_shared().
  bool has_copied_ = false;         // By a bulk transfer, since the last flush.
  int short_copies_ = 0;            // Since the last flush.
  using Operations = std::list<Operation, PoolAllocator<Operation>>;
  Operations operations_;
  Operations::iterator next_to_issue_ = operations_.end();
  Ticket retired_ = 0;
  std::deque<Expected> expected_;
  std::size_t expected_bytes_ = 0; // What the target may have to hold, headers included.
  bool halted_ = false;      // Nothing is issued until all that is expected has been answered.
  bool unconfirmed_ = false; // No answer will confirm the latest request, so a flush must.
  bool may_be_held_ = false; // An unhurried request has been sent since the last synchronisation.
  // The target may still be serving the requests before a fence, which a copy must not overtake.
  bool may_lag_ = false;
  bool expects_unlock_ = false, has_fetched_ = false; // In this epoch of MPI_Win_lock.
  bool was_out_of_range_ = false;
  bool is_abandoned_ = false, may_hold_key_ = false;
  std::optional<int> lock_holder_;

  std::optional<wire::WindowKey> key_;
  bool key_is_spent_ = false; // The key is to be released once its transfer has ended.
  unsigned copies_ = 0;       // Bulk transfers under way.
};

} // namespace weft::osc_message
