#include "framework/job/guests.hpp"

#include "framework/host/descriptors.hpp"
#include "framework/host/local_peers.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/compatibility.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/fields.hpp"
#include "framework/job/hosts.hpp"
#include "framework/job/pair_keys.hpp"

#include <weft/params.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <map>
#include <unordered_map>
#include <utility>

namespace weft::job::guests {
namespace {

Counter guests_met{"mpi_guests_met", "Processes of other jobs that this one has met."};

struct OtherJob {
  std::string name;
  std::map<std::int32_t, weft_peer> members;
};

struct Guest {
  const OtherJob *job;
  std::uint64_t id;
  std::int32_t rank, host;
  bool contacted = false;
};

struct Table {
  std::map<std::uint64_t, OtherJob> jobs; // By the id of rank 0.
  std::unordered_map<weft_peer, Guest> guests;
  OtherJob unknown_job{.name = "(ended)"};
  Guest forgotten{.job = &unknown_job, .host = -1}; // Answers for those that are no longer here.
  weft_peer next_number = weft_peer_count();
  std::size_t most_guests = 0; // At one time.
  std::map<std::string, std::int32_t> hosts{{own_memory_domain(), weft_peer_host(weft_self())}};
};
Table *table = nullptr; // Null until the first guest.

namespace field {
enum : std::size_t { version, job_id, job_name, rank, memory_domain, setup, card, count };
}

Guest &guest(weft_peer peer) {
  const auto found = table->guests.find(peer);
  return found != table->guests.end() ? found->second : table->forgotten;
}

template <class Number> Number number_in(const std::string &text) {
  Number number{};
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    throw std::runtime_error("the other side has sent a malformed number");
  return number;
}

void require_compatible(const Fields &credentials) {
  if (credentials.size() != field::count || credentials[field::version] != PACKAGE_VERSION)
    throw std::runtime_error("the other job does not run Weft " PACKAGE_VERSION);
  if (const auto found = compatibility::difference(compatibility::setup_for_other_jobs(),
                                                   credentials[field::setup]))
    throw std::runtime_error(fmt::format("jobs that connect need the same components and "
                                         "parameters, but this one has {}, while the other has {}",
                                         found->first, found->second));
}

OtherJob &job_of(std::uint64_t id, const Fields &credentials) {
  const auto [entry, is_new] = table->jobs.try_emplace(id);
  OtherJob &job = entry->second;
  if (is_new) job.name = credentials[field::job_name];
  return job;
}

} // namespace

std::string own_credentials() {
  weft_publish_key();
  return pack({PACKAGE_VERSION, std::to_string(cards::job_id()), exchange::job().name,
               std::to_string(weft_self()), own_memory_domain(),
               compatibility::setup_for_other_jobs(), cards::own()});
}

weft_peer admit(std::string_view bytes) {
  const Fields credentials = unpack(bytes);
  require_compatible(credentials);
  const auto job_id = number_in<std::uint64_t>(credentials[field::job_id]);
  const auto rank = number_in<std::int32_t>(credentials[field::rank]);
  if (job_id == cards::job_id()) return rank;

  if (table == nullptr) table = new Table;
  OtherJob &job = job_of(job_id, credentials);
  if (const auto known = job.members.find(rank); known != job.members.end()) return known->second;

  const weft_peer peer = table->next_number++;
  const auto unused_host = static_cast<std::int32_t>(weft_peer_count() + table->hosts.size());
  cards::adopt(peer, credentials[field::card]);
  const auto host = table->hosts.try_emplace(credentials[field::memory_domain], unused_host).first;
  table->guests[peer] = {&job, job_id + rank, rank, host->second};
  if (table->guests.size() > table->most_guests) {
    ++table->most_guests;
    host::make_room_for_descriptors(1);
  }
  host::local_peers::make_room(peer + 1);
  guests_met += 1;
  return job.members[rank] = peer;
}

std::string own_memory_domain() { return fmt::format("{}/{}", hosts::identity(), geteuid()); }

bool any() { return table != nullptr; }

std::int32_t host_of(weft_peer peer) { return guest(peer).host; }

weft_peer with_id(std::uint64_t id) {
  if (!any() || table->jobs.upper_bound(id) == table->jobs.begin()) return WEFT_STRANGER;
  const auto &[first_id, job] = *std::prev(table->jobs.upper_bound(id));
  const auto found = job.members.find(static_cast<std::int32_t>(id - first_id));
  return found != job.members.end() && guest(found->second).id == id ? found->second
                                                                     : WEFT_STRANGER;
}

void note_contact(weft_peer peer) {
  if (weft_peer_is_guest(peer)) guest(peer).contacted = true;
}

bool has_been_contacted(weft_peer peer) { return guest(peer).contacted; }

void forget(weft_peer peer) {
  const auto entry = table->guests.extract(peer);
  if (!entry) return;
  cards::forget(peer);
  pair_keys::forget(peer);
  const auto job = table->jobs.find(entry.mapped().id - entry.mapped().rank);
  job->second.members.erase(entry.mapped().rank);
  if (job->second.members.empty()) table->jobs.erase(job);
}

bool is_forgotten(weft_peer peer) {
  return weft_peer_is_guest(peer) && !table->guests.contains(peer);
}

void close() { delete std::exchange(table, nullptr); }

} // namespace weft::job::guests

using namespace weft::job;
using guests::guest;

const char *weft_peer_job(weft_peer peer) {
  return weft_peer_is_guest(peer) ? guest(peer).job->name.c_str() : exchange::job().name;
}

// Messages ask for it even before the job's size is known.
int32_t weft_peer_rank(weft_peer peer) {
  return guests::any() && weft_peer_is_guest(peer) ? guest(peer).rank : peer;
}

uint64_t weft_peer_id(weft_peer peer) {
  return weft_peer_is_guest(peer) ? guest(peer).id : cards::job_id() + peer;
}

const uint8_t *weft_secret_with(weft_peer peer) {
  if (!weft_peer_is_guest(peer)) return weft_secret();
  static constexpr std::array<std::uint8_t, WEFT_SECRET_SIZE> of_the_forgotten{};
  guests::note_contact(peer);
  const std::uint8_t *secret = pair_keys::secret_with(peer);
  return secret != nullptr ? secret : of_the_forgotten.data();
}

weft_peer weft_peer_identify(const uint8_t *secret, int32_t rank) {
  if (is_same_secret(secret, weft_secret(), WEFT_SECRET_SIZE))
    return rank >= 0 && rank < weft_peer_count() ? rank : WEFT_STRANGER;
  if (!guests::any()) return WEFT_STRANGER;
  for (const auto &[id, job] : guests::table->jobs) {
    const auto member = job.members.find(rank);
    const std::uint8_t *shared =
        member != job.members.end() ? pair_keys::secret_with(member->second) : nullptr;
    if (shared == nullptr || !is_same_secret(secret, shared, WEFT_SECRET_SIZE)) continue;
    guests::note_contact(member->second);
    return member->second;
  }
  return WEFT_STRANGER;
}
