#include "tools/mpiexec/remote/roster.hpp"

#include "tools/mpiexec/remote/notes.hpp"
#include "tools/status_client/job_watch.hpp"

namespace weft::mpiexec {

Roster::Roster(const Placement &placement)
    : placement_(placement), ranks_(placement.size()), running_(placement.size()) {
  for (const Placement::UsedHost &host : placement.hosts())
    hosts_.push_back({.name = host.name, .unstarted = host.ranks, .running = host.ranks});
}

void Roster::hear_from(int rank) {
  Host &host = host_of(rank);
  if (!std::exchange(ranks_[rank].has_started, true)) {
    --host.unstarted;
    has_begun_ = has_new_rank_ = true;
  }
  if (host.unstarted == 0) host.silence = {};
  ++host.frames;
}

void Roster::take(int rank, const pmi::WireMessage &note) {
  Rank &state = ranks_[rank];
  Host &host = host_of(rank);
  const std::string_view command = note.command();
  if (command == "started") {
    state.pid = note.number("pid", 0);
    host.name = note.decoded("host");
  } else if (command == "joined") {
    state.stage = Stage::in_mpi;
    rounds_begun_ = std::max(rounds_begun_, ++state.rounds);
  } else if (command == "met") {
    state.has_passed_fence = true;
    rounds_met_ = std::max(rounds_met_, state.rounds);
  } else if (command == "left") {
    state.stage = Stage::finalized;
  } else if (command == "heartbeat" || command == "suspended") {
    host.is_suspended = command == "suspended";
    host.stall = notes::stall_in(note);
  } else if (command == "ended") {
    note_end(rank);
  }
}

void Roster::note_end(int rank) {
  if (std::exchange(ranks_[rank].has_ended, true)) return;
  --running_;
  --host_of(rank).running;
  host_of(rank).stall.reset();
  if (!earliest_ended_ || ranks_[rank].rounds < ranks_[*earliest_ended_].rounds)
    earliest_ended_ = rank;
}

std::string Roster::name_of(int rank) const {
  return fmt::format("rank {} on {}", rank, hosts_[placement_.ranks()[rank].host].name);
}

std::vector<int> Roster::starting_hosts() const {
  std::vector<int> hosts = busy_hosts();
  std::erase_if(hosts, [this](int host) { return !is_starting(host); });
  return hosts;
}

std::vector<int> Roster::answering_hosts() const {
  std::vector<int> hosts = busy_hosts();
  std::erase_if(hosts, [this](int host) {
    return hosts_[host].silence >= 2 * status::JobWatch::look_interval;
  });
  return hosts;
}

std::vector<int> Roster::busy_hosts() const {
  std::vector<int> hosts;
  for (int host = 0; host < std::ssize(hosts_); ++host)
    if (hosts_[host].running != 0) hosts.push_back(host);
  return hosts;
}

std::vector<int> Roster::count_silence(std::chrono::seconds limit) {
  const bool has_new_rank = std::exchange(has_new_rank_, false);
  std::vector<int> silent = busy_hosts();
  std::erase_if(silent, [&](int number) {
    Host &host = hosts_[number];
    if (host.is_suspended || (has_new_rank && host.unstarted != 0)) host.silence = {};
    return ++host.silence < limit;
  });
  return silent;
}

std::optional<status::Stall> Roster::stall() const {
  status::Stall sum;
  for (const Host &host : hosts_) {
    if (!host.stall) return std::nullopt;
    sum += *host.stall;
  }
  return sum;
}

// A rank that cannot reach its supervisor, as from a container, joins the job unseen. So only a
// round in which no rank has got through the first fence counts.
std::optional<int> Roster::rank_awaited_in_vain() const {
  if (!earliest_ended_ || rounds_met_ == rounds_begun_ ||
      ranks_[*earliest_ended_].rounds == rounds_begun_)
    return std::nullopt;
  return earliest_ended_;
}

std::string Roster::ranks_outside_mpi() const {
  std::string lines;
  for (int rank = 0; rank < placement_.size(); ++rank)
    if (const Rank &state = ranks_[rank];
        state.pid != 0 && !state.has_ended && state.stage != Stage::in_mpi)
      lines += rank_outside_mpi(rank, state.pid, state.stage);
  return lines;
}

} // namespace weft::mpiexec
