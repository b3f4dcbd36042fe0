#include "findings.hpp"

#include "framework/base/params/params.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace weft::btl_check::site {
namespace {

constexpr double lowest_share_of_bandwidth = 0.6, highest_multiple_of_latency = 3;

bool joins_hosts(const Path &path, const Results &results) {
  return results.host_of_rank[path.from].name != results.host_of_rank[path.to].name;
}

// Within a host, speed depends on which cores the ranks have, and says nothing about a fault.
bool is_comparable(const Path &path, const Results &results) {
  return path.failure.empty() && path.megabytes_per_s != 0 && joins_hosts(path, results);
}

struct Speed {
  double latency_us, megabytes_per_s;
};

// Each transport's usual speed. It is the better quartile and not the median, since one bad host of
// three spoils most paths.
std::map<std::string, Speed> usual_speeds(const Results &results) {
  std::map<std::string, std::pair<std::vector<double>, std::vector<double>>> samples;
  for (const Path &path : results.paths) {
    if (!is_comparable(path, results)) continue;
    auto &[latencies, bandwidths] = samples[path.transport];
    latencies.push_back(path.latency_us);
    bandwidths.push_back(path.megabytes_per_s);
  }
  std::map<std::string, Speed> usual;
  for (auto &[transport, sample] : samples) {
    auto &[latencies, bandwidths] = sample;
    std::ranges::sort(latencies);
    std::ranges::sort(bandwidths, std::greater());
    usual[transport] = {latencies[latencies.size() / 4], bandwidths[bandwidths.size() / 4]};
  }
  return usual;
}

// How far a path is beyond the bounds of each measure. It is slow if either is above 1.
struct Excess {
  Excess(const Path &path, const Speed &usual)
      : of_bandwidth(lowest_share_of_bandwidth * usual.megabytes_per_s / path.megabytes_per_s),
        of_latency(path.latency_us / (highest_multiple_of_latency * usual.latency_us)) {}
  double worst() const { return std::max(of_bandwidth, of_latency); }

  double of_bandwidth, of_latency;
};

// Says what is wrong with each pair of ranks, or with a rank if that goes for all its paths to
// other hosts.
class Complaints {
public:
  Complaints(const Results &results, const char *label) : results_(results), label_(label) {}

  // Only the first about a pair is kept.
  void add(const Path &path, std::string text) {
    if (const Pair pair = std::minmax(path.from, path.to); pairs_.insert(pair).second)
      texts_.emplace_back(pair, std::move(text));
  }

  void append_to(Texts &lines) const {
    const std::set<weft_peer> culprits = ranks_with_no_good_path();
    std::set<weft_peer> named;
    for (const auto &[pair, text] : texts_) {
      const weft_peer culprit = culprits.contains(pair.first) ? pair.first : pair.second;
      const std::string ends =
          fmt::format("{} and {}", name_of(pair.first, results_), name_of(pair.second, results_));
      if (!culprits.contains(culprit))
        lines.push_back(fmt::format("{}: between {}, {}", label_, ends, text));
      else if (named.insert(culprit).second)
        lines.push_back(fmt::format("{}: every path of {} to another host; between {}, {}", label_,
                                    name_of(culprit, results_), ends, text));
    }
  }

private:
  using Pair = std::pair<weft_peer, weft_peer>;

  // One bad path alone does not tell which end is to blame.
  std::set<weft_peer> ranks_with_no_good_path() const {
    std::map<weft_peer, std::set<std::string>> bad_hosts;
    std::set<weft_peer> has_good_path, culprits;
    for (const Path &path : results_.paths) {
      if (!joins_hosts(path, results_)) continue;
      if (pairs_.contains(std::minmax(path.from, path.to)))
        bad_hosts[path.from].insert(results_.host_of_rank[path.to].name);
      else
        has_good_path.insert(path.from);
    }
    for (const auto &[rank, hosts] : bad_hosts)
      if (hosts.size() >= 2 && !has_good_path.contains(rank)) culprits.insert(rank);
    return culprits;
  }

