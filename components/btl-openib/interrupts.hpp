// As weft_btl::interrupt. Messages do not wake a peer's service thread, but requests to connect do.
// So an interrupt is such a request, with no queue pair, which the peer rejects.
#pragma once

#include "cm_channel.hpp"
#include "link.hpp"

#include <unordered_map>

namespace weft::btl_openib {

class Interrupts {
public:
  explicit Interrupts(CmChannel &channel) : channel_(channel) {}

  // Does nothing while an earlier one to the same peer is under way.
  void send(const Link &link) {
    const auto [place, is_new] = under_way_.try_emplace(link.peer, *this, link.peer);
    if (!is_new) return;
    Interrupt &interrupt = place->second;
    interrupt.id = channel_.resolve_address(link.local, link.remote, interrupt, true);
    if (!interrupt.id) under_way_.erase(place);
  }

private:
  struct Interrupt final : CmSubscriber {
    Interrupt(Interrupts &all, weft_peer peer) : all(all), peer(peer) {}

    void on_cm_event(const CmEvent &event) override {
      if (!advance(event)) all.under_way_.erase(weft_peer{peer});
    }

    // Returns whether it is still under way.
    bool advance(const CmEvent &event) const {
      if (event.type == RDMA_CM_EVENT_ADDR_RESOLVED) return CmChannel::resolve_route(id.get());
      if (event.type != RDMA_CM_EVENT_ROUTE_RESOLVED) return false;
      const Handshake handshake = Handshake::to(peer, Handshake::Step::interrupt);
      rdma_conn_param parameters{.private_data = &handshake, .private_data_len = sizeof handshake};
      return rdma_connect(id.get(), &parameters) == 0;
    }

    Interrupts &all;
    weft_peer peer;
    CmId id;
  };

  CmChannel &channel_;
  std::unordered_map<weft_peer, Interrupt> under_way_;
};

} // namespace weft::btl_openib
