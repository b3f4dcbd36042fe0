#include "link.hpp"

#include <weft/failures.h>
#include <weft/params.hpp>
#include <weft/report.h>

#include <fmt/core.h>
#include <rdma/fi_errno.h>

#include <cstring>

namespace weft::btl_ofi {
namespace {

using Kind = wire::Header::Kind;

const Param<Duration> connect_timeout{"connect_timeout",
                                      std::chrono::seconds(60),
                                      "How long a rank waits for a peer's first answer.",
                                      {.minimum = Duration(std::chrono::milliseconds(1)).count()}};

// Unique among this process's open receives. Some providers match no more than 48 bits.
std::uint64_t next_tag(std::uint64_t secret) {
  static std::uint32_t count = 0;
  return (secret & 0x7fff'0000'0000) | ++count;
}

} // namespace

Link::~Link() {
  for (Operation *operation : unstarted_) endpoint_.release(*operation);
  endpoint_.remove_peer(address_);
}

// ---- Connecting ----

void Link::dial() {
  if (dialled_at_ns_ != 0) return;
  dialled_at_ns_ = weft_now();
  owes_hello_ = true;
}

void Link::take_hello(std::uint64_t peers_key) {
  if (std::exchange(is_connected_, true)) return;
  peers_key_ = peers_key;
  dial();
  weft_log("btl", 2, "ofi: connected to rank %d", weft_peer_rank(peer_));
}

void Link::fail(ssize_t error) {
  if (std::exchange(is_lost_, true)) return;
  for (Operation *operation : std::exchange(unstarted_, {})) endpoint_.release(*operation);
  const fi_info &provider = endpoint_.provider();
  const std::string cause =
      fmt::format("provider {} on {} says: {}{}", provider.fabric_attr->prov_name,
                  provider.domain_attr->name, error_in_words(error),
                  error == -FI_ETIMEDOUT && is_dialling() ? " (btl_ofi_connect_timeout)" : "");
  if (!is_connected_ && refused_) return weft_btl_unreachable(peer_, cause.c_str());
  weft_peer_silent(peer_, ("libfabric's " + cause).c_str());
}

// ---- Sending ----

void *Link::reserve() {
  if (!has_room() || is_lost_) [[unlikely]] {
    dial();
    refused_ = true;
    return nullptr;
  }
  reserved_ = endpoint_.take_send_buffer();
  return &reserved_->bytes[sizeof(wire::Header)];
}

void Link::commit(weft_handler_id handler, std::size_t size) {
  undelivered_bytes_ += undelivered_sizes_.emplace_back(size);
  send(*reserved_, {.number = sent_++, .kind = Kind::message, .handler = handler}, size);
}

bool Link::send_control(Kind kind, std::span<const std::byte> body) {
  Operation *buffer = unstarted_.empty() ? endpoint_.take_send_buffer() : nullptr;
  if (buffer == nullptr) return false;
  std::ranges::copy(body, &buffer->bytes[sizeof(wire::Header)]);
  send(*buffer, {.kind = kind}, body.size());
  return true;
}

void Link::send(Operation &buffer, wire::Header header, std::size_t size) {
  header.key = peers_key_;
  if (header.kind != Kind::hello) {
    header.arrived = arrived_;
    header.delivered = told_delivered_ = delivered_;
    untold_bytes_ = 0;
    owes_counts_ = false;
  }
  std::memcpy(buffer.bytes.data(), &header, sizeof header);
  buffer.bytes = buffer.bytes.first(sizeof header + size);
  start(buffer);
}

void Link::start(Operation &operation) {
  operation.peer = peer_;
  const ssize_t result = unstarted_.empty() ? endpoint_.start(operation, address_) : -FI_EAGAIN;
  if (result != 0) unstarted_.push_back(&operation);
}

bool Link::start_waiting() {
  bool started = false;
  for (; !unstarted_.empty(); started = true) {
    const ssize_t result = endpoint_.start(*unstarted_.front(), address_);
    if (result != 0 && result != -FI_EAGAIN) fail(result);
    if (result != 0) break;
    unstarted_.pop_front();
  }
  return started;
}

bool Link::send_what_is_owed() {
  if (owes_hello_) {
    wire::Hello hello{{weft_peer_id(weft_self()), own_key_}};
    weft_prove(peer_, &hello.statement, sizeof hello.statement, hello.proof.data());
    owes_hello_ = !send_control(Kind::hello, std::as_bytes(std::span(&hello, 1)));
    return !owes_hello_;
  }
  if (!is_connected_) return false;
  bool sent = false;
  for (const auto &[is_owed, kind] : {std::pair(&owes_interrupt_, Kind::interrupt),
                                      std::pair(&owes_request_for_counts_, Kind::asks_for_counts),
                                      std::pair(&owes_counts_, Kind::counts)})
    if (*is_owed && send_control(kind)) {
      *is_owed = false;
      sent = true;
    }
  return sent;
}

bool Link::progress() {
  if (is_dialling() && Duration(weft_now() - dialled_at_ns_) > *connect_timeout)
    fail(-FI_ETIMEDOUT);
  if (is_lost_) return false;
  bool busy = start_waiting();
  busy |= send_what_is_owed();
  if (!has_room() || !std::exchange(refused_, false)) return busy;
  weft_btl_ready(peer_);
  return true;
}

bool Link::has_all_arrived() {
  owes_request_for_counts_ = peer_has_ != sent_ && !is_lost_;
  return !owes_request_for_counts_;
}

// ---- Receiving ----

// Packets can overtake each other, so a count may be out of date.
void Link::take_counts(const wire::Header &header) {
  const auto behind = [this](wire::Count count) { return static_cast<wire::Count>(sent_ - count); };
  if (behind(header.arrived) < behind(peer_has_)) peer_has_ = header.arrived;
  for (; undelivered_sizes_.size() > behind(header.delivered); undelivered_sizes_.pop_front())
    undelivered_bytes_ -= undelivered_sizes_.front();
}

void Link::take(const wire::Header &header, std::span<const std::byte> rest, std::uint64_t round) {
  take_counts(header);
  if (header.kind == Kind::message) {
    if (static_cast<wire::Count>(header.number - delivered_) >= window) fail_as_malformed();
    ++arrived_;
    if (header.number == delivered_ && round != 0 && round != ended_round_)
      return deliver(header.handler, rest, round);
    waiting_[header.number] = {header.handler, {rest.begin(), rest.end()}};
  } else if (header.kind == Kind::read) {
    wire::Read read{};
    if (rest.size() != sizeof read) fail_as_malformed();
    std::memcpy(&read, rest.data(), sizeof read);
    serve(read);
  } else if (header.kind == Kind::asks_for_counts) {
    owes_counts_ = true;
  } else if (header.kind == Kind::interrupt && round == 0) {
    weft_btl_interrupted();
  }
}

void Link::deliver(weft_handler_id handler, std::span<const std::byte> bytes, std::uint64_t round) {
  untold_bytes_ += bytes.size();
  if (static_cast<wire::Count>(++delivered_ - told_delivered_) >= window / 4 ||
      untold_bytes_ >= window_bytes / 4)
    owes_counts_ = true;
  if (weft_btl_deliver(peer_, handler, bytes.data(), bytes.size()) == WEFT_TURN_ENDS)
    ended_round_ = round;
}

bool Link::give_turn(std::uint64_t round) {
  bool delivered = false;
  for (; round != ended_round_ && has_next_message(); delivered = true) {
    const WaitingMessage message = std::move(waiting_.extract(delivered_).mapped());
    deliver(message.handler, message.bytes, round);
  }
  return delivered;
}

void Link::fail_as_malformed() const {
  weft_fatal("rank %d got a malformed message from rank %d through libfabric; do both run the same "
             "version of Weft?",
             weft_peer_rank(weft_self()), weft_peer_rank(peer_));
}

// ---- Remote reads ----

weft_result Link::expose(std::span<std::byte> region, weft_key &key) {
  Registration registration;
  if (endpoint_.register_memory(region, FI_SEND, registration) != 0) return WEFT_DECLINED;
  exposed_.emplace(key = ++last_key_, Region{region, std::move(registration)});
  return WEFT_OK;
}

// The receive is posted first, so that the provider never has to buffer the answer.
weft_result Link::read(weft_copy &copy) {
  if (copy.size == 0) return WEFT_OK;
  Operation bulk{.kind = Operation::Kind::receive_bulk,
                 .peer = peer_,
                 .bytes = {static_cast<std::byte *>(copy.local), copy.size},
                 .tag = next_tag(own_key_),
                 .copy = &copy};
  if (!is_connected_ || !unstarted_.empty() || !endpoint_.has_send_buffer() ||
      copy.size > endpoint_.provider().ep_attr->max_msg_size ||
      endpoint_.register_memory(bulk.bytes, FI_RECV, bulk.registration) != 0)
    return WEFT_DECLINED;
  Operation &receive = endpoint_.keep(std::move(bulk));
  if (endpoint_.start(receive) != 0) {
    endpoint_.release(receive);
    return WEFT_DECLINED;
  }
  const wire::Read request{copy.key, copy.remote, copy.size, receive.tag};
  send_control(Kind::read, std::as_bytes(std::span(&request, 1)));
  return WEFT_PENDING;
}

void Link::serve(const wire::Read &read) {
  const auto found = exposed_.find(read.key);
  if (found == exposed_.end()) fail_as_malformed();
  const auto &[bytes, registration] = found->second;
  const std::uint64_t offset = read.address - reinterpret_cast<std::uintptr_t>(bytes.data());
  if (offset > bytes.size() || read.size > bytes.size() - offset) fail_as_malformed();
  start(endpoint_.keep({.kind = Operation::Kind::send_bulk,
                        .bytes = bytes.subspan(offset, read.size),
                        .tag = read.tag,
                        .registration = registration}));
}

} // namespace weft::btl_ofi
