#include "framework/status/explain.hpp"

#include "framework/base/params/params.hpp"
#include "framework/endpoint/table.hpp"
#include "framework/job/exchange.hpp"
#include "framework/status/words.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

#include <fmt/core.h>

#include <cstdio>
#include <map>

namespace weft::status {
namespace {

using params::Texts;
using params::wrap;
using Ranks = std::vector<weft_peer>; // Ascending.

const Param<bool> wanted{"mpi_explain",
                         false,
                         "Print, at start-up, which transport joins which ranks and which "
                         "collective components were chosen, and why.",
                         {.unanimous = true}};

// Asking about a peer fetches its card, so in a large job each rank asks about a sample.
// A rank that differs from the rest still shows, since it reports its own choices.
constexpr std::size_t sample_size = 32;
constexpr std::size_t most_ranges_shown = 6;
constexpr std::size_t most_hosts_shown = 8;
constexpr std::size_t most_statements_shown = 24;

constexpr std::string_view statement_end{"\0", 1};

// "ranks 0-3,8"
std::string ranks_in_words(const Ranks &ranks) {
  Texts ranges;
  std::size_t at = 0;
  for (; at < ranks.size() && ranges.size() < most_ranges_shown; ++at) {
    const weft_peer first = ranks[at];
    while (at + 1 < ranks.size() && ranks[at + 1] == ranks[at] + 1) ++at;
    ranges.push_back(first == ranks[at] ? std::to_string(first)
                                        : fmt::format("{}-{}", first, ranks[at]));
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + params::join(ranges) +
         (at < ranks.size() ? fmt::format(" and {} more", ranks.size() - at) : "");
}

// Evenly spread, and different on each rank.
Ranks sample_of(const Ranks &peers) {
  const std::size_t step = std::max<std::size_t>((peers.size() + sample_size - 1) / sample_size, 1);
  Ranks sample;
  for (std::size_t at = weft_self() % step; at < peers.size(); at += step)
    sample.push_back(peers[at]);
  return sample;
}

// The transport, and then a line for each one of higher priority that declined.
std::string route_in_words(weft_peer peer) {
  const std::vector<std::string> &refusals = endpoint::route(peer);
  const weft_route &route = endpoint::of(peer).route;
  std::string text = "NO TRANSPORT";
  for (const loader::Component *component : loader::in_use("btl"))
    if (route.btl != nullptr && component->name == route.name)
      text = fmt::format("{}, eager up to {}", with_priority(*component),
                         size_in_words(route.limits.eager_limit));
  for (const std::string &refusal : refusals) text += "\nnot " + refusal;
  return text;
}

// Adds a statement for each route to these peers. If all have the same route, it names them by
// `description` and not by rank, so that many ranks make the same statement and share a line.
void add_routes(Texts &statements, const Ranks &peers, std::string_view description) {
  std::map<std::string, Ranks> reached;
  for (const weft_peer peer : sample_of(peers)) reached[route_in_words(peer)].push_back(peer);
  for (const auto &[route, some] : reached)
    statements.push_back(fmt::format(
        "to {}: {}", reached.size() == 1 ? std::string(description) : ranks_in_words(some), route));
}

bool is_route(const std::string &statement) { return statement.starts_with("to "); }

Texts own_statements() {
  Ranks near;
  Ranks far;
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer)
    if (peer != weft_self())
      (weft_peer_host(peer) == weft_peer_host(weft_self()) ? near : far).push_back(peer);
  Texts statements;
  add_routes(statements, {weft_self()}, "itself");
  add_routes(statements, near, "the same host");
  add_routes(statements, far, "other hosts");
  for (const loader::Component *component : loader::in_use("btl"))
    if (!component->reason.empty())
      statements.push_back(fmt::format("{}: {}", component->name, component->reason));
  for (const loader::Component *component : loader::passed_over("btl"))
    statements.push_back(fmt::format("no {}: {}", component->name, component->reason));
  return statements;
}

std::string describe_transports(const Texts &own) {
  std::map<std::string, Ranks> sayers;
  Texts order;
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank)
    for (const std::string &statement :
         rank == 0 ? own : params::split(job::exchange::get(rank, "explain"), statement_end)) {
      if (!sayers.contains(statement)) order.push_back(statement);
      sayers[statement].push_back(rank);
    }
  std::stable_partition(order.begin(), order.end(), is_route);

  std::string text = "Transports (the highest priority that reaches a peer wins):\n";
  for (std::size_t index = 0; index < std::min(order.size(), most_statements_shown); ++index) {
    const Ranks &ranks = sayers[order[index]];
    std::string who = ranks_in_words(ranks) + ", ";
    if (std::ssize(ranks) == weft_peer_count()) who = is_route(order[index]) ? "each rank, " : "";
    const Texts lines = params::split(order[index], "\n");
    text += wrap("  ", who + lines[0], "    ");
    for (std::size_t line = 1; line < lines.size(); ++line) text += wrap("      ", lines[line]);
  }
  if (order.size() > most_statements_shown)
    text += fmt::format("  and {} more\n", order.size() - most_statements_shown);
  if (weft_peer_count() - 1U > sample_size)
    text += fmt::format("  (Each rank looked at up to {0} ranks of its host, and {0} of others.)\n",
                        sample_size);
  return text;
}

std::string describe_hosts() {
  std::map<std::int32_t, Ranks> hosts;
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank)
    hosts[weft_peer_host(rank)].push_back(rank);
  std::string text = fmt::format("weft: {} on {}, with boot {} and pml {}\n",
                                 counted(weft_peer_count(), "rank"), counted(hosts.size(), "host"),
                                 loader::in_use("boot")[0]->name, loader::in_use("pml")[0]->name);
  std::size_t shown = 0;
  for (const auto &[host, ranks] : hosts)
    if (shown++ < most_hosts_shown)
      text += fmt::format("  {}: {}\n", weft_peer_hostname(ranks[0]), ranks_in_words(ranks));
  if (shown > most_hosts_shown) text += fmt::format("  and {} more\n", shown - most_hosts_shown);
  return text;
}

std::string describe_settings() {
  std::string text;
  for (const auto &[name, parameter] : params::parameters())
    if (!parameter.origin.empty() && name != "mpi_explain")
      text += wrap("  ",
                   fmt::format("{} = {}, from {}", name, parameter.domain.format(parameter.value),
                               parameter.origin),
                   "    ");
  if (!text.empty()) text.insert(0, "Parameters that are set, on rank 0:\n");
  for (const std::string &remark : params::remarks_on_open_mpi_variables())
    text += wrap("", remark);
  return text;
}

} // namespace

void explain_job() {
  if (!*wanted) return;
  const Texts own = own_statements();
  if (weft_peer_count() > 1) {
    job::exchange::put("explain", params::join(own, statement_end));
    job::exchange::fence();
  }
  if (is_explaining())
    std::fputs((describe_hosts() + describe_settings() + describe_transports(own)).c_str(), stderr);
}

bool wants_explanation() { return *wanted; }

bool is_explaining() { return *wanted && weft_self() == 0; }

std::string with_priority(const loader::Component &component) {
  return fmt::format("{} (priority {})", component.name, component.priority);
}

} // namespace weft::status
