#include "framework/job/hosts.hpp"

#include "framework/host/resources.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/guests.hpp"

#include <weft/peers.h>

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <vector>

namespace weft::job::hosts {
namespace {

using HostOfRank = std::vector<std::int32_t>;

struct HostMap {
  HostOfRank host_of_rank;
  std::vector<weft_peer> local_ranks; // Ascending.
  int cores = 0;                      // Less those that guests take.
};
HostMap *host_map = nullptr;

// Returns each rank's host. Rank 0 compares the ranks' identities, since a launcher cannot see that
// a rank has changed namespace, and publishes the result as runs of ranks on one host. The result
// is empty if some ranks have skipped the fence: they rely on the launcher's host map, so all ranks
// must.
HostOfRank identify_hosts(const weft_job &job) {
  struct Run {
    std::int32_t host, ranks;
  };
  exchange::put("place", identity());
  if (!exchange::fence()) return {};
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

void set_host_map(HostOfRank host_of_rank) {
  const weft_job &job = exchange::job();
  host_map->host_of_rank = std::move(host_of_rank);
  host_map->local_ranks.clear();
  for (weft_peer rank = 0; rank < job.size; ++rank)
    if (weft_peer_host(rank) == weft_peer_host(job.rank)) host_map->local_ranks.push_back(rank);
}

// Zero if it cannot be told.
ino_t network_namespace_of(const std::string &process_folder) {
  struct stat network {};
  stat((process_folder + "/ns/net").c_str(), &network);
  return network.st_ino;
}

} // namespace

void assume() {
  const weft_job &job = exchange::job();
  host_map = new HostMap{.cores = host::usable_cores(job.launcher_pid)};
  set_host_map(job.host_of_rank != nullptr
                   ? HostOfRank(job.host_of_rank, job.host_of_rank + job.size)
                   : HostOfRank(job.size));
}

void discover() {
  if (weft_peer_count() == 1 || many()) return;
  if (HostOfRank counted = identify_hosts(exchange::job()); !counted.empty())
    set_host_map(std::move(counted));
}

void forget() {
  delete host_map;
  host_map = nullptr;
}

bool many() { return host_map->local_ranks.size() != host_map->host_of_rank.size(); }

std::span<const weft_peer> local_ranks() { return host_map->local_ranks; }

bool is_beside_launcher() {
  return network_namespace_of("/proc/self") ==
         network_namespace_of("/proc/" + std::to_string(weft_launcher_pid()));
}

void count_local_guests(int change) { host_map->cores -= change; }

std::string identity() {
  std::string boot_id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
  return boot_id + '/' + std::to_string(network_namespace_of("/proc/self"));
}

} // namespace weft::job::hosts

using weft::job::exchange::job;
using weft::job::hosts::host_map;

weft_peer weft_self() { return job().rank; }
int32_t weft_peer_count() { return job().size; }
int32_t weft_launcher_pid() { return job().launcher_pid; }

int32_t weft_peer_host(weft_peer peer) {
  using namespace weft::job;
  return weft_peer_is_guest(peer) ? guests::host_of(peer) : host_map->host_of_rank[peer];
}

int32_t weft_local_count() { return static_cast<int32_t>(host_map->local_ranks.size()); }
bool weft_host_is_crowded() { return host_map->cores < weft_local_count(); }

int32_t weft_local_index(weft_peer peer) {
  const auto &ranks = host_map->local_ranks;
  return static_cast<int32_t>(std::lower_bound(ranks.begin(), ranks.end(), peer) - ranks.begin());
}