  const Results &results_;
  const char *label_;
  std::set<Pair> pairs_;
  std::vector<std::pair<Pair, std::string>> texts_;
};

std::string with_refusals(const std::string &text, const Path &path) {
  return fmt::format("{} ({})", text, params::join(path.refusals, "; "));
}

std::string failure_of(const Path &path) {
  return fmt::format("on {}: {}", path.transport, path.failure);
}

void add_path_findings(const Results &results, Texts &lines) {
  Complaints failed(results, "FAILED"), fell_back(results, "FALLBACK"), slow(results, "SLOW");
  const bool user_has_chosen = !params::parameters().at("btl").origin.empty();
  const bool some_have_a_fabric = std::ranges::any_of(results.paths, [&](const Path &path) {
    return joins_hosts(path, results) && path.transport != "tcp" && path.transport != "none";
  });
  for (const Path &path : results.paths) {
    const bool should_have_a_fabric = some_have_a_fabric ||
                                      results.host_of_rank[path.from].has_active_rdma_port ||
                                      results.host_of_rank[path.to].has_active_rdma_port;
    if (path.transport == "none")
      failed.add(path, with_refusals(path.failure, path));
    else if (!path.failure.empty() && !path.is_only_a_symptom)
      failed.add(path, failure_of(path));
    if (!path.fallback.empty())
      fell_back.add(path, fmt::format("{} serves in place of {}", path.transport, path.fallback));
    else if (path.transport == "tcp" && should_have_a_fabric && !user_has_chosen)
      fell_back.add(path, "tcp serves, though the site has a faster fabric; the report says why");
  }
  for (const Path &path : results.paths)
    if (path.is_only_a_symptom) failed.add(path, failure_of(path));
  const auto usual = usual_speeds(results);
  for (const Path *path : slow_paths(results)) {
    const Speed &better = usual.at(path->transport);
    const Excess excess(*path, better);
    slow.add(*path, excess.of_bandwidth >= excess.of_latency
                        ? fmt::format("on {}: {:.{}f} MB/s towards {}, where others reach {:.0f}",
                                      path->transport, path->megabytes_per_s,
                                      path->megabytes_per_s < 1 ? 2 : 0,
                                      name_of(path->from, results), better.megabytes_per_s)
                        : fmt::format("on {}: a latency of {:.1f} us, where others have {:.1f}",
                                      path->transport, path->latency_us, better.latency_us));
  }
  for (const Complaints *complaints : {&failed, &fell_back, &slow}) complaints->append_to(lines);
}

// "h1, h2 and 14 more"
std::string some_of(const std::set<std::string> &names) {
  constexpr std::size_t most = 4;
  Texts shown(names.begin(), names.end());
  shown.resize(std::min(shown.size(), most));
  return params::join(shown, ", ") +
         (names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

void add_setting_findings(const Results &results, Texts &lines) {
  std::map<std::string, std::set<std::string>> hosts_by_setting;
  std::map<std::string, std::map<int, std::set<std::string>>> hosts_by_mtu; // By subnet.
  std::map<std::string, std::string> host_by_address;
  // Such as a container bridge's, whose address all hosts have.
  std::set<std::string> private_subnets;
  for (const Host &host : results.host_of_rank) {
    for (const Interface &interface : host.interfaces)
      if (host_by_address.try_emplace(interface.address, host.name).first->second != host.name)
        private_subnets.insert(interface.subnet);
    for (const std::string &setting : host.wrong_settings)
      hosts_by_setting[setting].insert(host.name);
    for (const Interface &interface : host.interfaces)
      if (interface.mtu != 0) hosts_by_mtu[interface.subnet][interface.mtu].insert(host.name);
  }
  for (const auto &[setting, hosts] : hosts_by_setting)
    lines.push_back(fmt::format("SETTING: on {}, {}", some_of(hosts), setting));
  for (const auto &[subnet, mtus] : hosts_by_mtu) {
    Texts values;
    for (const auto &[mtu, hosts] : mtus)
      values.push_back(fmt::format("{} on {}", mtu, some_of(hosts)));
    if (values.size() > 1 && !private_subnets.contains(subnet))
      lines.push_back(fmt::format("SETTING: the MTU of {} is {}; make it the same everywhere",
                                  subnet, params::join(values, ", but ")));
  }
}

} // namespace

std::vector<const Path *> slow_paths(const Results &results) {
  const auto usual = usual_speeds(results);
  std::vector<const Path *> slow;
  const auto excess = [&usual](const Path *path) {
    return Excess(*path, usual.at(path->transport)).worst();
  };
  for (const Path &path : results.paths)
    if (is_comparable(path, results) && excess(&path) > 1) slow.push_back(&path);
  std::ranges::stable_sort(slow, std::greater(), excess);
  return slow;
}

Texts findings(const Results &results) {
  Texts lines;
  add_path_findings(results, lines);
  add_setting_findings(results, lines);
  return lines;
}

std::string name_of(weft_peer rank, const Results &results) {
  const std::string &host = results.host_of_rank[rank].name;
  const bool is_alone = std::ranges::count(results.host_of_rank, host, &Host::name) == 1;
  return is_alone ? host : fmt::format("rank {} on {}", rank, host);
}

} // namespace weft::btl_check::site
