#include "shared_pointer.hpp"

#include <weft/endpoint.h>
#include <weft/failures.h>
#include <weft/task.hpp>

#include <cerrno>
#include <cstring>
#include <unordered_map>
#include <utility>

namespace weft::posix {
namespace {

using Number = std::atomic<std::int64_t>;

constexpr weft_handler_id request_handler = 30, reply_handler = 31;

// A request carries the amount, and its reply what the pointer was.
struct PointerMessage {
  std::uint64_t context_id, ticket;
  std::int64_t value;
  std::int64_t error = 0; // Of a reply.
};

struct Service {
  std::unordered_map<std::uint64_t, Number *> served;        // By context.
  std::unordered_map<std::uint64_t, PointerMessage> replies; // By ticket.
  std::uint64_t last_ticket = 0;
};
Service *service = nullptr;

void send(weft_peer peer, weft_handler_id handler, const PointerMessage &update) {
  weft_endpoint_post(weft_endpoint_to(peer), handler, &update, sizeof update, nullptr, 0, 0,
                     nullptr);
}

PointerMessage update_in(const void *message) {
  PointerMessage update;
  std::memcpy(&update, message, sizeof update);
  return update;
}

weft_turn on_request(weft_peer from, const void *message, std::size_t /*size*/) {
  PointerMessage update = update_in(message);
  // After a death, this process may have closed the file without waiting for the others.
  if (const auto found = service->served.find(update.context_id); found != service->served.end())
    update.value = found->second->fetch_add(update.value, std::memory_order_seq_cst);
  else
    update.error = EOWNERDEAD;
  send(from, reply_handler, update);
  return WEFT_TURN_GOES_ON;
}

weft_turn on_reply(weft_peer /*from*/, const void *message, std::size_t /*size*/) {
  const PointerMessage update = update_in(message);
  service->replies[update.ticket] = update;
  return WEFT_TURN_GOES_ON;
}

int add_remotely(weft_peer owner, std::uint64_t context_id, std::int64_t amount,
                 std::int64_t &before) {
  const std::uint64_t ticket = ++service->last_ticket;
  send(owner, request_handler, {context_id, ticket, amount});
  wait_for_answer(owner,
                  [=] { return service->replies.contains(ticket) || weft_peer_has_failed(owner); });
  const auto reply = service->replies.extract(ticket);
  if (reply.empty()) return EOWNERDEAD;
  before = reply.mapped().value;
  return static_cast<int>(reply.mapped().error);
}

} // namespace

void SharedPointer::start_service() {
  service = new Service;
  weft_endpoint_handle(request_handler, on_request, WEFT_HANDLE_ANYWHERE);
  weft_endpoint_handle(reply_handler, on_reply, WEFT_HANDLE_ANYWHERE);
}

void SharedPointer::stop_service() {
  // Ends the asynchronous progress of files that the program never closed.
  for (std::size_t left = service->served.size(); left > 0; --left) weft_stand_in_end();
  delete std::exchange(service, nullptr);
}

SharedPointer::~SharedPointer() {
  if (!serves_) return;
  service->served.erase(team_.context->id);
  weft_stand_in_end();
}

int SharedPointer::create() {
  int sharers = 0;
  for (int rank = 1; rank < team_.size; ++rank)
    sharers += weft_may_share_memory(weft_team_peer(&team_, rank)) ? 1 : 0;
  if (sharers > 0) {
    segment_.reset(weft_segment_create(sizeof(Number)));
    if (!segment_) return errno == EMFILE ? EMFILE : ENOMEM;
    segment_id = segment_->id;
  }
  serves_ = sharers < team_.size - 1;
  if (serves_) {
    service->served[team_.context->id] = &number();
    weft_stand_in_begin();
  }
  return 0;
}

Number &SharedPointer::number() {
  return segment_ ? *static_cast<Number *>(segment_->base) : unshared_;
}

int SharedPointer::add(std::int64_t amount, std::int64_t &before) {
  const weft_peer owner = weft_team_peer(&team_, 0);
  if (team_.rank != 0) {
    if (!weft_may_share_memory(owner))
      return add_remotely(owner, team_.context->id, amount, before);
    if (!segment_) segment_.reset(weft_segment_attach(owner, segment_id, nullptr));
    wait_for_answer(owner, [this] { return segment_->result != WEFT_PENDING; });
    if (segment_->result != WEFT_OK)
      return weft_context_fate(team_.context) != WEFT_OK ? EOWNERDEAD : ENOMEM;
  }
  before = number().fetch_add(amount, std::memory_order_seq_cst);
  return 0;
}

} // namespace weft::posix
