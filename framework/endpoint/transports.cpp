#include "framework/endpoint/transports.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/compatibility.hpp"
#include "framework/job/fields.hpp"
#include "framework/job/hosts.hpp"

#include <weft/endpoint.h>
#include <weft/failures.h>
#include <weft/report.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <list>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace weft::endpoint::transports {
namespace {

using namespace job;

struct Transport {
  const loader::Component *component;
  weft_btl btl;
  weft_poller poller;
  bool is_polled = false;

  void start_polling() {
    if (!std::exchange(is_polled, true)) weft_poller_add(&poller);
  }
};

struct Table {
  bool faces_other_hosts;
  std::list<Transport> transports; // Highest priority first.
};
Table *table = nullptr;

// Valgrind takes what another process or a device has written here for uninitialised, so under it
// all bytes come as messages.
weft_btl adapted_to_valgrind(weft_btl btl) {
  const char *preloaded = std::getenv("LD_PRELOAD");
  if (preloaded == nullptr || std::strstr(preloaded, "/vgpreload_") == nullptr) return btl;
  btl.expose = nullptr;
  btl.read = nullptr;
  return btl;
}

// A process's card has three fields for each of its transports: the name, the name with the
// version, and the priority.
constexpr const char *card_key = "transports";
// On the card only if none of those transports goes through shared memory.
constexpr const char *no_shared_memory_key = "no_shared_memory";

void publish_transports() {
  Fields fields;
  for (const Transport &transport : table->transports) {
    const loader::Component &component = *transport.component;
    fields.insert(fields.end(), {component.name, compatibility::name_and_version(component),
                                 std::to_string(component.priority)});
  }
  const std::string bytes = pack(fields);
  weft_publish(card_key, bytes.data(), bytes.size());
  if (std::ranges::none_of(table->transports, &weft_btl::shares_memory, &Transport::btl))
    weft_publish(no_shared_memory_key, "1", 1);
}

// One of this process's transports, as a candidate for one peer.
struct Candidate {
  Transport *transport;
  int priority;
  std::optional<std::string> peers_version; // Empty if the peer lacks the transport.
};

// Both ends should choose the same transport, or neither can use the keys that the other exposes.
// So both go by the higher of their two priorities, and then by the name.
std::vector<Candidate> candidates_for(weft_peer peer) {
  const Fields theirs = unpack(cards::lookup(peer, card_key));
  std::vector<Candidate> candidates;
  for (Transport &transport : table->transports) {
    Candidate candidate{&transport, transport.component->priority};
    for (std::size_t index = 0; index + 2 < theirs.size(); index += 3) {
      if (theirs[index] != transport.component->name) continue;
      candidate.peers_version = theirs[index + 1];
      const std::string &text = theirs[index + 2];
      int priority = candidate.priority;
      std::from_chars(text.data(), text.data() + text.size(), priority);
      candidate.priority = std::max(candidate.priority, priority);
    }
    candidates.push_back(candidate);
  }
  std::ranges::sort(candidates, [](const Candidate &one, const Candidate &other) {
    return std::tie(other.priority, one.transport->component->name) <
           std::tie(one.priority, other.transport->component->name);
  });
  return candidates;
}

// Opens the selected transports that are not open yet, and publishes the new list.
void open_transports() {
  std::list<Transport> &transports = table->transports;
  for (const loader::Component *component : loader::open_all("btl", {table->faces_other_hosts})) {
    if (std::ranges::count(transports, component, &Transport::component) != 0) continue;
    const weft_btl btl = adapted_to_valgrind(component->interface<weft_btl>());
    transports.push_back(
        {component, btl, {sizeof(weft_poller), btl.poll, btl.arm, btl.disarm, btl.poll_is_slow}});
    if (!btl.idle_until_reached) transports.back().start_polling();
    if (weft_tolerates_failures() && btl.sever == nullptr)
      weft_warn("the transport %s cannot tolerate failures, so this job does without it",
                component->name.c_str());
  }
  transports.sort([](const Transport &one, const Transport &other) {
    return one.component->priority > other.component->priority;
  });
  publish_transports();
}

weft_route ask(const Candidate &candidate, weft_peer peer) {
  Transport &transport = *candidate.transport;
  const std::string version = compatibility::name_and_version(*transport.component);
  if (!candidate.peers_version) {
    weft_because(WEFT_DECLINED, "it does not use %s", transport.component->name.c_str());
    return {};
  }
  if (candidate.peers_version != version) {
    weft_because(WEFT_DECLINED, "one has %s and the other has %s",
                 std::min(version, *candidate.peers_version).c_str(),
                 std::max(version, *candidate.peers_version).c_str());
    return {};
  }
  if (weft_tolerates_failures() && transport.btl.sever == nullptr) {
    weft_because(WEFT_DECLINED, "it cannot tolerate failures (--with-ft)");
    return {};
  }
  if (weft_peer_is_guest(peer) && transport.btl.forget == nullptr) {
    weft_because(WEFT_DECLINED, "it does not join different jobs");
    return {};
  }
  weft_route route{.btl = &transport.btl, .name = transport.component->name.c_str()};
  if (transport.btl.reach(peer, &route.link, &route.limits) != WEFT_OK) return {};
  if (route.limits.max_message < WEFT_MIN_MESSAGE)
    weft_fatal("btl %s carries messages of only %zu bytes, but a transport must carry %d",
               route.name, route.limits.max_message, WEFT_MIN_MESSAGE);
  route.limits.eager_limit = std::min(route.limits.eager_limit, most_eager(route.limits));
  transport.start_polling();
  return route;
}

// Not every pair of ranks is compared at start-up. Guests were compared when they were admitted.
void require_compatibility(weft_peer peer) try {
  if (peer != weft_self() && !weft_peer_is_guest(peer)) compatibility::require(peer);
} catch (const std::runtime_error &error) {
  weft_fatal("%s", error.what());
}

} // namespace

