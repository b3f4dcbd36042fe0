// All that goes to and comes from one peer.
#pragma once

#include "arrival_queue.hpp"
#include "copies.hpp"
#include "exposures.hpp"

#include <optional>

namespace weft::btl_openib {

class Link {
public:
  Link(weft_peer peer, ibv_context *device, const Address &local, const Address &remote,
       std::size_t segment_size)
      : peer(peer), device(device), local(local), remote(remote),
        segment_size(
            std::min<std::size_t>({segment_size, local.max_transfer, remote.max_transfer})) {}

  const weft_peer peer;
  ibv_context *const device;
  const Address local, remote;
  const std::size_t segment_size;
  Failure failure{peer, local, remote};
  SendQueue sends{failure};
  ArrivalQueue arrivals{peer};
  Exposures exposures{sends, failure, segment_size};
  Copies copies{sends, failure, segment_size};
  bool has_connection = false; // In any state, or else the link waits for its turn to dial.
  // The tries to connect since the link was last open. They outlast a connection that never opens.
  struct Tries {
    int failures = 0;
    std::int64_t deadline_ns = 0; // Zero before the first.
  } tries;
  bool was_used = false;  // Since the pool last looked for an idle link.
  bool is_active = false; // The link is among those that each poll serves.

  void establish(const QueuePair &pair) {
    sends.establish(pair);
    if (std::exchange(refused_, std::nullopt)) weft_btl_ready(peer);
  }

  bool needs_connection() const {
    return !failure.has_happened() &&
           (refused_ || copies.pending() || exposures.has_write_requests());
  }
  bool has_received_fin() const { return has_received_fin_; }
  bool has_exchanged_fins() const { return has_received_fin_ && sends.has_sent_fin(); }
  void disconnect() {
    sends.disconnect();
    has_received_fin_ = false;
  }
  // No connection can be made. If there has never been one, another transport may serve the peer.
  void give_up(const std::string &cause);

  // As in weft_btl.
  void *reserve(std::size_t size) {
    was_used = true;
    return sends.can_send(size) || make_room(size) ? sends.reserve(size) : nullptr;
  }

  // Only queues what has arrived; no handler or callback runs here.
  void on_receive(Adapter &adapter, const ibv_wc &completion, std::byte *buffer) {
    const auto handler = static_cast<weft_handler_id>(ntohl(completion.imm_data));
    was_used = true;
    if (completion.status == IBV_WC_SUCCESS &&
        (handler < WriteRequest::handler || handler > Fin::handler)) [[likely]]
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
  bool has_received_fin_ = false;
};

} // namespace weft::btl_openib
