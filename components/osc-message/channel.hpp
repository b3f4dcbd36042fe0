// What this process does to one target of one window.
//
// Operations are numbered, are issued in order, and retire in order. One that waits holds only its
// description: the data stay in the program's buffers. All of this may run on the service thread.
#pragma once

#include "wire.hpp"

#include <weft/buffers.hpp>
#include <weft/osc.h>

#include <deque>
#include <optional>

namespace weft::osc_message {

class Channel : weft_sender {
public:
  using Ticket = std::uint64_t;

  Channel(const weft_window &window, int target);
  ~Channel() { weft_endpoint_dequeue(&endpoint_, this); }
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;

  // As weft_osc::start, but it never waits.
  weft_result start(const weft_rma &rma);
  // Queues a flush, a lock or an unlock. Nothing passes a lock that has not been granted.
  void order(wire::Kind kind);

  // Stands for all that has been queued so far.
  Ticket ticket() const { return retired_ + operations_.size(); }
  bool has_retired(Ticket ticket) const { return retired_ >= ticket; }
  std::size_t backlog() const { return operations_.size(); }
  // Nothing is queued, and all that was has taken effect.
  bool is_settled() const { return operations_.empty() && !unconfirmed_ && !lease_is_spent_; }
  // Whether the target has refused an access, and nobody has taken that news yet.
  bool has_fault() const { return has_strayed_; }
  bool take_fault() { return std::exchange(has_strayed_, false); }
  weft_need need() const;

  // Throws wire::Malformed.
  void on_answer(const wire::Answer &answer, Span data);

private:
  struct Operation : weft_bulk {
    Channel *channel;
    wire::Kind kind;
    weft_rma rma;
    std::size_t sent_bytes = 0;
    std::size_t next_fragment_bytes = SIZE_MAX; // A guess, from how many runs the last one had.
    unsigned awaited = 0;                       // Answers, or the bulk transfer.
    bool issued = false;
    bool by_messages = false; // It goes as requests, and not as a bulk transfer.
    bool refused = false;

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

  void advance();
  Operation &enqueue(wire::Kind kind, const weft_rma &rma);

  // Each returns false if it must be called again later.
  bool issue(Operation &operation);
  bool send_order(Operation &operation);
  bool send_fragments(Operation &operation);
  bool copy(Operation &operation);
  bool borrow(Operation &operation);
  bool give_back_lease();

  void note_copied(const Operation &operation);
  static void on_copied(weft_bulk *bulk);
  bool send(const wire::Request &request, Span more = {}, const Payload &payload = {});
  wire::Request request(wire::Kind kind) const;
  void expect(Operation &operation, wire::Kind kind, std::size_t offset, std::size_t size);
  void on_lease(Operation &operation, Span data);
  static void conclude_if_over(Operation &operation);

  const weft_window &window_;
  weft_endpoint &endpoint_;
  std::deque<Operation> operations_;
  Ticket retired_ = 0, next_to_issue_ = 0;
  std::deque<Expected> expected_;
  std::size_t expected_bytes_ = 0; // What the target may have to hold, headers included.
  bool halted_ = false;            // Until a lock or a lease is answered.
  bool unconfirmed_ = false;       // No answer is due that would vouch for the latest request.
  bool has_strayed_ = false;
  std::optional<int> lock_holder_;

  std::optional<wire::Lease> lease_;
  bool lease_is_spent_ = false; // It is to be given back, once its transfer has ended.
  unsigned copies_ = 0;         // Bulk transfers under way.
};

} // namespace weft::osc_message
