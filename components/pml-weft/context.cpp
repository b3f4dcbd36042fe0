#include "context.hpp"

namespace weft::pml {

Stream::Stream(Context &context, Channel &channel, std::uint64_t window)
    : weft_sender{}, context_id(context.id), context(context), channel(channel), account(window) {}

Stream::~Stream() {
  unexpected_messages -= unexpected.size();
  waiting_sends -= queued_sends.size();
  for (Tagged *message = unexpected.front(); message != nullptr;)
    Message::Deleter()(static_cast<Message *>(std::exchange(message, message->next)));
  if (channel.recent(context_id) == this) channel.recent(context_id) = nullptr;
  if (resume != nullptr) weft_endpoint_dequeue(&channel.endpoint(), this);
}

Message *Stream::find_withdrawable(std::uint64_t offer_id) {
  if (unexpected.empty()) return nullptr;
  if (!withdrawable) {
    withdrawable = std::make_unique<decltype(withdrawable)::element_type>();
    for (Tagged *held = unexpected.front(); held != nullptr; held = held->next)
      if (auto *message = static_cast<Message *>(held); message->awaits_answer())
        withdrawable->emplace(message->offer.id, message);
  }
  const auto found = withdrawable->find(offer_id);
  return found != withdrawable->end() ? found->second : nullptr;
}

void Context::Line::admit(Stream &stream) {
  if (!places.contains(&stream)) places[&stream] = order.insert(order.end(), &stream);
}

void Context::Line::remove(Stream &stream) { order.erase(places.extract(&stream).mapped()); }

Context::Line *Context::existing_line(std::int32_t tag) {
  if (tag_lines_.empty()) return nullptr;
  const auto found = tag_lines_.find(tag);
  return found == tag_lines_.end() ? nullptr : &found->second;
}

void Context::hold(Stream &stream, Message::Owned &&message) {
  if (Line *line = existing_line(message->tag)) line->admit(stream);
  any_tag_line_.admit(stream);
  if (stream.withdrawable && message->awaits_answer()) [[unlikely]]
    stream.withdrawable->emplace(message->offer.id, message.get());
  stream.unexpected.push_back(*message.release());
  unexpected_messages += 1;
}

// A stream keeps its place in a line unless this was its message there, so a probe's answer stands.
Message::Owned Context::release(Stream &stream, Message &message) {
  Line *line = existing_line(message.tag);
  const bool was_first_of_tag = line != nullptr && stream.unexpected.find(message.tag) == &message;
  const bool was_first = stream.unexpected.front() == &message;
  stream.unexpected.remove(message);
  unexpected_messages -= 1;
  if (stream.withdrawable) [[unlikely]] {
    if (message.awaits_answer()) stream.withdrawable->erase(message.offer.id);
    if (stream.unexpected.empty()) stream.withdrawable.reset();
  }

  if (stream.unexpected.empty())
    any_tag_line_.remove(stream);
  else if (was_first)
    any_tag_line_.push_back(stream);
  if (was_first_of_tag) {
    line->remove(stream);
    if (stream.unexpected.find(message.tag) != nullptr) line->admit(stream);
  }
  return Message::Owned(&message);
}

Stream *Context::next_in_line(std::int32_t tag) {
  if (any_tag_line_.empty()) return nullptr;
  if (tag == WEFT_ANY_TAG) return &any_tag_line_.front();

  Line *line = existing_line(tag);
  if (line == nullptr) {
    if (tag_lines_.size() >= tag_lines_to_tidy_at_) {
      std::erase_if(tag_lines_, [](const auto &entry) { return entry.second.order.empty(); });
      tag_lines_to_tidy_at_ = 2 * tag_lines_.size() + 64;
    }
    line = &tag_lines_[tag];
    any_tag_line_.for_each([line, tag](Stream &stream) {
      if (stream.unexpected.find(tag) != nullptr) line->admit(stream);
    });
  }
  return line->order.empty() ? nullptr : line->order.front();
}

bool Context::holds_offer() const {
  for (const auto &[peer, stream] : streams)
    for (const Tagged *held = stream.unexpected.front(); held != nullptr; held = held->next)
      if (static_cast<const Message *>(held)->awaits_answer()) return true;
  return false;
}

} // namespace weft::pml
