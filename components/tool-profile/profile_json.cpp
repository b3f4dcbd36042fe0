#include "profile_json.hpp"

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace weft::profile {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t most_awaited_per_site = 16;

std::string text_of(const Json &json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Further digits would only lengthen the file.
double time_of(double time) { return std::round(time * 1e9) / 1e9; }
double share_of(double share) { return std::round(share * 1e4) / 1e4; }

Json rank_or_null(weft_peer rank) { return rank >= 0 ? Json(rank) : Json(); }
Json text_or_null(std::string_view text) { return !text.empty() ? Json(text) : Json(); }

template <class Items, class Convert> Json array_of(const Items &items, Convert convert) {
  Json array = Json::array();
  for (const auto &item : items) array.push_back(convert(item));
  return array;
}

Json verdict_of(const Verdict &verdict, const Profile &profile) {
  const auto finding_of = [&profile](const Finding &finding) -> Json {
    return {{"cause", finding.cause},
            {"share", share_of(finding.share)},
            {"rank", rank_or_null(finding.rank)},
            {"site", finding.site != nullptr ? Json(finding.site - profile.sites.data()) : Json()},
            {"text", finding.text},
            {"evidence", finding.evidence},
            {"advice", finding.advice},
            {"parameter", text_or_null(finding.parameter)}};
  };
  return {{"summary", verdict.summary},
          {"main_cause", verdict.main_cause},
          {"findings", array_of(verdict.findings, finding_of)}};
}

Json times_of(const Times &times) {
  return {{"computing_s", time_of(times.computing)},
          {"waiting_s", time_of(times.waiting)},
          {"transfer_s", time_of(times.transfer)}};
}

Json host_of(const HostProfile &host) {
  return {{"name", host.name},
          {"ranks", host.ranks.size()},
          {"cpus", CPU_COUNT(&host.cpus)},
          {"crowded", host.is_crowded}};
}

Json rank_of(const RankProfile &rank) {
  if (rank.totals == nullptr) return {};
  const RankTotals &totals = *rank.totals;
  Json json = times_of(rank.times);
  json.update({{"awaited_s", time_of(rank.awaited)},
               {"core_wait_s", time_of(rank.core_wait)},
               {"end_s", seconds(totals.end_ns)},
               {"finished", totals.is_final},
               {"host", rank.host},
               {"calls", rank.calls},
               {"messages_sent", rank.messages_sent},
               {"messages_received", totals.messages_received},
               {"bytes_sent", rank.bytes_sent},
               {"bytes_received", rank.bytes_received},
               {"unexpected_messages", totals.unexpected_messages},
               {"unexpected_peak_bytes", totals.unexpected_peak_bytes},
               {"times_held_back", totals.times_held_back},
               {"connections", rank.connections},
               {"peers_without_single_copy", totals.peers_without_single_copy}});
  return json;
}

Json site_of(const SiteProfile &site) {
  std::vector<std::pair<weft_peer, double>> awaited(site.awaited.begin(), site.awaited.end());
  std::ranges::stable_sort(awaited, std::greater(), &std::pair<weft_peer, double>::second);
  awaited.resize(std::min(awaited.size(), most_awaited_per_site));
  const auto awaited_of = [](const auto &entry) -> Json {
    return {{"rank", rank_or_null(entry.first)}, {"time_s", time_of(entry.second)}};
  };
  const auto wait_of = [](const Wait &wait) -> Json {
    return {
        {"rank", wait.rank}, {"for", rank_or_null(wait.awaited)}, {"time_s", time_of(wait.time)}};
  };
  return {{"call", site.call},
          {"where", text_or_null(place_of(site))},
          {"communicator", text_or_null(site.communicator)},
          {"ranks", site.ranks},
          {"calls", site.calls},
          {"messages_sent", site.messages_sent},
          {"bytes_sent", site.bytes_sent},
          {"bytes_received", site.bytes_received},
          {"time_s", time_of(site.times.mpi())},
          {"waiting_s", time_of(site.times.waiting)},
          {"longest_call_s", time_of(site.longest)},
          {"awaited", array_of(awaited, awaited_of)},
          {"waits", array_of(site.longest_waits, wait_of)}};
}

Json traffic_of(const Profile &profile) {
  Json cells = Json::array();
  for (std::size_t from = 0; from < profile.traffic.size(); ++from)
    for (std::size_t to = 0; to < profile.traffic.size(); ++to)
      if (const auto [messages, bytes] = profile.traffic[from][to]; messages != 0)
        cells.push_back(
            {from * profile.ranks_per_cell, to * profile.ranks_per_cell, messages, bytes});
  return {{"ranks_per_cell", profile.ranks_per_cell}, {"cells", std::move(cells)}};
}

Json transport_of(const std::pair<const std::string, TransportProfile> &entry) {
  const auto &[name, transport] = entry;
  Json sizes = Json::array();
  for (std::size_t bits = 0; bits < transport.sizes.size(); ++bits)
    if (const auto [messages, bytes] = transport.sizes[bits]; messages != 0)
      sizes.push_back({{"from_bytes", (std::uint64_t{1} << bits) / 2},
                       {"messages", messages},
                       {"bytes", bytes}});
  return {{"name", name}, {"connections", transport.connections}, {"sizes", std::move(sizes)}};
}

Json timeline_of(const Profile &profile) {
  const auto series = [&profile](double Step::*member) {
    return array_of(profile.steps, [member](const Step &step) {
      return step.ranks != 0 ? Json(share_of(step.*member)) : Json();
    });
  };
  return {{"step_s", profile.step_length},
          {"mean", series(&Step::mean)},
          {"least", series(&Step::least)},
          {"most", series(&Step::most)}};
}

Json algorithm_of(const std::pair<const std::array<std::string, 3>, std::uint64_t> &entry) {
  const auto &[collective, component, name] = entry.first;
  return {{"collective", collective},
          {"component", component},
          {"algorithm", text_or_null(name)},
          {"calls", entry.second}};
}

Json counter_of(const std::pair<const std::string, CounterProfile> &entry) {
  const auto &[name, counter] = entry;
  return {{"name", name},
          {"help", counter.help},
          {"total", counter.is_peak ? Json() : Json(counter.total)},
          {"largest", counter.largest},
          {"rank", counter.largest_rank}};
}

Json trace_of(const TraceFile *trace) {
  if (trace == nullptr) return {};
  return {{"limit_bytes", trace->limit_bytes()},
          {"calls", trace->calls_kept()},
          {"calls_dropped", trace->calls_dropped()}};
}

} // namespace

std::string json_string(std::string_view text) { return text_of(text); }

// Each field of the job gets a line.
std::string profile_json(const JobFacts &job, const Profile &profile, const Verdict &verdict,
                         const TraceFile *trace) {
  std::string text = "{\"format\": 1";
  const auto add = [&text](const char *name, const Json &value) {
    text += fmt::format(",\n\"{}\": {}", name, text_of(value));
  };
  add("weft", PACKAGE_VERSION);
  add("program", job.program);
  add("started", fmt::format("{:%FT%TZ}", fmt::gmtime(job.start_time)));
  add("state", job.state);
  add("elapsed_s", profile.elapsed);
  add("verdict", verdict_of(verdict, profile));
  add("totals", times_of(profile.times));
  add("hosts", array_of(profile.hosts, host_of));
  add("ranks", array_of(profile.ranks, rank_of));
  add("sites", array_of(profile.sites, site_of));
  add("traffic", traffic_of(profile));
  add("transports", array_of(profile.transports, transport_of));
  add("timeline", timeline_of(profile));
  add("algorithms", array_of(profile.algorithms, algorithm_of));
  add("counters", array_of(profile.counters, counter_of));
  add("trace", trace_of(trace));
  return text + "}\n";
}

} // namespace weft::profile
