#include "report.hpp"

#include "findings.hpp"
#include "framework/base/params/text.hpp"
#include "framework/status/words.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <map>
#include <set>

namespace weft::btl_check::site {
namespace {

// "1.2 / 1.3 / 1.9"
std::string spread(std::vector<double> values, int decimals) {
  std::ranges::sort(values);
  return fmt::format("{1:.{0}f} / {2:.{0}f} / {3:.{0}f}", decimals, values.front(),
                     values[values.size() / 2], values.back());
}

std::string speeds(const Results &results) {
  std::map<std::string, std::pair<std::vector<double>, std::vector<double>>> by_transport;
  for (const Path &path : results.paths) {
    if (path.megabytes_per_s == 0) continue;
    by_transport[path.transport].first.push_back(path.latency_us);
    by_transport[path.transport].second.push_back(path.megabytes_per_s);
  }
  std::set<std::string> hosts;
  for (const Host &host : results.host_of_rank) hosts.insert(host.name);
  std::string text = fmt::format("Tried {} on {}, each pair in both directions.\n",
                                 status::counted(results.host_of_rank.size(), "rank"),
                                 status::counted(hosts.size(), "host"));
  constexpr auto row = "{:<10} {:>6}  {:<28}  {}\n";
  if (!by_transport.empty())
    text +=
        fmt::format(row, "transport", "paths", "latency, us (min/median/max)", "bandwidth, MB/s");
  for (const auto &[transport, sample] : by_transport)
    text += fmt::format(row, transport, sample.first.size(), spread(sample.first, 2),
                        spread(sample.second, 0));
  return text;
}

std::string first_of(const Texts &findings, std::size_t most) {
  if (findings.empty())
    return "All data arrived intact, and no path is slow and no setting wrong.\n";
  std::string text;
  for (std::size_t index = 0; index < std::min(findings.size(), most); ++index)
    text += findings[index] + '\n';
  if (findings.size() > most) text += fmt::format("... and {} more\n", findings.size() - most);
  return text;
}

std::string hosts_in_full(const Results &results) {
  std::string text;
  std::set<std::string> seen;
  for (const Host &host : results.host_of_rank) {
    if (!seen.insert(host.name).second) continue;
    text += host.name + '\n';
    for (const std::string &fact : host.facts) text += "  " + fact + '\n';
    for (const Interface &interface : host.interfaces)
      text += fmt::format(
          "  {}: {} in {}, MTU {}{}\n", interface.name, interface.address, interface.subnet,
          interface.mtu,
          interface.megabits_per_s != 0 ? fmt::format(", {} Mb/s", interface.megabits_per_s) : "");
  }
  return text;
}

std::string paths_in_full(const Results &results) {
  Texts names;
  std::size_t width = 4;
  for (weft_peer rank = 0; rank < std::ssize(results.host_of_rank); ++rank)
    width = std::max(width, names.emplace_back(name_of(rank, results)).size());
  std::string text =
      fmt::format("{1:<{0}}  {2:<{0}}  transport  latency, us        MB/s\n", width, "from", "to");
  std::set<std::string> refusals;
  // The data that a rank measures flow towards it.
  for (const Path &path : results.paths) {
    text += fmt::format(
        "{1:<{0}}  {2:<{0}}  {3:<9}  {4}\n", width, names[path.to], names[path.from],
        path.transport,
        !path.failure.empty() ? "FAILED: " + path.failure
        : path.megabytes_per_s == 0
            ? "not measured, since the other direction has failed"
            : fmt::format("{:>11.2f}  {:>10.0f}", path.latency_us, path.megabytes_per_s));
    for (const std::string &refusal : path.refusals)
      if (!refusal.starts_with("self:"))
        refusals.insert(fmt::format("where {} serves, not {}\n", path.transport, refusal));
  }
  return text + '\n' + params::join({refusals.begin(), refusals.end()}, "");
}

} // namespace

std::string summary(const Results &results, const Texts &findings) {
  constexpr std::size_t most_findings = 12;
  return speeds(results) + first_of(findings, most_findings);
}

std::string full_report(const Results &results, const Texts &findings) {
  return fmt::format("Site trial of Weft {}, {:%F %R} UTC\n\n{}\n== Findings\n{}\n== Hosts\n{}\n"
                     "== Paths\n{}",
                     PACKAGE_VERSION, fmt::gmtime(std::time(nullptr)), speeds(results),
                     first_of(findings, findings.size()), hosts_in_full(results),
                     paths_in_full(results));
}

} // namespace weft::btl_check::site
