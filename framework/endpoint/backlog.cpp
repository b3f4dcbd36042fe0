#include "framework/endpoint/backlog.hpp"

namespace weft::endpoint {

void Backlog::post(weft_handler_id handler, Bytes header, Bytes payload, unsigned flags,
                   weft_level *held) {
  if (messages_.empty() && weft_endpoint_send(&endpoint_, handler, header.data(), header.size(),
                                              payload.data(), payload.size(), flags))
    return;
  if (endpoint_.has_failed) return;
  Posted &copy = messages_.emplace_back(Posted{{header.begin(), header.end()}, held, handler});
  weft_stand_in_begin(); // Nobody waits for a posted message, so nobody need poll for its sake.
  copy.bytes.insert(copy.bytes.end(), payload.begin(), payload.end());
  if (held != nullptr) weft_level_rise(held, copy.bytes.size());
  ++endpoint_.backlog_length;
  was_refused_ = true;
}

void Backlog::enqueue(weft_sender &sender) {
  was_refused_ = true;
  if (sender.next != nullptr) return;
  senders_.push_back(sender);
  ++endpoint_.backlog_length;
}

void Backlog::dequeue(weft_sender &sender) {
  if (sender.next == nullptr) return;
  senders_.erase(senders_.iterator_to(sender));
  --endpoint_.backlog_length;
}

void Backlog::drain() {
  for (; !messages_.empty(); pop_message()) {
    const Posted &message = messages_.front();
    if (!weft_endpoint_send(&endpoint_, message.handler, message.bytes.data(), message.bytes.size(),
                            nullptr, 0, 0))
      return;
  }
  // A sender that runs out of room again goes to the back, so that senders share the link.
  for (was_refused_ = false; !was_refused_ && !senders_.empty();) {
    weft_sender &sender = senders_.front();
    dequeue(sender);
    sender.resume(&sender);
  }
}

void Backlog::drop_messages() {
  while (!messages_.empty()) pop_message();
}

void Backlog::pop_message() {
  const Posted &message = messages_.front();
  if (message.held != nullptr) weft_level_fall(message.held, message.bytes.size());
  messages_.pop_front();
  weft_stand_in_end();
  --endpoint_.backlog_length;
}

} // namespace weft::endpoint
