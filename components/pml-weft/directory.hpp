// Finds peers, contexts and streams, making each on first use. A context that a message names
// before it has been opened here is made all the same, so the message simply waits in it.
#pragma once

#include "context.hpp"

#include <memory>
#include <vector>

namespace weft::pml {

class Directory {
public:
  Directory(Environment &environment, const Settings &settings)
      : environment_(environment), settings_(settings) {}

  Peer &peer(weft_peer number) {
    const auto index = static_cast<std::size_t>(number);
    if (index < peers_.size() && peers_[index]) [[likely]]
      return *peers_[index];
    return make_peer(number);
  }

  Stream &stream(weft_peer number, std::uint64_t context_id) {
    Stream *found = recent(number, context_id);
    if (found != nullptr && found->context_id == context_id && found->peer.number() == number)
        [[likely]]
      return *found;
    return look_up(number, context_id);
  }

  Stream &stream(weft_context &context, std::int32_t rank) {
    Context::Addressed &recent = static_cast<Context &>(context).recently_addressed(rank);
    if (recent.rank == rank) [[likely]]
      return *recent.stream;
    return address(context, rank);
  }

  // Null if there is none, as when the context has been closed.
  Stream *existing_stream(const Peer &peer, std::uint64_t context_id);

  Context &context(std::uint64_t id) { return contexts_.try_emplace(id, id).first->second; }
  Context *existing_context(std::uint64_t id) {
    const auto found = contexts_.find(id);
    return found != contexts_.end() ? &found->second : nullptr;
  }
  void erase(const Context &context);

  std::vector<Stream *> streams_of(weft_peer number);
  // The peer must have no streams. Its messages and bytes still count in the totals.
  void erase_peer(weft_peer number);

  void survey(weft_surveyor &surveyor);
  // Over all peers.
  std::uint64_t total(std::uint64_t weft_traffic::*member) const;

private:
  Peer &make_peer(weft_peer number);
  Stream &address(weft_context &context, std::int32_t rank);
  Stream &look_up(weft_peer number, std::uint64_t context_id);
  // Neighbouring peers on one context never share an entry.
  Stream *&recent(weft_peer number, std::uint64_t context_id) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return recent_[((context_id * golden_ratio >> 32U) + static_cast<std::uint64_t>(number)) %
                   recent_.size()];
  }

  // These two outlive the streams, which point into them.
  std::array<Stream *, 512> recent_{}; // The streams last used.
  std::vector<std::unique_ptr<Peer>> peers_;
  std::unordered_map<std::uint64_t, Context> contexts_;
  weft_traffic sent_to_erased_peers_{};
  Environment &environment_;
  const Settings &settings_;
};

} // namespace weft::pml
