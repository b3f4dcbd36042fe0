// The facts about a whole job, merged from its ranks' snapshots. Times are in seconds.
#pragma once

#include "snapshot.hpp"

#include <map>
#include <span>

namespace weft::profile {

struct Times {
  double computing = 0, waiting = 0, transfer = 0;

  double mpi() const { return waiting + transfer; }
  double total() const { return computing + mpi(); }
  // As a fraction of the total.
  double share(double part) const { return total() > 0 ? part / total() : 0; }
};

struct RankProfile {
  const RankTotals *totals = nullptr; // Null if the rank has sent nothing.
  int host = 0;                       // An index into the profile's hosts.
  Times times;
  double awaited = 0; // How long others have waited for this rank, all together.
  double core_wait = 0;
  std::uint64_t calls = 0, messages_sent = 0, bytes_sent = 0, bytes_received = 0, connections = 0;
  std::vector<std::size_t> site_numbers; // By SiteId, into the profile's sites.
};

struct HostProfile {
  std::string name;
  std::vector<weft_peer> ranks;
  cpu_set_t cpus{}; // On which any of them may run.
  bool is_crowded = false;
  std::int64_t drift_ns = 0, drift_measured_ns = 1;
};

struct Wait {
  weft_peer rank, awaited;
  double time;
};

// The calls of one procedure at one line of the source, by all ranks.
struct SiteProfile {
  std::string call, communicator;
  std::string where; // "at solver.c:88", "in solve" or empty.
  Family family = Family::other;
  int ranks = 0;
  weft_peer last_rank = anyone;
  std::uint64_t calls = 0, messages_sent = 0, bytes_sent = 0, bytes_received = 0;
  Times times; // With no computing.
  double longest = 0;
  double waiting_in_send = 0, waiting_in_rendezvous = 0, waiting_in_deadlock = 0;
  std::map<weft_peer, double> awaited; // The waiting, by its cause.
  std::vector<Wait> longest_waits;
};

struct TransportProfile {
  std::uint64_t connections = 0;
  decltype(TransportUse::sizes) sizes{};
};

struct CounterProfile {
  std::string help;
  bool is_peak = false;
  std::uint64_t total = 0, largest = 0;
  weft_peer largest_rank = 0;
};

// MPI's share of the time within one step. It has no ranks if all were paused.
struct Step {
  int ranks = 0;
  double mean = 0, least = 1, most = 0;
};

struct Profile {
  // It refers to the snapshots, which must outlive it. Looks up source lines, which may be slow.
  explicit Profile(std::span<const RankData> data);

  std::span<const RankData> data;
  bool is_complete = true;
  double elapsed = 0;
  Times times; // Summed over the ranks.
  std::vector<RankProfile> ranks;
  std::vector<HostProfile> hosts;
  std::vector<SiteProfile> sites; // The longest first.

  int ranks_per_cell = 1;
  std::vector<std::vector<Volume>> traffic; // By the cells of the sender, and of the receiver.
  std::map<std::string, TransportProfile> transports;
  std::map<std::array<std::string, 3>, std::uint64_t> algorithms; // Collective, component, name.
  std::map<std::string, CounterProfile> counters;

  double step_length = 0;
  std::vector<Step> steps;
};

constexpr double seconds(std::int64_t time_ns) { return static_cast<double>(time_ns) / 1e9; }

} // namespace weft::profile
