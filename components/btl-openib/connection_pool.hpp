// The connections through one device: one to each peer at most, and no more than the budget allows.
// When that runs low, those that have been idle longest are closed, and made again on demand.
#pragma once

#include "connection.hpp"
#include "interrupts.hpp"
#include "queue_pair_budget.hpp"

#include <map>

namespace weft::btl_openib {

class ConnectionPool {
public:
  ConnectionPool(Adapter &adapter, CmChannel &channel, Interrupts &interrupts);

  // For a link that has no connection, and does not wait for one.
  void connect(Link &link);
  void on_request(Link &link, CmRequest request);
  void on_fin(const Link &link);
  // Its peer is dead.
  void sever(Link &link);
  void on_device_event(const ibv_async_event &event);

private:
  friend Connection;

  Connection &add(Link &link);
  // Destroys it. If its link has more to send, that waits for another.
  void remove(Connection &connection);
  void recount(Connection::State from, Connection::State to);
  static void reject(rdma_cm_id *id, const Link &link, const CmEvent &request, bool is_busy);

  bool is_short_of_room() const { return budget_.must_close_one(); }
  bool has_too_many_dials() const { return budget_.dials > budget_.most_dials(); }
  void on_refused_queue_pair();
  void allow_closing(const Connection &connection);
  // Starts the dials and the closes that the budget allows or demands.
  void rebalance();
  void close_idlest();

  Adapter &adapter;
  CmChannel &channel;
  Interrupts &interrupts;
  QueuePairBudget budget_;
  std::size_t closed_ = 0;
  std::map<weft_peer, Connection> connections_;
  std::deque<Link *> waiting_;    // For the budget to allow their dials.
  std::list<weft_peer> closable_; // Those with open connections, the longest unused first.
};

} // namespace weft::btl_openib
