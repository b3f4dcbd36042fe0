#include "framework/endpoint/table.hpp"

#include "framework/endpoint/handlers.hpp"
#include "framework/endpoint/transports.hpp"
#include "framework/host/local_peers.hpp"
#include "framework/job/guests.hpp"
#include "framework/job/losses.hpp"

#include <weft/failures.h>
#include <weft/peers.h>
#include <weft/report.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

namespace weft::endpoint {

detail::Index detail::index;

namespace {

struct Entry {
  explicit Entry(weft_peer peer) : endpoint(peer) {}

  Endpoint endpoint;
  std::optional<std::vector<std::string>> refusals; // Once the transports have been asked.
};

struct Table {
  std::unordered_map<weft_peer, Entry> entries;
  std::vector<Endpoint *> by_peer;
  std::vector<void (*)(weft_peer)> ready_subscribers, forget_subscribers;
};
Table *table = nullptr;

Entry &entry_of(weft_peer peer) {
  const auto [place, is_new] = table->entries.try_emplace(peer, peer);
  Entry &entry = place->second;
  if (!is_new) return entry;
  std::vector<Endpoint *> &by_peer = table->by_peer;
  by_peer.resize(std::max<std::size_t>(by_peer.size(), peer + 1));
  by_peer[peer] = &entry.endpoint;
  detail::index = {by_peer.data(), by_peer.size()};
  if (job::guests::is_forgotten(peer)) entry.endpoint.fail();
  return entry;
}

template <class Header>
weft_turn deliver_to_bulk(weft_peer from, const void *message, std::size_t size) try {
  Endpoint::of(weft_endpoint_to(from))
      .bulk.deliver<Header>({static_cast<const std::byte *>(message), size});
  return WEFT_TURN_GOES_ON;
} catch (const wire::Malformed &malformed) {
  weft_fatal("rank %d got %s from rank %d; do both run the same version of Weft?",
             weft_peer_rank(weft_self()), malformed.what, weft_peer_rank(from));
} catch (const std::bad_alloc &) {
  weft_fatal("rank %d is out of memory for a transfer with rank %d", weft_peer_rank(weft_self()),
             weft_peer_rank(from));
}

template <class Header> void handle_bulk() {
  weft_endpoint_handle(Header::handler, deliver_to_bulk<Header>, WEFT_HANDLE_ANYWHERE);
}

} // namespace

void open() {
  table = new Table;
  handle_bulk<wire::ReadRequest>();
  handle_bulk<wire::Fragment>();
  transports::open();
}

void close() {
  Table *closing = std::exchange(table, nullptr);
  transports::close();
  handlers::forget();
  detail::index = {};
  delete closing;
}

Endpoint &of(weft_peer peer) { return entry_of(peer).endpoint; }

const std::vector<std::string> &route(weft_peer peer) {
  Entry &entry = entry_of(peer);
  if (entry.refusals) return *entry.refusals;
  if (entry.endpoint.has_failed) return entry.refusals.emplace();
  transports::Choice choice = transports::choose(peer);
  if (choice.route.btl != nullptr) entry.endpoint.take_route(choice.route);
  return entry.refusals.emplace(std::move(choice.refusals));
}

bool has_route(weft_peer peer) {
  const Endpoint *endpoint = existing(peer);
  return endpoint != nullptr && endpoint->state() != Endpoint::State::unrouted;
}

void sever(weft_peer peer) {
  transports::sever(peer);
  of(peer).fail();
}

void disconnect(weft_peer guest) {
  of(guest).fail();
  transports::forget(guest);
}

void forget(weft_peer guest) {
  for (const auto subscriber : table->forget_subscribers) subscriber(guest);
  if (table->entries.erase(guest) != 0) table->by_peer[guest] = nullptr;
}

bool is_flushed(weft_peer peer) {
  const Endpoint *endpoint = existing(peer);
  return endpoint == nullptr || !endpoint->backlog.holds_messages();
}

Counts counts() {
  Counts counts{};
  if (table == nullptr) return counts; // A rank can be asked for its status while it starts.
  for (const auto &[peer, entry] : table->entries) {
    if (weft_peer_is_guest(peer)) continue;
    // What waits for a connection is in flight too.
    counts.messages_sent += entry.endpoint.messages_sent + entry.endpoint.backlog_length;
    counts.messages_received += entry.endpoint.messages_received;
  }
  return counts;
}

void set_eager_limit(weft_peer peer, std::size_t size) {
  weft_link_limits &limits = weft_endpoint_to(peer)->route.limits;
  limits.eager_limit = std::min(size, transports::most_eager(limits));
}

} // namespace weft::endpoint

weft_endpoint *weft_endpoint_to(weft_peer peer) {
  using namespace weft::endpoint;
  if (!has_route(peer)) [[unlikely]] {
    const std::vector<std::string> &refusals = route(peer);
    if (!has_route(peer)) transports::fail_to_reach(peer, refusals);
  }
  return existing(peer);
}

bool weft_may_share_memory(weft_peer peer) {
  if (peer == weft_self()) return true;
  if (!weft_peer_is_local(peer)) return false;
  weft::endpoint::route(peer);
  const weft_btl *btl = weft::endpoint::of(peer).route.btl;
  return btl != nullptr && btl->shares_memory;
}

void weft_endpoint_interrupt(weft_endpoint *to) {
  const weft_route &route = to->route;
  if (route.btl->interrupt != nullptr)
    route.btl->interrupt(route.link);
  else if (!to->has_failed && to->peer != weft_self() && weft_peer_is_local(to->peer))
    weft::host::local_peers::interrupt(to->peer);
}

const weft_route *weft_route_to(weft_peer peer) { return &weft_endpoint_to(peer)->route; }

void weft_on_ready(void (*ready)(weft_peer)) {
  weft::endpoint::table->ready_subscribers.push_back(ready);
}

void weft_on_forget(void (*forget)(weft_peer)) {
  weft::endpoint::table->forget_subscribers.push_back(forget);
}

void weft_btl_unreachable(weft_peer peer, const char *cause) {
  using namespace weft::endpoint;
  if (table == nullptr || weft::job::losses::is_lost(peer) || weft_peer_has_failed(peer)) return;
  Entry &entry = entry_of(peer);
  const weft_route failed = entry.endpoint.route;
  const transports::Choice choice = transports::choose_instead_of(failed, peer);
  if (choice.route.btl == nullptr) {
    std::string causes = std::string(failed.name) + ' ' + cause;
    for (const std::string &refusal : choice.refusals) causes += "; not " + refusal;
    return weft_peer_silent(peer, causes.c_str());
  }
  weft_log("btl", 1, "%s: gave up on rank %d, %s", failed.name, weft_peer_rank(peer), cause);
  // The text is the same for every pair, so that the job prints it once.
  weft_warn("%s cannot connect some ranks, which use %s instead and may be slower; run "
            "weft_btl_check --site on these hosts to learn which, and why",
            failed.name, choice.route.name);
  entry.refusals->push_back(std::string(failed.name) + ": it has failed to connect, " + cause);
  entry.refusals->insert(entry.refusals->end(), choice.refusals.begin(), choice.refusals.end());
  entry.endpoint.take_route(choice.route);
  weft_btl_ready(peer);
}

void weft_btl_ready(weft_peer peer) {
  using namespace weft::endpoint;
  if (table == nullptr) return;
  if (Endpoint *endpoint = existing(peer)) endpoint->backlog.drain();
  for (const auto ready : table->ready_subscribers) ready(peer);
}
