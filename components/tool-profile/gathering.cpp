#include "gathering.hpp"

#include "termination.hpp"

#include <weft/endpoint.h>
#include <weft/failures.h>
#include <weft/peers.h>
#include <weft/report.h>

namespace weft::profile {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

std::int64_t ns_from_now(nanoseconds delay) { return weft_now() + delay.count(); }

} // namespace

// ---- Contributor ----

Contributor::Contributor(Messenger &messenger, TakeSnapshot take_snapshot)
    : take_snapshot_(std::move(take_snapshot)) {
  messenger.listen(Topic::ask, [this](weft_peer, std::string_view) {
    is_saved_ = false;
    contribute();
  });
  messenger.listen(Topic::received, [this](weft_peer, std::string_view) { is_received_ = true; });
  messenger.listen(Topic::saved, [this](weft_peer, std::string_view) {
    is_saved_ = true;
    end_saving();
  });
}

Contributor::~Contributor() { end_saving(); }

void Contributor::contribute() {
  if (!has_finished_) Messenger::send(0, Topic::snapshot, take_snapshot_().encode());
}

void Contributor::finish(Snapshot last) {
  has_finished_ = true;
  is_received_ = false;
  Messenger::send(0, Topic::snapshot, last.encode());
  const Interrupter interrupter;
  Messenger::await(0, [this] { return is_received_; });
  if (weft_peer_has_failed(0))
    weft_warn("profile: rank 0 has died, so the report is its last checkpoint, if it wrote one");
}

void Contributor::save(bool /*is_urgent*/, std::function<void()> on_saved) {
  if (is_saved_) return on_saved();
  on_saved_ = std::move(on_saved);
  give_up_ns_ = ns_from_now(longest_delay_of_end);
  contribute();
  Messenger::send(0, Topic::ending);
  weft_stand_in_begin();
  interrupter_.emplace();
  check_on_rank_0();
}

void Contributor::check_on_rank_0() {
  if (weft_endpoint_to(0)->has_failed || weft_now() >= give_up_ns_) return end_saving();
  timer_.start(20ms);
}

void Contributor::end_saving() {
  if (!on_saved_) return;
  timer_.cancel();
  interrupter_.reset();
  weft_stand_in_end();
  std::exchange(on_saved_, nullptr)();
}

// ---- Collector ----

Collector::Collector(Messenger &messenger, TakeSnapshot take_snapshot, Folder folder,
                     std::size_t trace_limit_bytes, nanoseconds checkpoint_interval)
    : take_snapshot_(std::move(take_snapshot)), report_(std::move(folder), trace_limit_bytes),
      ranks_(weft_peer_count()), is_awaited_(weft_peer_count()),
      interval_(std::min<nanoseconds>(1s, checkpoint_interval)),
      longest_interval_(checkpoint_interval) {
  if (interval_ != 0s) checkpoint_timer_.start(interval_);
  messenger.listen(Topic::snapshot, [this](weft_peer from, std::string_view bytes) {
    accept(from, Snapshot::decode(bytes));
    if (ranks_[from].has_finished()) Messenger::send(from, Topic::received);
  });
  messenger.listen(Topic::ending, [this](weft_peer, std::string_view) { save(false, nullptr); });
}

Collector::~Collector() {
  if (phase_ == Phase::asking) weft_stand_in_end();
  if (ranks_.front().latest) report_.write_last(ranks_);
}

void Collector::accept(weft_peer rank, Snapshot snapshot) {
  RankData &data = ranks_[rank];
  if (!snapshot.trace.empty())
    data.trace.push_back(std::make_shared<std::vector<TraceRecord>>(std::move(snapshot.trace)));
  data.latest = std::make_shared<Snapshot>(std::move(snapshot));
  is_awaited_[rank] = false;
}

void Collector::save(bool is_urgent, std::function<void()> on_saved) {
  if (on_saved) on_saved_ = std::move(on_saved);
  if (saving_ == Saving::done) return on_saved_ ? std::exchange(on_saved_, nullptr)() : void();
  if (saving_ == Saving::not_wanted || is_urgent) saving_timeout_ = is_urgent ? 150ms : 1s;
  if (saving_ == Saving::not_wanted) saving_ = Saving::wanted;
  checkpoint_timer_.cancel();
  if (saving_ == Saving::under_way)
    deadline_ns_ = std::min(deadline_ns_, ns_from_now(saving_timeout_));
  else if (phase_ == Phase::writing)
    report_.hurry();
  else
    begin_round(saving_timeout_);
}

void Collector::begin_checkpoint() {
  saving_ = Saving::not_wanted;
  begin_round(2s);
}

// Takes the place of any round that is under way.
void Collector::begin_round(nanoseconds timeout) {
  if (saving_ == Saving::wanted) saving_ = Saving::under_way;
  if (std::exchange(phase_, Phase::asking) != Phase::asking) weft_stand_in_begin();
  deadline_ns_ = ns_from_now(timeout);
  next_interrupt_ns_ = ns_from_now(10ms);
  if (!ranks_.front().has_finished()) accept(0, take_snapshot_());
  for (weft_peer rank = 1; rank < weft_peer_count(); ++rank) {
    is_awaited_[rank] = !ranks_[rank].has_finished();
    if (is_awaited_[rank]) Messenger::send(rank, Topic::ask);
  }
  step_timer_.start(1ms);
}

void Collector::step() {
  if (phase_ == Phase::asking && is_round_over())
    begin_writing();
  else if (phase_ == Phase::writing && !report_.is_being_written())
    end_writing();
  if (phase_ != Phase::idle) step_timer_.start(5ms);
}

// Interrupts the ranks that are slow to answer, since their programs may be computing.
bool Collector::is_round_over() {
  const bool interrupts = weft_now() >= next_interrupt_ns_;
  if (interrupts) next_interrupt_ns_ = ns_from_now(50ms);
  bool has_all = true;
  for (weft_peer rank = 1; rank < weft_peer_count(); ++rank) {
    if (!is_awaited_[rank] || weft_endpoint_to(rank)->has_failed) continue;
    has_all = false;
    if (interrupts) weft_endpoint_interrupt(weft_endpoint_to(rank));
  }
  return has_all || weft_now() >= deadline_ns_;
}

void Collector::begin_writing() {
  weft_stand_in_end();
  phase_ = Phase::writing;
  report_.write_in_background(ranks_,
                              saving_ == Saving::under_way ? Occasion::end : Occasion::checkpoint);
}

void Collector::end_writing() {
  phase_ = Phase::idle;
  if (saving_ == Saving::wanted) return begin_round(saving_timeout_);
  if (saving_ == Saving::under_way) {
    saving_ = Saving::done;
    // All are told, since this process may have ended by the time that they ask.
    for (weft_peer rank = 1; rank < weft_peer_count(); ++rank) Messenger::send(rank, Topic::saved);
    if (on_saved_) std::exchange(on_saved_, nullptr)();
    // A job that tolerates faults may outlive the rank that has ended.
    if (interval_ != 0s) checkpoint_timer_.start(longest_interval_ + 2 * longest_delay_of_end);
    return;
  }
  constexpr int time_per_writing_time = 200;
  interval_ = std::min(2 * interval_, longest_interval_);
  checkpoint_timer_.start(std::max(interval_, time_per_writing_time * report_.latest_cost()));
}

} // namespace weft::profile
