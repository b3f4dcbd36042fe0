#include "directory.hpp"

namespace weft::pml {
namespace {

void survey_stream(const Stream &stream, weft_surveyor &surveyor) {
  const weft_peer peer = stream.channel.peer();
  if (surveyor.inflow != nullptr && !(stream.posted.empty() && stream.unexpected.empty())) {
    const Tagged *first = stream.unexpected.front();
    const weft_inflow inflow{.context = &stream.context,
                             .peer = peer,
                             .posted = stream.posted.size(),
                             .unexpected = stream.unexpected.size(),
                             .unexpected_bytes = stream.account.held(),
                             .first_unexpected_tag = first != nullptr ? first->tag : WEFT_ANY_TAG};
    surveyor.inflow(&surveyor, &inflow);
  }
  if (surveyor.outflow != nullptr &&
      !(stream.queued_sends.empty() && stream.deferred_offers == 0)) {
    const weft_outflow outflow{.context = &stream.context,
                               .peer = peer,
                               .queued = stream.queued_sends.size() + stream.deferred_offers,
                               .throttled = stream.allowance.told_shortage != Shortage::none ||
                                            stream.deferred_offers != 0};
    surveyor.outflow(&surveyor, &outflow);
  }
}

} // namespace

Channel &Directory::make_channel(weft_peer peer) {
  const auto index = static_cast<std::size_t>(peer);
  if (index >= channels_.size()) channels_.resize(index + 1);
  channels_[index] = std::make_unique<Channel>(host_, peer, settings_.peer_window);
  return *channels_[index];
}

Stream &Directory::look_up(Channel &channel, std::uint64_t context_id) {
  Context &owner = context(context_id);
  Stream &stream =
      owner.streams.try_emplace(channel.peer(), owner, channel, settings_.window).first->second;
  channel.recent(context_id) = &stream;
  return stream;
}

Stream *Directory::existing_stream(const Channel &channel, std::uint64_t context_id) {
  const auto context = contexts_.find(context_id);
  if (context == contexts_.end()) return nullptr;
  const auto stream = context->second.streams.find(channel.peer());
  return stream == context->second.streams.end() ? nullptr : &stream->second;
}

void Directory::erase(const Context &context) { contexts_.erase(std::uint64_t{context.id}); }

std::vector<Stream *> Directory::streams_of(weft_peer peer) {
  std::vector<Stream *> streams;
  for (auto &[id, context] : contexts_)
    if (const auto found = context.streams.find(peer); found != context.streams.end())
      streams.push_back(&found->second);
  return streams;
}

void Directory::erase_channel(weft_peer peer) {
  const auto index = static_cast<std::size_t>(peer);
  if (index >= channels_.size() || !channels_[index]) return;
  sent_on_erased_channels_.messages_sent += channels_[index]->traffic.messages_sent;
  sent_on_erased_channels_.bytes_sent += channels_[index]->traffic.bytes_sent;
  channels_[index].reset();
}

std::uint64_t Directory::total(std::uint64_t weft_traffic::*member) const {
  std::uint64_t sum = sent_on_erased_channels_.*member;
  for (const auto &channel : channels_) sum += channel ? channel->traffic.*member : 0;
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
  for (const auto &channel : channels_)
    if (channel && surveyor.traffic != nullptr) surveyor.traffic(&surveyor, &channel->traffic);
}

} // namespace weft::pml
