#include "trial.hpp"

#include "findings.hpp"
#include "framework/job/exchange.hpp"
#include "framework/status/words.hpp"
#include "host.hpp"
#include "prober.hpp"
#include "report.hpp"
#include "tools/standard_output.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <fstream>
#include <set>

namespace weft::btl_check::site {
namespace {

using nlohmann::json;
using Pairs = std::set<std::pair<weft_peer, weft_peer>>; // The lower rank comes first.

std::string next_key() {
  static int count = 0;
  return "site" + std::to_string(++count);
}

// Returns the key under which the ranks that have a value have put it.
template <class Value> std::string publish(const Value *value) {
  std::string key = next_key();
  std::string bytes;
  if (value != nullptr) {
    json::to_cbor(*value, bytes);
    job::exchange::put(key.c_str(), bytes);
  }
  job::exchange::fence();
  return key;
}

template <class Value> Value fetch(weft_peer rank, const std::string &key) {
  return json::from_cbor(job::exchange::get(rank, key.c_str())).get<Value>();
}

// Rank 0 gets the values of all ranks, and the others get none.
template <class Value> std::vector<Value> gather(const Value &own) {
  const std::string key = publish(&own);
  std::vector<Value> all;
  for (weft_peer rank = 0; weft_self() == 0 && rank < weft_peer_count(); ++rank)
    all.push_back(fetch<Value>(rank, key));
  return all;
}

Pairs broadcast(const Pairs &pairs) {
  return fetch<Pairs>(0, publish(weft_self() == 0 ? &pairs : nullptr));
}

std::vector<Path> gather_paths(const Prober &prober) {
  std::vector<Path> paths;
  for (const std::vector<Path> &of_rank : gather(prober.paths()))
    paths.insert(paths.end(), of_rank.begin(), of_rank.end());
  return paths;
}

// A tournament: two ranks meet in the round whose number is the sum of theirs, modulo the ranks.
void measure_pairs(Prober &prober, const std::function<bool(Pairs::value_type)> &is_wanted) {
  const weft_peer self = weft_self(), ranks = weft_peer_count();
  for (weft_peer round = 0; round < ranks; ++round) {
    const weft_peer partner = (round + ranks - self) % ranks;
    if (partner != self && is_wanted(std::minmax(self, partner))) prober.measure(partner);
    job::exchange::fence();
  }
}

// Pairs that are measured at once may share a bottleneck, so these go one by one if time allows.
void measure_again(Prober &prober, const Pairs &pairs) {
  constexpr std::size_t most_one_by_one = 200;
  if (pairs.size() > most_one_by_one)
    return measure_pairs(prober, [&](auto pair) { return pairs.contains(pair); });
  for (const auto &[lower, higher] : pairs) {
    if (weft_self() == lower) prober.measure(higher);
    if (weft_self() == higher) prober.measure(lower);
    job::exchange::fence();
  }
}

Results gather_results(Prober &prober, std::vector<Host> hosts) {
  Results results{std::move(hosts)};
  prober.connect_all();
  Pairs failed;
  for (const Path &path : gather_paths(prober))
    if (!path.failure.empty()) failed.insert(std::minmax(path.from, path.to));
  failed = broadcast(failed);
  measure_pairs(prober, [&](auto pair) { return !failed.contains(pair); });

  for (int chances = 2;; --chances) {
    results.paths = gather_paths(prober);
    Pairs slow;
    for (const Path *path : slow_paths(results)) slow.insert(std::minmax(path->from, path->to));
    slow = broadcast(slow);
    if (slow.empty() || chances == 0) return results;
    measure_again(prober, slow);
  }
}

void write(const std::string &file, const std::string &text) {
  if (!(std::ofstream(file) << text << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write the report " + file);
}

} // namespace

void prepare_trial() { Prober::take_over_losses(); }

void run_trial(const std::string &report_file, std::chrono::seconds timeout) {
  if (weft_peer_count() == 1)
    throw std::runtime_error(
        "--site needs two ranks or more, as in mpiexec --host a,b weft_btl_check --site");
  static Prober &prober = *new Prober(timeout);
  // A wrong setting may end the job at the first connection, so the hosts are reported first.
  const Results hosts{gather(inspect_host())};
  if (weft_self() == 0) {
    Texts so_far = findings(hosts);
    so_far.emplace_back("UNFINISHED: the trial has ended before the paths were measured");
    write(report_file, full_report(hosts, so_far));
  }
  job::exchange::fence();
  const Results results = gather_results(prober, hosts.host_of_rank);
  prober.stop();
  if (weft_self() == 0) {
    const Texts problems = findings(results);
    std::fputs(summary(results, problems).c_str(), stdout);
    tools::finish_standard_output();
    write(report_file, full_report(results, problems));
    const std::string place = report_file + " on " + weft_peer_hostname(0);
    // A job with a broken path cannot end in order.
    if (!problems.empty())
      weft_fatal("the trial has found %s; the report is %s",
                 status::counted(problems.size(), "problem").c_str(), place.c_str());
    std::printf("The report is %s.\n", place.c_str());
  }
  job::exchange::fence();
  weft_stop();
}

} // namespace weft::btl_check::site
