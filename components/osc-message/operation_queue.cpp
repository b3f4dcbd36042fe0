#include "operation_queue.hpp"

#include "runs.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

namespace weft::osc_message {
namespace {

using wire::Kind;
using Status = wire::Answer::Status;

const Param<Bytes> rdma_from{
    "rdma_from", 64_KiB,
    "Shortest contiguous put or get that the transport copies straight to or from the window, if "
    "it can. Within a host that is done only if the target computes, or ranks outnumber cores."};
const Param<Bytes> fetch_limit{"fetch_limit",
                               512_KiB,
                               "Data that an origin asks of one target at once, and that the "
                               "target may therefore have to hold.",
                               {.minimum = 1, .live = true}};
Counter requests{"requests", "Messages sent to targets."};
Counter rdma_bytes{"rdma_bytes", "Bytes that transports copied straight to or from windows.",
                   WEFT_COUNTS_BYTES};

// What an answer counts against the fetch limit, besides its data.
constexpr std::size_t cost_of_an_answer = 128;

// Scratch space for the request being made. Never destroyed, since a program may use MPI while it
// exits.
Runs &runs = *new Runs;
auto &scratch = *new std::vector<std::byte>;

// Valid until the next call.
ByteSpan joined(std::initializer_list<ByteSpan> parts) {
  scratch.clear();
  for (const ByteSpan part : parts) scratch.insert(scratch.end(), part.begin(), part.end());
  return scratch;
}

Kind kind_of(const weft_rma &rma) {
  if (rma.kind != WEFT_RMA_UPDATE) return rma.kind == WEFT_RMA_PUT ? Kind::put : Kind::get;
  if (rma.compare != nullptr) return Kind::swap;
  return rma.result.layout != nullptr ? Kind::fetch_update : Kind::update;
}

bool is_access(Kind kind) { return kind < Kind::flush; }
bool is_fence(Kind kind) { return kind == Kind::fence || kind == Kind::fence_in_step; }
bool fetches(Kind kind) { return kind >= Kind::get && is_access(kind); }
unsigned access_for(Kind kind) { return kind == Kind::put ? WEFT_ACCESS_WRITE : WEFT_ACCESS_READ; }

bool brings_data(const weft_rma &rma) {
  return rma.kind == WEFT_RMA_UPDATE ? rma.arithmetic->apply != nullptr : rma.kind == WEFT_RMA_PUT;
}

std::uint64_t first_offset(const weft_rma &rma) {
  return reinterpret_cast<std::uintptr_t>(weft_buffer_run(&rma.target));
}

} // namespace

OperationQueue::OperationQueue(const weft_window &window, int target)
    : weft_sender{.resume =
                      [](weft_sender *self) { static_cast<OperationQueue *>(self)->advance(); }},
      window_(window), endpoint_(*weft_endpoint_to(window.peers[target])),
      shares_memory_(target != window.rank && weft_may_share_memory(endpoint_.peer)) {}

// ---- The queue ----

// Whether the access should go as a bulk transfer, and not in requests. Where the transport has no
// copy, asking for a key would only cost a round trip.
//
// Within a host a copy is a system call. Messages are faster at every length while the target
// polls, since both cores then work. But they would have to wake a target that computes, which is
// worth it only for a long series of short accesses.
bool OperationQueue::suits_a_copy(const weft_rma &rma) {
  constexpr int most_short_copies = 16;
  const bool puts = rma.kind == WEFT_RMA_PUT, is_long = rma.size >= *rdma_from;
  if (rma.kind == WEFT_RMA_UPDATE || !rma.target.layout->dense ||
      !(puts ? rma.origin : rma.result).layout->dense)
    return false;
  const auto has = [&](unsigned write, unsigned read) {
    return (endpoint_.copies & (puts ? write : read)) != 0;
  };
  if (!shares_memory_) return is_long && has(WEFT_COPY_ANY_WRITE, WEFT_COPY_ANY_READ);
  if (!has(WEFT_COPY_ONE_SIDED_WRITE, WEFT_COPY_ONE_SIDED_READ)) return false;
  if (is_long) return weft_peer_is_computing(endpoint_.peer) || weft_host_is_crowded();
  // In a dynamic window, each copy needs a key from the target.
  if (window_.kind == WEFT_WINDOW_DYNAMIC || short_copies_ == most_short_copies ||
      !weft_peer_is_computing(endpoint_.peer))
    return false;
  ++short_copies_;
  return true;
}

OperationQueue::Operation &OperationQueue::enqueue(Kind kind, const weft_rma &rma) {
  Operation &operation = operations_.emplace_back(kind, rma);
  if (next_to_issue_ == operations_.end()) --next_to_issue_;
  return operation;
}

weft_result OperationQueue::start(const weft_rma &rma) {
  const Kind kind = kind_of(rma);
  const bool by_messages = !suits_a_copy(rma);
  // A program that takes a request means to overlap, and one that fetches twice is in no last step.
  expects_unlock_ &=
      rma.completion == nullptr && !(fetches(kind) && std::exchange(has_fetched_, true));
  if (by_messages && try_send_whole(kind, rma)) {
    if (!fetches(kind)) return WEFT_OK;
    Operation &operation = operations_.emplace_back(kind, rma);
    operation.issued = true;
    expect(operation, kind, 0, rma.size);
    return WEFT_PENDING;
  }
  Operation &operation = enqueue(kind, rma);
  const Ticket own = ticket();
  operation.by_messages = by_messages;
  has_copied_ |= !by_messages;
  operation.rma.completion = nullptr;
  advance();
  if (has_retired(own) || operation.is_over()) return WEFT_OK;
  operation.rma.completion = rma.completion;
  return WEFT_PENDING;
}

void OperationQueue::synchronise(Kind kind) {
  static constexpr weft_rma no_access{};
  enqueue(kind, no_access);
  advance();
}

void OperationQueue::advance() {
  while (release_key() && !halted_ && next_to_issue_ != operations_.end()) {
    if (!issue(*next_to_issue_)) break;
    next_to_issue_->issued = true;
    conclude_if_over(*next_to_issue_++);
  }
  for (; !operations_.empty() && operations_.front().is_over(); ++retired_) operations_.pop_front();
}

void OperationQueue::abandon() {
  is_abandoned_ = true;
  expected_.clear();
  key_is_spent_ = unconfirmed_ = false;
  lock_holder_.reset();
  if (endpoint_.has_failed) copies_ = 0;
  for (Operation &operation : operations_) {
    operation.result = WEFT_PEER_FAILED;
    operation.issued = true;
    operation.awaited = operation.transfer && !endpoint_.has_failed ? 1 : 0;
    conclude_if_over(operation);
  }
  next_to_issue_ = operations_.end();
  advance();
  if (copies_ == 0) give_up_key();
}

void OperationQueue::give_up_key() {
  if (!std::exchange(may_hold_key_, false)) return;
  const wire::Request release = request(Kind::release_key);
  weft_endpoint_post(&endpoint_, wire::request_handler, &release, sizeof release, nullptr, 0, 0,
                     nullptr);
}

void OperationQueue::conclude_if_over(Operation &operation) {
  weft_rma_completion *completion = operation.rma.completion;
  if (completion == nullptr || !operation.is_over()) return;
  completion->result = operation.result;
  operation.rma.completion = nullptr;
  weft_defer(&completion->task);
}

bool OperationQueue::issue(Operation &operation) {
  if (!is_access(operation.kind)) return send_synchronisation(operation);
  return operation.by_messages ? send_requests(operation) : copy(operation);
}

weft_need OperationQueue::need() const {
  if (lock_holder_) return {nullptr, window_.peers[*lock_holder_], WEFT_DEED_UNLOCK};
  return {nullptr, endpoint_.peer, WEFT_DEED_ANSWER};
}

// ---- Requests and answers ----

// Whether an access may wait for the flush or unlock that usually follows the first since the last,
// so that one packet takes both. A get or a long put is urgent, since the program may compute while
// its data move, unless an unlock is expected.
bool OperationQueue::is_unhurried(Kind kind, const weft_rma &rma) const {
  constexpr std::size_t longest_short = 8_KiB;
  if (unconfirmed_) return false;
  if (!fetches(kind) && rma.size <= longest_short) return true;
  return expects_unlock_ && expected_.empty();
}

wire::Request OperationQueue::request(Kind kind) const {
  return {.window = window_.id, .origin = window_.rank, .kind = kind};
}

wire::Request OperationQueue::request(Kind kind, const weft_rma &rma, std::size_t run_count,
                                      std::size_t size) const {
  wire::Request access = request(kind);
  access.is_unhurried = is_unhurried(kind, rma);
  access.run_count = static_cast<std::uint16_t>(run_count);
  access.size = static_cast<std::uint32_t>(size);
  access.arithmetic = rma.kind == WEFT_RMA_UPDATE ? rma.arithmetic->id : 0;
  return access;
}

// `head` begins with the request.
[[gnu::always_inline]] inline bool OperationQueue::send(const wire::Request &request, ByteSpan head,
                                                        const Payload &payload) {
  const Kind kind = request.kind;
  const bool may_wait = request.is_unhurried != 0;
  may_be_held_ = may_wait || (may_be_held_ && is_access(kind));
  const unsigned flags =
      (is_access(kind) ? WEFT_SEND_MAY_HOLD : 0) | (may_wait ? WEFT_SEND_UNHURRIED : 0);
  if (!weft_endpoint_send_part(&endpoint_, wire::request_handler, head.data(), head.size(),
                               &payload.buffer, payload.offset, payload.size, flags)) {
    weft_endpoint_enqueue(&endpoint_, this);
    return false;
  }
  requests += 1;
  bytes_sent_ += payload.size;
  accesses_sent_ += is_access(kind);
  unconfirmed_ = true;
  return true;
}

bool OperationQueue::send(Kind kind) {
  const wire::Request bare = request(kind);
  return send(bare, span_of(bare));
}

// Sends an access at once, if it is one run that fits one request, and none has to go before it.
bool OperationQueue::try_send_whole(Kind kind, const weft_rma &rma) {
  struct Head {
    wire::Request request;
    wire::Run run;
  };
  if (next_to_issue_ != operations_.end() || halted_ || key_is_spent_ || kind == Kind::swap ||
      !rma.target.layout->dense || rma.size > wire::longest_fragment ||
      sizeof(Head) + rma.size > wire::room_at(endpoint_) ||
      (fetches(kind) && expected_bytes_ >= *fetch_limit))
    return false;
  const auto size = static_cast<std::uint32_t>(rma.size);
  const Head head{request(kind, rma, 1, size),
                  {.offset = first_offset(rma), .size = size, .count = 1}};
  return send(head.request, span_of(head), {rma.origin, 0, brings_data(rma) ? size : 0});
}

void OperationQueue::expect(Operation &operation, Kind kind, std::size_t offset, std::size_t size) {
  expected_.push_back({&operation, kind, offset, size});
  expected_bytes_ += cost_of_an_answer + size;
  ++operation.awaited;
  unconfirmed_ = false;
  halted_ = kind == Kind::lock_shared || kind == Kind::lock_exclusive || kind == Kind::request_key;
}

bool OperationQueue::send_synchronisation(Operation &operation) {
  if (copies_ != 0) return false;
  if (operation.kind == Kind::flush && !unconfirmed_) return true;
  if (is_fence(operation.kind)) return send_fence(operation.kind);
  if (!send(operation.kind)) return false;
  expect(operation, operation.kind, 0, 0);
  return true;
}

bool OperationQueue::send_fence(Kind kind) {
  const bool had_unconfirmed = unconfirmed_;
  if (!send(kind)) return false;
  may_lag_ |= had_unconfirmed;
  unconfirmed_ = false;
  return true;
}

bool OperationQueue::send_requests(Operation &operation) {
  const weft_rma &rma = operation.rma;
  const ByteSpan compare(static_cast<const std::byte *>(rma.compare), rma.compare ? rma.size : 0);

  for (std::size_t &offset = operation.sent_bytes; offset != rma.size; offset += runs.size()) {
    if (fetches(operation.kind) && expected_bytes_ >= *fetch_limit) return false;
    runs.describe(rma, offset, operation.next_fragment_bytes,
                  wire::room_at(endpoint_) - sizeof(wire::Request) - compare.size());
    const wire::Request fragment = request(operation.kind, rma, runs.list().size(), runs.size());
    if (!send(fragment, joined({span_of(fragment), std::as_bytes(runs.list()), compare}),
              {rma.origin, offset, brings_data(rma) ? runs.size() : 0}))
      return false;
    if (fetches(operation.kind)) expect(operation, operation.kind, offset, runs.size());
    operation.next_fragment_bytes = runs.size() + runs.size() / 16 + 1;
  }
  return true;
}

void OperationQueue::on_answer(const wire::Answer &answer, ByteSpan data) {
  if (is_abandoned_) return;
  may_lag_ = false;
  if (expected_.empty() || answer.status > Status::queued) throw wire::Malformed();
  was_out_of_range_ |= answer.was_out_of_range != 0;
  if (answer.status == Status::queued) {
    lock_holder_ = wire::take<std::int32_t>(data);
    if (*lock_holder_ < 0 || *lock_holder_ >= window_.size) throw wire::Malformed();
    return;
  }

  Expected &expected = expected_.front();
  Operation &operation = *expected.operation;
  if (expected.kind == Kind::request_key) {
    on_key(operation, data);
  } else if (answer.status == Status::refused) {
    operation.result = WEFT_FAILED;
    was_out_of_range_ = true;
  } else {
    if (data.size() > expected.size) throw wire::Malformed();
    if (!data.empty())
      weft_unpack(&operation.rma.result, expected.offset, data.data(), data.size());
    expected.offset += data.size();
    expected.size -= data.size();
    expected_bytes_ -= data.size();
    if (expected.size != 0) return;
  }

  expected_bytes_ -= cost_of_an_answer + expected.size;
  expected_.pop_front();
  if (expected_.empty()) halted_ = false;
  lock_holder_.reset();
  --operation.awaited;
  conclude_if_over(operation);
  advance();
}

// ---- Bulk transfers ----

// Halts the queue until the target has served all that has been sent.
bool OperationQueue::catch_up(Operation &operation) {
  if (send(Kind::flush)) {
    expect(operation, Kind::flush, 0, 0);
    halted_ = true;
  }
  return false;
}

bool OperationQueue::request_key(Operation &operation) {
  const wire::WindowKey wanted{.offset = first_offset(operation.rma),
                               .size = operation.rma.size,
                               .access = access_for(operation.kind)};
  may_hold_key_ = true;
  const wire::Request head = request(Kind::request_key);
  if (send(head, joined({span_of(head), span_of(wanted)})))
    expect(operation, Kind::request_key, 0, 0);
  return false;
}

// A target gives no key for memory that it has not attached. The access then goes as requests,
// whose refusal reports the error.
void OperationQueue::on_key(Operation &operation, ByteSpan data) {
  operation.by_messages = data.empty();
  if (data.empty()) return;
  key_ = wire::take<wire::WindowKey>(data);
  if ((key_->access & access_for(operation.kind)) == 0) throw wire::Malformed();
}

bool OperationQueue::release_key() {
  if (!key_is_spent_ || copies_ != 0) return true;
  if (!send(Kind::release_key)) return false;
  key_.reset();
  key_is_spent_ = false;
  return true;
}

bool OperationQueue::copy(Operation &operation) {
  if (!key_) return request_key(operation);
  if (key_is_spent_) return false;
  if (may_lag_) return catch_up(operation);
  // A dynamic window's key covers one transfer. A key without direct access is not kept either: the
  // target's transport may do better next time, as when its connection was not yet ready.
  key_is_spent_ = window_.kind == WEFT_WINDOW_DYNAMIC || key_->region.direct_access == 0;
  const weft_rma &rma = operation.rma;
  const bool writes = operation.kind == Kind::put;
  auto transfer =
      std::make_unique<Transfer>(Transfer{{.local = writes ? rma.origin : rma.result,
                                           .size = rma.size,
                                           .remote = key_->region,
                                           .remote_offset = first_offset(rma) - key_->offset,
                                           .done = on_copied},
                                          this,
                                          &operation});
  if ((writes ? weft_bulk_write : weft_bulk_read)(&endpoint_, transfer.get())) {
    note_copied(*transfer);
  } else {
    operation.transfer = std::move(transfer);
    ++copies_;
    ++operation.awaited;
  }
  return true;
}

void OperationQueue::note_copied(const Transfer &transfer) {
  if (!transfer.by_fragments)
    rdma_bytes += transfer.size;
  else if (transfer.operation->kind == Kind::put)
    unconfirmed_ = true; // The fragments have been sent, but may not have arrived.
}

void OperationQueue::on_copied(weft_bulk *bulk) {
  Operation &operation = *static_cast<Transfer *>(bulk)->operation;
  const std::unique_ptr<Transfer> transfer = std::move(operation.transfer);
  OperationQueue &queue = *transfer->queue;
  --queue.copies_;
  --operation.awaited;
  queue.note_copied(*transfer);
  conclude_if_over(operation);
  queue.advance();
  if (queue.is_abandoned_ && queue.copies_ == 0) queue.give_up_key();
}

} // namespace weft::osc_message