void open() {
  table = new Table{.faces_other_hosts = hosts::many()};
  open_transports();
}

void face_other_hosts() {
  if (std::exchange(table->faces_other_hosts, true)) return;
  open_transports();
  for (const Transport &transport : table->transports)
    if (transport.btl.face_other_hosts != nullptr) transport.btl.face_other_hosts();
}

std::vector<std::string> open_to_guests() {
  std::vector<std::string> names;
  for (const Transport &transport : table->transports)
    if (transport.btl.forget != nullptr) names.push_back(transport.component->name);
  return names;
}

void forget(weft_peer guest) {
  for (const Transport &transport : table->transports)
    if (transport.btl.forget != nullptr) transport.btl.forget(guest);
}

void sever(weft_peer peer) {
  for (const Transport &transport : table->transports)
    if (transport.btl.sever != nullptr) transport.btl.sever(peer);
}

void watch(weft_peer peer) {
  for (const Candidate &candidate : candidates_for(peer)) {
    Transport &transport = *candidate.transport;
    if (transport.btl.watch == nullptr || !candidate.peers_version) continue;
    if (transport.btl.watch(peer) == WEFT_OK) return transport.start_polling();
  }
  weft_fatal("no transport of this job would notice the loss of another host, so it cannot "
             "tolerate failures; add tcp to the btl parameter, or leave out --with-ft");
}

bool are_flushed() {
  return std::ranges::all_of(table->transports, [](const Transport &transport) {
    return transport.btl.is_flushed == nullptr || transport.btl.is_flushed();
  });
}

void close() {
  for (const Transport &transport : table->transports) weft_poller_remove(&transport.poller);
  loader::close_all("btl");
  delete table;
  table = nullptr;
}

Choice choose(weft_peer peer) {
  Choice choice;
  require_compatibility(peer);
  for (const Candidate &candidate : candidates_for(peer)) {
    choice.route = ask(candidate, peer);
    if (choice.route.btl != nullptr) break;
    choice.refusals.push_back(candidate.transport->component->name + ": " + weft_last_error());
  }
  return choice;
}

Choice choose_instead_of(const weft_route &failed, weft_peer peer) {
  Choice choice;
  bool is_later = false;
  for (const Candidate &candidate : candidates_for(peer)) {
    const Transport &transport = *candidate.transport;
    if (!is_later || transport.btl.shares_memory) {
      is_later |= &transport.btl == failed.btl;
      continue;
    }
    const weft_route route = ask(candidate, peer);
    if (route.btl != nullptr && route.limits.max_message >= failed.limits.max_message) {
      choice.route = {route.btl, route.link, failed.limits, route.name};
      break;
    }
    choice.refusals.push_back(
        transport.component->name + ": " +
        (route.btl != nullptr ? "its eager limit is lower" : weft_last_error()));
  }
  return choice;
}

// The lower rank comes first, so that both ends say the same and the job prints it once.
void fail_to_reach(weft_peer peer, const std::vector<std::string> &refusals) {
  std::string tried;
  for (const std::string &refusal : refusals) tried += "\n  " + refusal;
  for (const loader::Component *component : loader::passed_over("btl"))
    tried += "\n  " + component->name + ": " + component->reason;
  weft_fatal("no transport joins %s and %s; check the btl parameter. Tried:%s",
             describe(std::min(peer, weft_self())).c_str(),
             describe(std::max(peer, weft_self())).c_str(), tried.c_str());
}

std::size_t most_eager(const weft_link_limits &limits) {
  return std::min<std::size_t>(limits.max_message - WEFT_MAX_HEADER, WEFT_MAX_EAGER);
}

} // namespace weft::endpoint::transports

bool weft_peer_rules_out_shared_memory(weft_peer peer) {
  return !weft::job::cards::lookup(peer, weft::endpoint::transports::no_shared_memory_key).empty();
}
