// Makes queue pairs with rdma_cm, on the service thread. Each side proves who it is before
// the other sends or exposes anything.
//
// A link always sends on the first queue pair that it connected or accepted. Two peers that connect
// to each other at once keep both, one for each direction, so nothing can be lost or reordered.
#pragma once

#include "link.hpp"

#include <map>

namespace weft::btl_openib {

class Connections {
public:
  class Owner {
  public:
    // Null if no pair of addresses joins the two.
    virtual Link *link_to(weft_peer peer) = 0;
    virtual Adapter &adapter_of(ibv_context *device) = 0;

  protected:
    ~Owner() = default;
  };

  Connections(rdma_event_channel *events, Owner &owner);
  ~Connections();
  Connections(const Connections &) = delete;
  Connections &operator=(const Connections &) = delete;

  void connect(Link &link);
  // As in weft_btl. The peer's service thread hears of no message, but it does of requests to
  // connect. So an interrupt is such a request, with no queue pair, which the peer refuses.
  void interrupt(Link &link);

  // The number must come from a completion, so that the link is sure to exist.
  Link &link_of(const Adapter &adapter, std::uint32_t queue_pair_number) const {
    return *by_queue_pair_.find(name_of(adapter, queue_pair_number))->second;
  }

  // Tells the connections that the event concerns.
  void on_event(const Adapter &adapter, const ibv_async_event &event);

private:
  struct Connection {
    CmId id;
    Link *link;
    bool sends;
    bool is_outgoing;
    bool is_interrupt = false;
    int resolve_attempts = 0;
    std::uint64_t serial = 0; // Of the request.
    QueuePair pair;
  };

  // The numbers of queue pairs are unique only within one device.
  static std::uint64_t name_of(const Adapter &adapter, std::uint32_t queue_pair_number) {
    return std::uint64_t{adapter.number()} << 32U | queue_pair_number;
  }

  int dial(Connection &connection);
  int resolve(Connection &connection);
  void take_events();
  bool accept(const rdma_cm_event &request);
  void advance(Connection &connection, const rdma_cm_event &event);
  int connect_or_accept(Connection &connection, const rdma_conn_param *request);
  void establish(Connection &connection);

  rdma_event_channel *events_;
  Owner &owner_;
  weft_watch *watch_;
  std::list<Connection> connections_;
  std::unordered_map<weft_peer, Connection> interrupts_; // Those under way.
  // Of the requests that have come, by peer and by whether they are interrupts.
  std::map<std::pair<weft_peer, bool>, std::uint64_t> highest_serials_;
  std::unordered_map<std::uint64_t, Link *> by_queue_pair_;
};

} // namespace weft::btl_openib
