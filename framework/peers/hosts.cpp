#include "framework/peers/hosts.hpp"

#include "framework/peers/exchange.hpp"
#include "framework/peers/guests.hpp"
#include "framework/peers/resources.hpp"

#include <weft/peers.h>

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <vector>

namespace weft::peers::hosts {
namespace {

using HostOfRank = std::vector<std::int32_t>;

struct Layout {
  HostOfRank host_of_rank;
  std::vector<weft_peer> local_ranks; // Ascending.
  int spare_cores = 0;
};
Layout *layout = nullptr;

// Rank 0 compares identities, since a launcher cannot see that a rank has changed namespace.
// The answer goes as runs of (host, ranks), which is short.
HostOfRank take_census(const weft_job &job) {
  struct Run {
    std::int32_t host, ranks;
  };
  exchange::put("place", identity());
  exchange::fence();
  std::vector<Run> runs;
  if (job.rank == 0) {
    std::map<std::string, std::int32_t> numbers;
    for (std::int32_t rank = 0; rank < job.size; ++rank) {
      const auto next = static_cast<std::int32_t>(numbers.size());
      const std::int32_t host = numbers.emplace(exchange::get(rank, "place"), next).first->second;
      if (runs.empty() || runs.back().host != host) runs.push_back({host, 0});
      ++runs.back().ranks;
    }
    exchange::put("hosts",
                  {reinterpret_cast<const char *>(runs.data()), runs.size() * sizeof(Run)});
  }
  exchange::fence();
  const std::string answer = exchange::get(0, "hosts");
  runs.resize(answer.size() / sizeof(Run));
  std::memcpy(runs.data(), answer.data(), runs.size() * sizeof(Run));

  HostOfRank hosts;
  for (const Run &run : runs) hosts.insert(hosts.end(), run.ranks, run.host);
  return hosts;
}

HostOfRank find_hosts(const weft_job &job) {
  if (job.size == 1) return {0};
  if (job.host_of_rank != nullptr) {
    HostOfRank told(job.host_of_rank, job.host_of_rank + job.size);
    if (std::count(told.begin(), told.end(), told.front()) != job.size) return told;
  }
  return take_census(job);
}

} // namespace

void survey() {
  const weft_job &job = exchange::job();
  layout = new Layout{.host_of_rank = find_hosts(job)};
  for (weft_peer rank = 0; rank < job.size; ++rank)
    if (weft_peer_host(rank) == weft_peer_host(job.rank)) layout->local_ranks.push_back(rank);
  layout->spare_cores = usable_cores(job.launcher_pid) - weft_local_count();
}

void forget() {
  delete layout;
  layout = nullptr;
}

bool many() { return layout->local_ranks.size() != layout->host_of_rank.size(); }

void count_local_guests(int change) { layout->spare_cores -= change; }

std::string identity() {
  std::string boot_id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
  struct stat network {};
  stat("/proc/self/ns/net", &network);
  return boot_id + '/' + std::to_string(network.st_ino);
}

} // namespace weft::peers::hosts

using weft::peers::exchange::job;
using weft::peers::hosts::layout;

weft_peer weft_self() { return job().rank; }
int32_t weft_peer_count() { return job().size; }
int32_t weft_launcher_pid() { return job().launcher_pid; }

int32_t weft_peer_host(weft_peer peer) {
  using namespace weft::peers;
  return weft_peer_is_guest(peer) ? guests::host_of(peer) : layout->host_of_rank[peer];
}

int32_t weft_local_count() { return static_cast<int32_t>(layout->local_ranks.size()); }
bool weft_host_is_crowded() { return layout->spare_cores < 0; }

int32_t weft_local_index(weft_peer peer) {
  const auto &ranks = layout->local_ranks;
  return static_cast<int32_t>(std::lower_bound(ranks.begin(), ranks.end(), peer) - ranks.begin());
}
