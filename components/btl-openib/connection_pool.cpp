#include "connection_pool.hpp"

#include <weft/report.h>

namespace weft::btl_openib {
namespace {

using State = Connection::State;

const Param<int> max_queue_pairs{
    "max_queue_pairs", 0,
    "Most connections of a rank through one device, of which it closes the idlest to make room. "
    "With 0, the ranks of a host share the device's limit."};

std::size_t capacity_of(const Adapter &adapter) {
  if (*max_queue_pairs == 0)
    return QueuePairBudget::share_of(adapter.max_queue_pairs(), weft_local_count());
  return std::max<std::size_t>(*max_queue_pairs, QueuePairBudget::smallest);
}

} // namespace

ConnectionPool::ConnectionPool(Adapter &adapter, CmChannel &channel, Interrupts &interrupts)
    : adapter(adapter), channel(channel), interrupts(interrupts), budget_{capacity_of(adapter)} {}

void ConnectionPool::connect(Link &link) {
  link.has_connection = true;
  waiting_.push_back(&link);
  rebalance();
}

// Of two requests that cross, the lower rank's goes through.
void ConnectionPool::on_request(Link &link, CmRequest request) {
  const auto found = connections_.find(link.peer);
  const bool is_new = found == connections_.end();
  const bool may_accept = is_new                                       ? budget_.may_accept()
                          : found->second.state() == State::requesting ? link.peer < weft_self()
                                                                       : found->second.is_dial();
  if (may_accept)
    (is_new ? add(link) : found->second).accept(std::move(request));
  else
    reject(request.id.get(), link, request.event, true);
  rebalance();
}

void ConnectionPool::reject(rdma_cm_id *id, const Link &link, const CmEvent &request,
                            bool is_busy) {
  const Handshake busy = request.handshake.reply(link.peer, Handshake::Step::busy);
  rdma_reject(id, &busy, is_busy ? sizeof busy : 0);
}

void ConnectionPool::on_fin(const Link &link) {
  Connection &connection = connections_.at(link.peer);
  if (connection.state() == State::open) connection.close();
}

void ConnectionPool::sever(Link &link) {
  adapter.reap();
  link.failure.report("it is dead"); // So the link asks for no new connection.
  std::erase(waiting_, &link);
  if (const auto found = connections_.find(link.peer); found != connections_.end())
    found->second.end();
}

void ConnectionPool::on_device_event(const ibv_async_event &event) {
  for (auto &[peer, connection] : connections_) connection.on_device_event(event);
}

Connection &ConnectionPool::add(Link &link) {
  link.has_connection = true;
  ++budget_.used;
  ++budget_.dials;
  return connections_.try_emplace(link.peer, *this, link).first->second;
}

void ConnectionPool::remove(Connection &connection) {
  Link &link = connection.link();
  recount(connection.state(), State::open);
  --budget_.used;
  constexpr std::size_t closes_per_probe = 16;
  if (connection.state() >= State::draining && ++closed_ % closes_per_probe == 0)
    budget_.grow_towards(capacity_of(adapter));
  closable_.remove(link.peer);
  connections_.erase(link.peer);
  link.has_connection = link.needs_connection();
  if (link.has_connection) waiting_.push_back(&link);
  rebalance();
}

void ConnectionPool::recount(State from, State to) {
  budget_.dials += static_cast<int>(to <= State::requesting) - (from <= State::requesting ? 1 : 0);
  budget_.closes += static_cast<int>(to >= State::draining) - (from >= State::draining ? 1 : 0);
}

void ConnectionPool::on_refused_queue_pair() {
  weft_log("btl", 1, "openib: %s has refused a queue pair beyond this rank's %zu: %s",
           adapter.name(), adapter.queue_pairs(), explain_lack_of_memory(errno).c_str());
  budget_.shrink_to(adapter.queue_pairs());
  if (budget_.closes == 0 && !closable_.empty()) close_idlest();
}

void ConnectionPool::allow_closing(const Connection &connection) {
  closable_.push_back(connection.link().peer);
  rebalance();
}

void ConnectionPool::rebalance() {
  while (!waiting_.empty() && budget_.may_dial()) {
    Link &link = *waiting_.front();
    waiting_.pop_front();
    // The peer may have called meanwhile.
    if (link.has_connection && !connections_.contains(link.peer)) add(link).dial();
  }
  while (!closable_.empty() && budget_.must_close_one()) close_idlest();
}

// The clock algorithm: a link that has been used since it was last looked at gets another round.
void ConnectionPool::close_idlest() {
  const auto first = [this]() -> Connection & { return connections_.at(closable_.front()); };
  while (std::exchange(first().link().was_used, false))
    closable_.splice(closable_.end(), closable_, closable_.begin());
  if (first().state() == State::open) first().close();
  closable_.pop_front();
}

} // namespace weft::btl_openib
