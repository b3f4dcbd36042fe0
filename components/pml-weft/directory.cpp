#include "directory.hpp"

namespace weft::pml {
namespace {

void survey_stream(const Stream &stream, weft_surveyor &surveyor) {
  const weft_peer number = stream.peer.number();
  if (surveyor.inflow != nullptr && !(stream.posted.empty() && stream.unexpected.empty())) {
    const Tagged *first = stream.unexpected.front();
    const weft_inflow inflow{.context = &stream.context,
                             .peer = number,
                             .posted = stream.posted.size(),
                             .unexpected = stream.unexpected.size(),
                             .unexpected_bytes = stream.receive_window.held(),
                             .first_unexpected_tag = first != nullptr ? first->tag : WEFT_ANY_TAG};
    surveyor.inflow(&surveyor, &inflow);
  }
  if (surveyor.outflow != nullptr && !(stream.queued_sends.empty() && stream.deferred_sends == 0)) {
    const weft_outflow outflow{.context = &stream.context,
                               .peer = number,
                               .queued = stream.queued_sends.size() + stream.deferred_sends,
                               .throttled = stream.send_window.told_shortage != Shortage::none ||
                                            stream.deferred_sends != 0};
    surveyor.outflow(&surveyor, &outflow);
  }
}

} // namespace

Peer &Directory::make_peer(weft_peer number) {
  const auto index = static_cast<std::size_t>(number);
  if (index >= peers_.size()) peers_.resize(index + 1);
  peers_[index] = std::make_unique<Peer>(environment_, number, settings_.peer_window);
  return *peers_[index];
}

Stream &Directory::address(weft_context &context, std::int32_t rank) {
  Stream &found = stream(context.peers[rank], context.id);
  static_cast<Context &>(context).recently_addressed(rank) = {&found, rank};
  return found;
}

Stream &Directory::look_up(weft_peer number, std::uint64_t context_id) {
  Context &owner = context(context_id);
  Stream &stream =
      owner.streams.try_emplace(number, owner, peer(number), settings_.window).first->second;
  stream.recent_entry = &recent(number, context_id);
  *stream.recent_entry = &stream;
  return stream;
}

Stream *Directory::existing_stream(const Peer &peer, std::uint64_t context_id) {
  const auto context = contexts_.find(context_id);
  if (context == contexts_.end()) return nullptr;
  const auto stream = context->second.streams.find(peer.number());
  return stream == context->second.streams.end() ? nullptr : &stream->second;
}

void Directory::erase(const Context &context) { contexts_.erase(std::uint64_t{context.id}); }

std::vector<Stream *> Directory::streams_of(weft_peer number) {
  std::vector<Stream *> streams;
  for (auto &[id, context] : contexts_)
    if (const auto found = context.streams.find(number); found != context.streams.end())
      streams.push_back(&found->second);
  return streams;
}

void Directory::erase_peer(weft_peer number) {
  const auto index = static_cast<std::size_t>(number);
  if (index >= peers_.size() || !peers_[index]) return;
  sent_to_erased_peers_.messages_sent += peers_[index]->traffic.messages_sent;
  sent_to_erased_peers_.bytes_sent += peers_[index]->traffic.bytes_sent;
  peers_[index].reset();
}

std::uint64_t Directory::total(std::uint64_t weft_traffic::*member) const {
  std::uint64_t sum = sent_to_erased_peers_.*member;
  for (const auto &peer : peers_) sum += peer ? peer->traffic.*member : 0;
  return sum;
}

void Directory::survey(weft_surveyor &surveyor) {
  for (const auto &known : contexts_) {
    const Context &context = known.second;
    for (const auto &entry : context.streams) survey_stream(entry.second, surveyor);
    if (surveyor.inflow != nullptr && context.wildcard_count() != 0) {
      const weft_inflow inflow{.context = &context,
                               .peer = WEFT_ANY_SOURCE,
                               .posted = context.wildcard_count(),
                               .first_unexpected_tag = WEFT_ANY_TAG};
      surveyor.inflow(&surveyor, &inflow);
    }
  }
  for (const auto &peer : peers_)
    if (peer && surveyor.traffic != nullptr) surveyor.traffic(&surveyor, &peer->traffic);
}

} // namespace weft::pml
