#include "recorder.hpp"

#include <algorithm>

namespace weft::profile {
namespace {

// Many ranks give enough samples between them, and rank 0 must hold them all.
std::size_t slots_per_rank() { return weft_peer_count() <= 256 ? 2048 : 256; }

// A program that tests again as soon as this is spinning, and not computing.
constexpr std::int64_t longest_spin_gap_ns = 300;

} // namespace

Recorder::Recorder(std::size_t trace_records, bool is_paused)
    : timeline_(slots_per_rank()),
      tracer_(trace_records != 0 ? std::optional<Tracer>(trace_records) : std::nullopt),
      ledger_(tracer_ ? &*tracer_ : nullptr), is_paused_(is_paused) {}

void Recorder::begin(std::int64_t origin_ns) {
  timeline_.begin(origin_ns_ = origin_ns);
  timeline_.advance(clock_.now(), {State::unrecorded});
}

// What the rank is taken to have done since the timeline last advanced.
Sample Recorder::activity() const {
  if (open_.empty()) return {is_paused_ ? State::unrecorded : State::computing};
  const OpenCall &open = open_.back();
  return {open.need.is_for_a_rank() ? State::idle : State::working, open.site->id, open.need.peer};
}

Recorder::OpenCall *Recorder::innermost_call() {
  const pthread_t self = pthread_self();
  const auto found = std::find_if(open_.rbegin(), open_.rend(),
                                  [self](const OpenCall &open) { return open.thread == self; });
  return found != open_.rend() ? &*found : nullptr;
}

// Charges the site with the call's time since the last charge, all of it spent with this need.
inline void Recorder::charge(OpenCall &open, std::int64_t now_ns, Need need) {
  CallSite &site = *open.site;
  const std::int64_t time_ns = now_ns - std::exchange(open.charged_ns, now_ns);
  site.totals.time_ns += time_ns;
  timeline_.advance(now_ns,
                    {need.is_for_a_rank() ? State::idle : State::working, site.id, need.peer});
  if (need.kind == Need::Kind::none) [[likely]]
    return;
  if (need.kind == Need::Kind::copy) return void(copy_wait_ns_ += time_ns);
  site.totals.idle_ns += time_ns;
  if (need.kind >= Need::Kind::send) site.totals.idle_in_send_ns += time_ns;
  if (need.kind == Need::Kind::rendezvous) site.totals.idle_in_rendezvous_ns += time_ns;
  if (need.peer == anyone)
    open.wildcard_idle_ns += time_ns;
  else
    site.vote_for(need.peer, time_ns);
}

// ---- Calls ----

void Recorder::enter(const weft_call &call) {
  if (is_paused_) return;
  CallSite &site = sites_.of(call);
  ++site.totals.calls;
  const std::int64_t now_ns = clock_.now();
  if (!open_.empty()) [[unlikely]] {
    enter_beside_others(now_ns);
  } else if (empty_test_site_ != nullptr && now_ns - timeline_.mark_ns() < longest_spin_gap_ns) {
    OpenCall gap(call, *empty_test_site_, timeline_.mark_ns());
    charge(gap, now_ns, {Need::Kind::other, empty_test_peer_});
  } else {
    timeline_.advance(now_ns, {State::computing});
  }
  open_.emplace_back(call, site, now_ns);
}

[[gnu::noinline]] void Recorder::enter_beside_others(std::int64_t now_ns) {
  OpenCall *outer = innermost_call();
  has_overlapping_calls_ |= outer == nullptr;
  if (outer == nullptr) return timeline_.advance(now_ns, activity());
  charge(*outer, now_ns, {});
  outer->is_outer = true;
}

void Recorder::collective(const weft_call &call, const weft_collective &collective) {
  const bool is_latest = !open_.empty() && open_.back().call == &call;
  ledger_.take_collective(call, collective, is_latest ? *open_.back().site : sites_.of(call),
                          !is_paused_);
}

void Recorder::leave(const weft_call &call) {
  const auto found = std::find_if(open_.rbegin(), open_.rend(),
                                  [&call](const OpenCall &open) { return open.call == &call; });
  if (found == open_.rend()) {
    if (!call.failed) ledger_.take_call(call, sites_.of(call), false);
    return;
  }
  const std::int64_t now_ns = clock_.now();
  OpenCall &open = *found;
  CallSite &site = *open.site;
  site.totals.longest_ns = std::max(site.totals.longest_ns, now_ns - open.start_ns);
  if (tracer_) tracer_->add_call(site.id, open.start_ns, now_ns);

  if (call.was_in_vain) {
    if (std::exchange(empty_test_site_, &site) != &site) testing_since_ns_ = open.start_ns;
    empty_test_peer_ = ledger_.awaited_by(call);
    charge(open, now_ns, {Need::Kind::other, empty_test_peer_});
  } else {
    // A test that ends a loop of them tells whom the whole loop has waited for.
    const std::int64_t since_ns =
        std::exchange(empty_test_site_, nullptr) == &site ? testing_since_ns_ : open.start_ns;
    charge(open, now_ns, {});
    const weft_peer peer = call.failed ? anyone : ledger_.take_call(call, site, true);
    if (open.wildcard_idle_ns != 0) site.vote_for(std::max(peer, anyone), open.wildcard_idle_ns);
    if (timeline_.latest_sample_ns() >= since_ns) [[unlikely]]
      timeline_.name_peer(site.id, since_ns, peer);
  }
  open_.size() == 1 ? open_.pop_back() : leave_beside_others(open, now_ns);
}

[[gnu::noinline]] void Recorder::leave_beside_others(OpenCall &open, std::int64_t now_ns) {
  open_.erase(open_.begin() + (&open - open_.data()));
  if (OpenCall *outer = innermost_call()) {
    outer->charged_ns = now_ns;
    outer->is_outer = false;
  }
}

void Recorder::set_paused(bool is_paused) {
  timeline_.advance(clock_.now(), activity());
  empty_test_site_ = nullptr;
  is_paused_ = is_paused;
}

// ---- Waits ----

void Recorder::waiting(weft_waiter &waiter, bool was_idle) {
  OpenCall *open = innermost_call();
  if (open == nullptr) return;
  const std::int64_t now_ns = clock_.now();
  charge(*open, now_ns, was_idle ? open->need : Need{});
  if (now_ns < open->next_look_ns) return;
  // Looks less often at a wait for many requests, since each look takes time from its polling.
  constexpr std::int64_t few_needs = 16, pause_per_need_ns = 100;
  const int needs = look_at_needs(*open, waiter);
  if (needs > few_needs) open->next_look_ns = now_ns + needs * pause_per_need_ns;
}

// Takes the first need that is for a rank. Once that is met, a later look finds the next. Returns
// how many needs there are.
int Recorder::look_at_needs(OpenCall &open, weft_waiter &waiter) {
  struct Look {
    Recorder &recorder;
    OpenCall &open;
    int needs = 0;
  } look{*this, open};
  const auto visit = [](void *context, weft_need need) {
    auto &[recorder, call, needs] = *static_cast<Look *>(context);
    ++needs;
    if (!call.need.is_for_a_rank()) call.need = recorder.need_of(need, *call.site);
  };
  open.need = {};
  if (waiter.needs != nullptr) waiter.needs(&waiter, visit, &look);
  return look.needs;
}

Recorder::Need Recorder::need_of(const weft_need &need, const CallSite &site) {
  using enum Need::Kind;
  const weft_transfer *transfer = need.transfer;
  weft_peer peer = need.peer;
  if (transfer != nullptr)
    peer = transfer->rank >= 0 ? transfer->context->peers[transfer->rank] : anyone;
  if (peer < 0 || weft_peer_is_guest(peer)) peer = anyone;
  if (transfer == nullptr || transfer->kind == WEFT_PROBE) return {other, peer};

  if (transfer->kind == WEFT_RECEIVE) {
    const weft_pml &pml = *weft_the_pml();
    if (pml.is_under_way == nullptr || !pml.is_under_way(transfer)) return {other, peer};
    return {peer != anyone && lacks_single_copy(peer) ? copy : none, peer};
  }
  if (site.family != Family::point_to_point || peer == anyone) return {other, peer};
  const weft_route &route = weft_endpoint_to(peer)->route;
  const std::uint64_t bytes = weft_buffer_size(&transfer->buffer);
  if (bytes <= route.limits.eager_limit || transfer->kind != WEFT_SEND) return {send, peer};
  if (bytes > largest_rendezvous_) {
    largest_rendezvous_ = bytes;
    rendezvous_transport_ = route.name;
  }
  return {rendezvous, peer};
}

// ---- Snapshots ----

Snapshot Recorder::take_snapshot() {
  Snapshot snapshot;
  RankTotals &totals = snapshot.totals;
  const std::int64_t now_ns = clock_.now();
  for (OpenCall &open : open_) {
    if (!open.is_outer) charge(open, now_ns, open.need);
    open.site->totals.longest_ns = std::max(open.site->totals.longest_ns, now_ns - open.start_ns);
    totals.stuck_since_ns = std::min(totals.stuck_since_ns, open.start_ns - origin_ns_);
    if (tracer_)
      snapshot.open_calls.push_back(
          tracer_->record_of_call(open.site->id, open.thread, open.start_ns, now_ns));
  }
  timeline_.advance(now_ns, activity());

  totals.is_paused = is_paused_;
  totals.has_overlapping_calls = has_overlapping_calls_;
  totals.level = timeline_.level();
  totals.end_ns = now_ns - origin_ns_;
  totals.computing_ns = timeline_.spent_ns(State::computing);
  totals.mpi_ns = timeline_.mpi_ns();
  totals.copy_wait_ns = copy_wait_ns_;
  totals.largest_rendezvous = largest_rendezvous_;
  if (const std::string name = std::string("btl_") + rendezvous_transport_ + "_eager_limit";
      weft_param_named(name.c_str()) != nullptr)
    totals.eager_limit_parameter = snapshot.add_text(name);
  snapshot.slots = timeline_.slots();
  sites_.add_to(snapshot);
  ledger_.add_to(snapshot);
  if (tracer_) tracer_->move_to(snapshot);
  for (std::vector<TraceRecord> *records : {&snapshot.trace, &snapshot.open_calls})
    for (TraceRecord &record : *records) record.time_ns -= origin_ns_;
  return snapshot;
}

} // namespace weft::profile
