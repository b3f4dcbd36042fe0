#include "context.hpp"

namespace weft::pml {

Stream::Stream(Context &context, Peer &peer, std::uint64_t window)
    : weft_sender{}, context_id(context.id), context(context), peer(peer), receive_window(window) {}

Stream::~Stream() {
  unexpected_messages -= unexpected.size();
  waiting_sends -= queued_sends.size();
  for (Tagged *message = unexpected.front(); message != nullptr;)
    UnexpectedMessage::Deleter()(
        static_cast<UnexpectedMessage *>(std::exchange(message, message->next)));
  if (recent_entry != nullptr && *recent_entry == this) *recent_entry = nullptr;
  if (resume != nullptr) weft_endpoint_dequeue(&peer.endpoint(), this);
}

UnexpectedMessage *Stream::find_cancellable(std::uint64_t send_id) {
  if (unexpected.empty()) return nullptr;
  if (!cancellable) {
    cancellable = std::make_unique<decltype(cancellable)::element_type>();
    for (Tagged *held = unexpected.front(); held != nullptr; held = held->next)
      if (auto *message = static_cast<UnexpectedMessage *>(held); message->awaits_answer())
        cancellable->emplace(message->region.id, message);
  }
  const auto found = cancellable->find(send_id);
  return found != cancellable->end() ? found->second : nullptr;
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

void Context::index(Stream &stream, UnexpectedMessage &message) {
  if (Line *line = existing_line(message.tag)) line->admit(stream);
  if (stream.cancellable && message.awaits_answer())
    stream.cancellable->emplace(message.region.id, &message);
}

void Context::remove_indexed(Stream &stream, UnexpectedMessage &message) {
  Line *line = existing_line(message.tag);
  const bool was_first_of_tag = line != nullptr && stream.unexpected.find(message.tag) == &message;
  stream.unexpected.remove(message);
  if (stream.cancellable) {
    if (message.awaits_answer()) stream.cancellable->erase(message.region.id);
    if (stream.unexpected.empty()) stream.cancellable.reset();
  }
  if (was_first_of_tag) {
    line->remove(stream);
    if (stream.unexpected.find(message.tag) != nullptr) line->admit(stream);
  }
}

// Finds the next stream for one tag, and makes that tag's line at first use. No line is needed if
// only one stream holds messages and the match is at its head, since no newcomer can then get ahead
// of it between a probe and its receive.
Stream *Context::next_in_tag_line(std::int32_t tag) {
  if (Stream &only = any_tag_line_.front(); &only == &any_tag_line_.back()) {
    const Tagged *match = only.unexpected.find(tag);
    if (match == nullptr || match == only.unexpected.front())
      return match != nullptr ? &only : nullptr;
  }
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

bool Context::holds_cancellable() const {
  for (const auto &[peer, stream] : streams)
    for (const Tagged *held = stream.unexpected.front(); held != nullptr; held = held->next)
      if (static_cast<const UnexpectedMessage *>(held)->awaits_answer()) return true;
  return false;
}

} // namespace weft::pml
