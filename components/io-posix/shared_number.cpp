#include "shared_number.hpp"

#include <weft/endpoint.h>
#include <weft/progress.hpp>

#include <cerrno>
#include <cstring>
#include <unordered_map>
#include <utility>

namespace weft::posix {
namespace {

using Number = std::atomic<std::int64_t>;

constexpr weft_handler_id request_handler = 30, reply_handler = 31;

// A request carries the amount, and its reply what the number was.
struct Note {
  std::uint64_t context_id, ticket;
  std::int64_t value;
};

struct Service {
  std::unordered_map<std::uint64_t, Number *> served;      // By context.
  std::unordered_map<std::uint64_t, std::int64_t> replies; // By ticket.
  std::uint64_t last_ticket = 0;
};
Service *service = nullptr;

void send(weft_peer peer, weft_handler_id handler, const Note &note) {
  weft_endpoint_post(weft_endpoint_to(peer), handler, &note, sizeof note, nullptr, 0, 0, nullptr);
}

Note note_in(const void *message) {
  Note note;
  std::memcpy(&note, message, sizeof note);
  return note;
}

weft_turn on_request(weft_peer from, const void *message, std::size_t /*size*/) {
  Note note = note_in(message);
  note.value =
      service->served.at(note.context_id)->fetch_add(note.value, std::memory_order_seq_cst);
  send(from, reply_handler, note);
  return WEFT_TURN_GOES_ON;
}

weft_turn on_reply(weft_peer /*from*/, const void *message, std::size_t /*size*/) {
  const Note note = note_in(message);
  service->replies[note.ticket] = note.value;
  return WEFT_TURN_GOES_ON;
}

std::int64_t add_remotely(weft_peer owner, std::uint64_t context_id, std::int64_t amount) {
  const std::uint64_t ticket = ++service->last_ticket;
  send(owner, request_handler, {context_id, ticket, amount});
  wait_for_answer(owner, [ticket] { return service->replies.contains(ticket); });
  return service->replies.extract(ticket).mapped();
}

} // namespace

void SharedNumber::start_service() {
  service = new Service;
  weft_endpoint_handle(request_handler, on_request, WEFT_HANDLE_ANYWHERE);
  weft_endpoint_handle(reply_handler, on_reply, WEFT_HANDLE_ANYWHERE);
}

void SharedNumber::stop_service() {
  // Of files that the program never closed.
  for (std::size_t left = service->served.size(); left > 0; --left) weft_stand_in_end();
  delete std::exchange(service, nullptr);
}

SharedNumber::~SharedNumber() {
  if (!serves_) return;
  service->served.erase(team_.context->id);
  weft_stand_in_end();
}

int SharedNumber::create() {
  int neighbours = 0;
  for (int rank = 1; rank < team_.size; ++rank)
    neighbours += weft_may_share_memory(weft_team_peer(&team_, rank)) ? 1 : 0;
  if (neighbours > 0) {
    segment_.reset(weft_segment_create(sizeof(Number)));
    if (!segment_) return errno == EMFILE ? EMFILE : ENOMEM;
    segment_id = segment_->id;
  }
  serves_ = neighbours < team_.size - 1;
  if (serves_) {
    service->served[team_.context->id] = &number();
    weft_stand_in_begin();
  }
  return 0;
}

Number &SharedNumber::number() {
  return segment_ ? *static_cast<Number *>(segment_->base) : unshared_;
}

int SharedNumber::add(std::int64_t amount, std::int64_t &before) {
  const weft_peer owner = weft_team_peer(&team_, 0);
  if (team_.rank != 0) {
    if (!weft_may_share_memory(owner)) {
      before = add_remotely(owner, team_.context->id, amount);
      return 0;
    }
    if (!segment_) segment_.reset(weft_segment_attach(owner, segment_id, nullptr));
    wait_for_answer(owner, [this] { return segment_->result != WEFT_PENDING; });
    if (segment_->result != WEFT_OK) return ENOMEM;
  }
  before = number().fetch_add(amount, std::memory_order_seq_cst);
  return 0;
}

} // namespace weft::posix
