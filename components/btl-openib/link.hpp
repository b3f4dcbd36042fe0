// All that goes to and comes from one peer.
#pragma once

#include "copies.hpp"
#include "exposures.hpp"
#include "inbox.hpp"

#include <optional>

namespace weft::btl_openib {

class Link {
public:
  Link(weft_peer peer, const Address &local, const Address &remote, std::size_t segment_size)
      : peer(peer), local(local), remote(remote),
        segment_size(
            std::min<std::size_t>({segment_size, local.max_transfer, remote.max_transfer})) {}

  const weft_peer peer;
  const Address local, remote;
  const std::size_t segment_size;
  Failure failure{peer, local, remote};
  SendQueue sends{failure};
  Inbox inbox{peer};
  Exposures exposures{sends, failure, segment_size};
  Copies copies{sends, failure, segment_size};
  bool is_claimed = false; // The queue pair to send on has been chosen, and may be connecting.
  bool listed = false;     // Among the links that a poll serves.

  void establish(const QueuePair &pair) {
    sends.establish(pair);
    if (std::exchange(refused_, std::nullopt)) weft_btl_ready(peer);
  }

  // As in weft_btl.
  void *reserve(std::size_t size) {
    return sends.can_send(size) || make_room(size) ? sends.reserve(size) : nullptr;
  }

  // Only takes note, and calls nobody.
  void on_receive(Adapter &adapter, const ibv_wc &completion, std::byte *buffer) {
    const auto handler = static_cast<weft_handler_id>(ntohl(completion.imm_data));
    if (completion.status == IBV_WC_SUCCESS && handler != Order::handler &&
        handler != Receipt::handler) [[likely]]
      return inbox.add(adapter, buffer, completion.byte_len, handler);
    on_own_record(completion, handler, buffer);
    adapter.repost(buffer);
  }

  bool has_work() const {
    return refused_ || !inbox.empty() || copies.pending() || exposures.has_orders();
  }
  // Gives the peer its turn, fills its orders, answers a refusal, and carries on with copies.
  bool serve() {
    bool busy = inbox.give_turn();
    if (exposures.has_orders()) busy |= exposures.fill_orders();
    if (refused_ && sends.can_send(*refused_)) {
      refused_.reset();
      weft_btl_ready(peer);
      busy = true;
    }
    if (copies.pending()) busy |= copies.carry_on();
    return busy;
  }

private:
  bool make_room(std::size_t size);
  void on_own_record(const ibv_wc &completion, weft_handler_id handler, const std::byte *bytes);

  std::optional<std::size_t> refused_; // The size of the smallest message that was told "not now".
};

} // namespace weft::btl_openib
