// All that goes to and comes from one peer.
#pragma once

#include "arrival_queue.hpp"
#include "copies.hpp"
#include "exposures.hpp"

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
  ArrivalQueue arrivals{peer};
  Exposures exposures{sends, failure, segment_size};
  Copies copies{sends, failure, segment_size};
  bool has_connection = false; // The queue pair to send on has been chosen, and may be connecting.
  bool is_active = false;      // The link is among those that each poll serves.

  void establish(const QueuePair &pair) {
    sends.establish(pair);
    if (std::exchange(refused_, std::nullopt)) weft_btl_ready(peer);
  }

  // As in weft_btl.
  void *reserve(std::size_t size) {
    return sends.can_send(size) || make_room(size) ? sends.reserve(size) : nullptr;
  }

  // Only queues what has arrived; no handler or callback runs here.
  void on_receive(Adapter &adapter, const ibv_wc &completion, std::byte *buffer) {
    const auto handler = static_cast<weft_handler_id>(ntohl(completion.imm_data));
    if (completion.status == IBV_WC_SUCCESS && handler != WriteRequest::handler &&
        handler != WriteAck::handler) [[likely]]
      return arrivals.add(adapter, buffer, completion.byte_len, handler);
    on_own_record(completion, handler, buffer);
    adapter.repost(buffer);
  }

  bool needs_progress() const {
    return refused_ || !arrivals.empty() || copies.pending() || exposures.has_write_requests();
  }
  // Delivers the peer's messages, serves its write requests, calls weft_btl_ready() if that is due,
  // and advances this side's copies. Returns whether anything happened.
  bool progress() {
    bool busy = arrivals.give_turn();
    if (exposures.has_write_requests()) busy |= exposures.serve_write_requests();
    if (refused_ && sends.can_send(*refused_)) {
      refused_.reset();
      weft_btl_ready(peer);
      busy = true;
    }
    if (copies.pending()) busy |= copies.progress();
    return busy;
  }

private:
  bool make_room(std::size_t size);
  void on_own_record(const ibv_wc &completion, weft_handler_id handler, const std::byte *bytes);

  std::optional<std::size_t> refused_; // The size of the smallest message that was told "not now".
};

} // namespace weft::btl_openib
