#include "framework/failures/failures.hpp"

#include "framework/endpoint/table.hpp"
#include "framework/endpoint/transports.hpp"
#include "framework/failures/agree.hpp"
#include "framework/failures/news.hpp"
#include "framework/failures/poison.hpp"
#include "framework/failures/silence.hpp"
#include "framework/failures/urgent.hpp"
#include "framework/host/segments.hpp"
#include "framework/job/dependencies.hpp"
#include "framework/job/instance.hpp"
#include "framework/progress/progress.hpp"
#include "launch/rank_report.hpp"
#include "launch/supervisor.hpp"

#include <weft/peers.h>
#include <weft/report.h>
#include <weft/task.hpp>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

namespace weft::failures {

bool have_occurred = false;

namespace {

struct Notice {
  static constexpr notices::Kind kind = notices::Kind::failure;
  // A process that is leaving says so to its guests, and each
  // releases it once no communicator holds both.
  enum class Purpose : std::uint64_t { news, hello, leaving, released } purpose;
  Item item;
};

struct State {
  News news;
  std::vector<weft_peer> dead;
  std::vector<bool> is_dead; // By peer.
  // What the next review has to take.
  std::vector<weft_peer> reported_dead;
  std::vector<CommunicatorId> reported_revoked;

  bool is_watching = false;
  std::set<weft_peer> watched;
  std::set<weft_peer> leaving_guests, awaited_guests;
};
State *state = nullptr;
Observer observer{};
bool review_is_due = false;

Item item_of(CommunicatorId id) {
  return {Item::Kind::revocation, id.context_id, id.first_member_id};
}

// ---- Telling others ----

std::vector<weft_peer> neighbours() {
  std::vector<weft_peer> all = neighbours_of(weft_self(), weft_peer_count(), weft_peer_has_failed);
  for (const weft_peer guest : job::dependencies::needed_guests())
    if (!weft_peer_has_failed(guest)) all.push_back(guest);
  return all;
}

// Connects to the peer, so that its death shows as the end of that connection. The hello only opens
// the link for messages, so that the first news need not wait for that.
void watch(weft_peer peer) {
  if (!state->watched.insert(peer).second) return;
  if (weft_peer_is_local(peer))
    weft_local_connect(peer);
  else
    endpoint::transports::watch(peer);
  notices::post(peer, Notice{Notice::Purpose::hello});
}

void tell_neighbours() {
  for (const weft_peer peer : neighbours()) {
    if (state->is_watching) watch(peer);
    for (const Item &item : state->news.take_untold(peer))
      if (item.kind != Item::Kind::death || !weft_peer_is_guest(peer))
        urgent::post(peer, Notice{Notice::Purpose::news, item});
  }
}

void release_leaving_guests() {
  std::erase_if(state->leaving_guests, [](weft_peer guest) {
    if (job::dependencies::is_needed(guest)) return false;
    notices::post(guest, Notice{Notice::Purpose::released});
    return true;
  });
}

// ---- Taking news ----

void mark_failed(weft_peer peer) {
  weft_log("btl", 1, "rank %d%s is dead", weft_peer_rank(peer),
           weft_peer_is_guest(peer) ? " of another job" : "");
  state->is_dead.resize(std::max<std::size_t>(state->is_dead.size(), peer + 1));
  state->is_dead[peer] = true;
  state->dead.push_back(peer);
  state->awaited_guests.erase(peer);
  guard_transfers();

  endpoint::sever(peer);
  host::segments::lose_owner(peer);
  instance::pml().fail_peer(peer);
  if (observer.on_death != nullptr) observer.on_death(peer);

  if (weft_peer_is_guest(peer))
    job::dependencies::note_loss(peer, "");
  else
    state->news.add({Item::Kind::death, static_cast<std::uint64_t>(peer)});
}

void review() {
  // What the dead have sent may wait in a transport, and is lost once their links are severed.
  if (!std::ranges::all_of(state->reported_dead, weft_peer_has_failed)) progress::poll_while_busy();
  const std::size_t dead_before = state->dead.size();
  for (const weft_peer peer : std::exchange(state->reported_dead, {}))
    if (!weft_peer_has_failed(peer)) mark_failed(peer);
  for (const CommunicatorId id : std::exchange(state->reported_revoked, {}))
    if (observer.on_revocation != nullptr) observer.on_revocation(id);
  if (state->is_watching || have_occurred) tell_neighbours();
  if (state->dead.size() != dead_before) resume_agreements();
  release_leaving_guests();
}

weft_task review_task{.run = [](weft_task *) {
  review_is_due = false;
  if (state != nullptr) review();
}};

// Schedules review(), on the service thread if need be. Others depend on this process to pass news
// on, so that must not wait for the program's next call.
void review_soon() {
  if (!std::exchange(review_is_due, true)) weft_defer(&review_task);
  weft_btl_interrupted();
}

bool note_revocation(const Item &item) {
  if (!state->news.add(item)) return false;
  have_occurred = true;
  state->reported_revoked.push_back({item.first, item.second});
  return true;
}

void on_notice(weft_peer from, const Notice &notice) {
  using enum Notice::Purpose;
  const Item &item = notice.item;
  if (notice.purpose == released) {
    state->awaited_guests.erase(from);
  } else if (notice.purpose == leaving) {
    state->leaving_guests.insert(from);
    release_leaving_guests();
  } else if (notice.purpose == news && item.kind == Item::Kind::revocation) {
    if (note_revocation(item)) review_soon();
  } else if (notice.purpose == news && std::cmp_less(item.first, weft_peer_count())) {
    note_death(static_cast<weft_peer>(item.first));
  }
}

} // namespace

void observe(Observer given) { observer = given; }

void open() {
  if (weft_tolerates_failures() && !can_poison())
    throw std::runtime_error("the pml component cannot tolerate failures; choose another with the "
                             "pml parameter, or leave out --with-ft");
  state = new State;
  have_occurred = false;
  notices::handle<Notice, on_notice>();
  open_agreements();
}

void start_watching() {
  if (!weft_tolerates_failures()) return;
  if (weft_self() == 0 && weft_peer_count() > 1 && !instance::job().supervised &&
      !launch::rank_report::is_open())
    weft_warn("this launcher may end the whole job when a rank dies, whatever mpi_ft_enable says; "
              "start the job with Weft's mpiexec");
  state->is_watching = true;
  tell_neighbours();
  // A recovery would otherwise wait for connections to the ranks that take the neighbours' places.
  for (const weft_peer neighbour : neighbours())
    if (const weft_peer next = (neighbour + 1) % weft_peer_count(); next != weft_self())
      watch(next);
}

void close() {
  urgent::close();
  forget_silences();
  close_agreements();
  forget_poisons();
  delete std::exchange(state, nullptr);
}

void note_death(weft_peer peer) {
  if (state == nullptr || peer == weft_self() || weft_peer_has_failed(peer)) return;
  state->reported_dead.push_back(peer);
  review_soon();
}

void take_deaths(std::span<const weft_peer> peers) {
  if (std::ranges::all_of(peers, weft_peer_has_failed)) return;
  std::ranges::remove_copy(peers, std::back_inserter(state->reported_dead), weft_self());
  review();
}

std::span<const weft_peer> dead() {
  return state != nullptr ? state->dead : std::span<const weft_peer>();
}

void revoke(CommunicatorId id) {
  if (!state->news.add(item_of(id))) return observer.on_revocation(id);
  have_occurred = true;
  observer.on_revocation(id);
  tell_neighbours();
}

bool is_revoked(CommunicatorId id) { return state != nullptr && state->news.contains(item_of(id)); }

void review_guests() {
  if (state != nullptr && state->is_watching) review_soon();
}

void take_leave_of_guests() {
  for (const weft_peer peer : state->watched) {
    if (!weft_peer_is_guest(peer) || weft_peer_has_failed(peer)) continue;
    state->awaited_guests.insert(peer);
    urgent::post(peer, Notice{Notice::Purpose::leaving});
  }
  wait_until([] { return state->awaited_guests.empty(); },
             [](weft_need_visitor visit, void *context) {
               for (const weft_peer guest : state->awaited_guests) visit(context, {nullptr, guest});
             });
}

} // namespace weft::failures

bool weft_tolerates_failures() { return weft::launch::tolerates_failures(); }

bool weft_peer_has_failed(weft_peer peer) {
  using weft::failures::state;
  return state != nullptr && std::cmp_less(peer, state->is_dead.size()) && state->is_dead[peer];
}
