#include "channel.hpp"

#include "runs.hpp"

#include <weft/params.hpp>

namespace weft::osc_message {
namespace {

using wire::Kind;
using Word = wire::Answer::Word;

const Param<Bytes> rdma_from{"rdma_from", 64_KiB,
                             "Shortest contiguous put or get that the transport copies straight to "
                             "or from the window, if it can."};
const Param<Bytes> fetch_limit{"fetch_limit",
                               512_KiB,
                               "Data that an origin asks of one target at once, and that the "
                               "target may therefore have to hold.",
                               {.minimum = 1, .live = true}};
Counter requests{"requests", "Messages sent to targets."};
Counter rdma_bytes{"rdma_bytes", "Bytes that transports copied straight to or from windows.",
                   WEFT_COUNTS_BYTES};

constexpr std::size_t cost_of_an_answer = 128;

// For the request being made. Never destroyed, since a program may use MPI while it exits.
Runs &runs = *new Runs;
auto &head = *new std::vector<std::byte>;

void append_to_head(Span bytes) { head.insert(head.end(), bytes.begin(), bytes.end()); }

Kind kind_of(const weft_rma &rma) {
  if (rma.kind != WEFT_RMA_UPDATE) return rma.kind == WEFT_RMA_PUT ? Kind::put : Kind::get;
  if (rma.compare != nullptr) return Kind::swap;
  return rma.result.layout != nullptr ? Kind::fetch_update : Kind::update;
}

bool is_access(Kind kind) { return kind < Kind::flush; }
bool fetches(Kind kind) { return kind >= Kind::get && is_access(kind); }
unsigned access_for(Kind kind) { return kind == Kind::put ? WEFT_ACCESS_WRITE : WEFT_ACCESS_READ; }

// Where the transport has no copy, a lease would only cost a round trip.
bool suits_a_copy(const weft_rma &rma, const weft_endpoint &target) {
  if (rma.size < *rdma_from || !rma.target.layout->dense) return false;
  if (rma.kind == WEFT_RMA_PUT)
    return rma.origin.layout->dense && (target.copies & WEFT_COPY_ANY_WRITE) != 0;
  return rma.kind == WEFT_RMA_GET && rma.result.layout->dense &&
         (target.copies & WEFT_COPY_ANY_READ) != 0;
}

std::uint64_t first_offset(const weft_rma &rma) {
  return reinterpret_cast<std::uintptr_t>(weft_buffer_run(&rma.target));
}

} // namespace

Channel::Channel(const weft_window &window, int target)
    : weft_sender{.resume = [](weft_sender *self) { static_cast<Channel *>(self)->advance(); }},
      window_(window), endpoint_(*weft_endpoint_to(window.peers[target])) {}

// ---- The queue ----

Channel::Operation &Channel::enqueue(Kind kind, const weft_rma &rma) {
  return operations_.emplace_back(Operation{{}, this, kind, rma});
}

weft_result Channel::start(const weft_rma &rma) {
  Operation &operation = enqueue(kind_of(rma), rma);
  const Ticket own = ticket();
  operation.by_messages = !suits_a_copy(rma, endpoint_);
  operation.rma.completion = nullptr;
  advance();
  if (has_retired(own) || operation.is_over()) return WEFT_OK;
  operation.rma.completion = rma.completion;
  return WEFT_PENDING;
}

void Channel::order(Kind kind) {
  enqueue(kind, {});
  advance();
}

void Channel::advance() {
  for (; give_back_lease() && !halted_ && next_to_issue_ != ticket(); ++next_to_issue_) {
    Operation &operation = operations_[next_to_issue_ - retired_];
    if (!issue(operation)) break;
    operation.issued = true;
    conclude_if_over(operation);
  }
  for (; retired_ != next_to_issue_ && operations_.front().is_over(); ++retired_)
    operations_.pop_front();
}

void Channel::conclude_if_over(Operation &operation) {
  weft_rma_completion *completion = operation.rma.completion;
  if (completion == nullptr || !operation.is_over()) return;
  completion->result = operation.refused ? WEFT_FAILED : WEFT_OK;
  weft_defer(&completion->task);
}

bool Channel::issue(Operation &operation) {
  if (!is_access(operation.kind)) return send_order(operation);
  return operation.by_messages ? send_fragments(operation) : copy(operation);
}

weft_need Channel::need() const {
  if (lock_holder_) return {nullptr, window_.peers[*lock_holder_], WEFT_DEED_UNLOCK};
  return {nullptr, endpoint_.peer, WEFT_DEED_ANSWER};
}

// ---- Requests and answers ----

wire::Request Channel::request(Kind kind) const {
  return {.window = window_.id, .origin = window_.rank, .kind = kind};
}

bool Channel::send(const wire::Request &request, Span more, const Payload &payload) {
  head.clear();
  append_to_head(span_of(request));
  if (is_access(request.kind)) append_to_head(std::as_bytes(runs.list()));
  append_to_head(more);
  const unsigned flags = is_access(request.kind) ? WEFT_SEND_MAY_HOLD : 0;
  if (!weft_endpoint_send_part(&endpoint_, wire::request_handler, head.data(), head.size(),
                               &payload.buffer, payload.offset, payload.size, flags)) {
    weft_endpoint_enqueue(&endpoint_, this);
    return false;
  }
  requests += 1;
  unconfirmed_ = true;
  return true;
}

void Channel::expect(Operation &operation, Kind kind, std::size_t offset, std::size_t size) {
  expected_.push_back({&operation, kind, offset, size});
  expected_bytes_ += cost_of_an_answer + size;
  ++operation.awaited;
  unconfirmed_ = false;
  halted_ = kind == Kind::share || kind == Kind::own || kind == Kind::borrow;
}

bool Channel::send_order(Operation &operation) {
  if (copies_ != 0) return false;
  if (operation.kind == Kind::flush && !unconfirmed_) return true;
  if (!send(request(operation.kind))) return false;
  expect(operation, operation.kind, 0, 0);
  return true;
}

bool Channel::send_fragments(Operation &operation) {
  const weft_rma &rma = operation.rma;
  const bool updates = rma.kind == WEFT_RMA_UPDATE;
  const bool brings_data = updates ? rma.arithmetic->apply != nullptr : rma.kind == WEFT_RMA_PUT;
  const Span compare(static_cast<const std::byte *>(rma.compare), rma.compare ? rma.size : 0);

  for (std::size_t &offset = operation.sent_bytes; offset != rma.size; offset += runs.size()) {
    if (fetches(operation.kind) && expected_bytes_ >= *fetch_limit) return false;
    runs.describe(rma, offset, operation.next_fragment_bytes,
                  wire::room_at(endpoint_) - sizeof(wire::Request) - compare.size());
    wire::Request fragment = request(operation.kind);
    fragment.run_count = static_cast<std::uint16_t>(runs.list().size());
    fragment.size = static_cast<std::uint32_t>(runs.size());
    fragment.arithmetic = updates ? rma.arithmetic->id : 0;
    if (!send(fragment, compare, {rma.origin, offset, brings_data ? runs.size() : 0})) return false;
    if (fetches(operation.kind)) expect(operation, operation.kind, offset, runs.size());
    operation.next_fragment_bytes = runs.size() + runs.size() / 16 + 1;
  }
  return true;
}

void Channel::on_answer(const wire::Answer &answer, Span data) {
  if (expected_.empty() || answer.word > Word::queued) throw wire::Malformed();
  has_strayed_ |= answer.has_strayed != 0;
  if (answer.word == Word::queued) {
    lock_holder_ = wire::take<std::int32_t>(data);
    if (*lock_holder_ < 0 || *lock_holder_ >= window_.size) throw wire::Malformed();
    return;
  }

  Expected &expected = expected_.front();
  Operation &operation = *expected.operation;
  if (expected.kind == Kind::borrow) {
    on_lease(operation, data);
  } else if (answer.word == Word::refused) {
    operation.refused = has_strayed_ = true;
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

bool Channel::borrow(Operation &operation) {
  const wire::Lease wanted{.offset = first_offset(operation.rma),
                           .size = operation.rma.size,
                           .access = access_for(operation.kind)};
  if (send(request(Kind::borrow), span_of(wanted))) expect(operation, Kind::borrow, 0, 0);
  return false;
}

// A target refuses memory that it has not attached. Requests then bring that fault to light.
void Channel::on_lease(Operation &operation, Span data) {
  operation.by_messages = data.empty();
  if (data.empty()) return;
  lease_ = wire::take<wire::Lease>(data);
  if ((lease_->access & access_for(operation.kind)) == 0) throw wire::Malformed();
}

bool Channel::give_back_lease() {
  if (!lease_is_spent_ || copies_ != 0) return true;
  if (!send(request(Kind::give_back))) return false;
  lease_.reset();
  lease_is_spent_ = false;
  return true;
}

bool Channel::copy(Operation &operation) {
  if (!lease_) return borrow(operation);
  if (lease_is_spent_) return false;
  // The target's transport may make a key next time, as when its connection was not yet ready.
  lease_is_spent_ = window_.kind == WEFT_WINDOW_DYNAMIC || lease_->region.direct_access == 0;
  const weft_rma &rma = operation.rma;
  const bool writes = operation.kind == Kind::put;
  static_cast<weft_bulk &>(operation) = {.local = writes ? rma.origin : rma.result,
                                         .size = rma.size,
                                         .remote = lease_->region,
                                         .remote_offset = first_offset(rma) - lease_->offset,
                                         .done = on_copied};
  if ((writes ? weft_bulk_write : weft_bulk_read)(&endpoint_, &operation)) {
    note_copied(operation);
  } else {
    ++copies_;
    ++operation.awaited;
  }
  return true;
}

void Channel::note_copied(const Operation &operation) {
  if (!operation.by_fragments)
    rdma_bytes += operation.size;
  else if (operation.kind == Kind::put)
    unconfirmed_ = true; // Its fragments have only left.
}

void Channel::on_copied(weft_bulk *bulk) {
  auto &operation = static_cast<Operation &>(*bulk);
  Channel &channel = *operation.channel;
  --channel.copies_;
  --operation.awaited;
  channel.note_copied(operation);
  conclude_if_over(operation);
  channel.advance();
}

} // namespace weft::osc_message
