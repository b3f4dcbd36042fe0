// Finds channels, contexts and streams, making each on first use. A context that a message names
// before it has been opened here is made all the same, so the message simply waits in it.
#pragma once

#include "context.hpp"

#include <memory>
#include <vector>

namespace weft::pml {

class Directory {
public:
  Directory(Host &host, const Settings &settings) : host_(host), settings_(settings) {}

  Channel &channel(weft_peer peer) {
    const auto index = static_cast<std::size_t>(peer);
    if (index < channels_.size() && channels_[index]) [[likely]]
      return *channels_[index];
    return make_channel(peer);
  }

  Stream &stream(Channel &channel, std::uint64_t context_id) {
    Stream *recent = channel.recent(context_id);
    if (recent != nullptr && recent->context_id == context_id) [[likely]]
      return *recent;
    return look_up(channel, context_id);
  }

  Stream &stream(weft_context &context, std::int32_t rank) {
    Context::Addressed &recent = static_cast<Context &>(context).recently_addressed(rank);
    if (recent.rank != rank) [[unlikely]]
      recent = {&stream(channel(context.peers[rank]), context.id), rank};
    return *recent.stream;
  }

  // Null if there is none, as when the context has been closed.
  Stream *existing_stream(const Channel &channel, std::uint64_t context_id);

  Context &context(std::uint64_t id) { return contexts_.try_emplace(id, id).first->second; }
  const Context *existing_context(std::uint64_t id) const {
    const auto found = contexts_.find(id);
    return found != contexts_.end() ? &found->second : nullptr;
  }
  void erase(const Context &context);

  std::vector<Stream *> streams_of(weft_peer peer);
  // The peer must have no streams. Its messages and bytes still count in the totals.
  void erase_channel(weft_peer peer);

  void survey(weft_surveyor &surveyor);
  // Over all peers.
  std::uint64_t total(std::uint64_t weft_traffic::*member) const;

private:
  Channel &make_channel(weft_peer peer);
  Stream &look_up(Channel &channel, std::uint64_t context_id);

  std::vector<std::unique_ptr<Channel>> channels_; // These outlive the streams that name them.
  std::unordered_map<std::uint64_t, Context> contexts_;
  weft_traffic sent_on_erased_channels_{};
  Host &host_;
  const Settings &settings_;
};

} // namespace weft::pml
