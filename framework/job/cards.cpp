#include "framework/job/cards.hpp"

#include "framework/base/report/report.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/fields.hpp"
#include "framework/job/hosts.hpp"
#include "framework/job/secrets.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <stdexcept>
#include <unordered_map>

namespace weft::job::cards {
namespace {

using Card = FieldMap;

std::unordered_map<weft_peer, Card> *known = nullptr;

// The job's secret and id. They are the launcher's seed if it has one. Otherwise rank 0 draws them
// and puts them on its card.
struct JobIdentity {
  std::array<std::uint8_t, WEFT_SECRET_SIZE> secret;
  std::uint64_t id;
};

static_assert(sizeof(JobIdentity) == WEFT_SEED_SIZE);

const std::uint8_t *job_identity() {
  const std::uint8_t *seed = exchange::job().seed;
  return seed != nullptr ? seed : reinterpret_cast<const std::uint8_t *>(lookup(0, "job").data());
}

Card parse(std::string_view bytes) {
  Card card = unpack_map(bytes);
  card.try_emplace("host", "an unnamed host");
  return card;
}

const Card &fetch(weft_peer peer) {
  if (const auto found = known->find(peer); found != known->end()) return found->second;
  if (weft_peer_is_guest(peer)) return (*known)[peer] = parse(""); // The guest has been forgotten.
  return (*known)[peer] = parse(exchange::get(peer, "card"));
}

const Card &card_of(weft_peer peer) try {
  return fetch(peer);
} catch (const std::exception &error) {
  weft_fatal("rank %d cannot get the addresses of rank %d from the launcher: %s", weft_self(), peer,
             error.what());
}

} // namespace

void open() {
  known = new std::unordered_map<weft_peer, Card>;
  Card &own = (*known)[weft_self()];
  utsname system{};
  uname(&system);
  own["host"] = system.nodename;
  own["place"] = hosts::identity();
  own["pid"] = std::to_string(getpid());
  if (weft_self() == 0 && exchange::job().seed == nullptr) {
    const auto identity = draw<JobIdentity>();
    own["job"].assign(reinterpret_cast<const char *>(&identity), sizeof identity);
  }
}

void submit() {
  if (weft_peer_count() > 1) exchange::put("card", pack_map(card_of(weft_self())));
}

bool is_available(weft_peer rank) try {
  fetch(rank);
  return true;
} catch (const std::runtime_error &) {
  return false;
}

void close() {
  delete known;
  known = nullptr;
}

std::string own() {
  Card card = card_of(weft_self());
  card.erase("job");
  return pack_map(card);
}

void adopt(weft_peer guest, std::string_view card) { (*known)[guest] = parse(card); }

void forget(weft_peer guest) { known->erase(guest); }

// The top bit is dropped, so that adding a rank to the id cannot overflow.
std::uint64_t job_id() {
  JobIdentity identity{};
  std::memcpy(&identity, job_identity(), sizeof identity);
  return identity.id >> 1U;
}

std::string_view lookup(weft_peer peer, const char *key) {
  const Card &card = card_of(peer);
  const auto found = card.find(std::string_view(key));
  return found == card.end() ? std::string_view() : found->second;
}

} // namespace weft::job::cards

std::string weft::job::describe(weft_peer peer) {
  const std::string job =
      weft_peer_is_guest(peer) ? fmt::format(" of job {}", weft_peer_job(peer)) : "";
  return fmt::format("rank {}{} on {}", weft_peer_rank(peer), job, weft_peer_hostname(peer));
}

namespace cards = weft::job::cards;

void weft_publish(const char *key, const void *value, size_t size) {
  (*cards::known)[weft_self()][key].assign(static_cast<const char *>(value), size);
}

const void *weft_lookup(weft_peer peer, const char *key, size_t *size) {
  const std::string_view value = cards::lookup(peer, key);
  if (size != nullptr) *size = value.size();
  return value.data();
}

const char *weft_peer_hostname(weft_peer peer) { return cards::lookup(peer, "host").data(); }

bool weft_peer_is_local(weft_peer peer) {
  return weft_peer_host(peer) == weft_peer_host(weft_self()) &&
         cards::lookup(peer, "place") == cards::lookup(weft_self(), "place");
}

const uint8_t *weft_secret() { return cards::job_identity(); }
