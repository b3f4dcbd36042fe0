#include "framework/status/summary.hpp"

#include "framework/job/exchange.hpp"
#include "framework/progress/progress.hpp"
#include "framework/status/survey.hpp"
#include "framework/status/test_loop.hpp"
#include "framework/status/words.hpp"

#include <weft/btl.h>
#include <weft/params.hpp>
#include <weft/peers.h>

#include <fmt/core.h>

#include <cstdio>
#include <map>

namespace weft::status {
namespace {

const Param<bool> summarises{"mpi_summary",
                             false,
                             "Print, at the end, where each rank's time and traffic went.",
                             {.unanimous = true}};

struct TransportTotals {
  Text transport;
  std::uint64_t messages, bytes;
};

struct RankSummary {
  std::int64_t elapsed_ns, waited_ns;
  Excerpt<TransportTotals, 4> sent;
  // The throttler is the peer that held this rank's sends back most often.
  weft_peer throttler;
  std::uint64_t peak_unexpected_bytes, times_throttled;
};

std::int64_t began_ns = 0;
std::int64_t waited_before_ns = 0;
RankSummary own_summary;

double seconds(std::int64_t duration_ns) { return static_cast<double>(duration_ns) / 1e9; }

std::int64_t waited_ns() { return progress::history().stalled_ns + time_tested_ns(); }

RankSummary summarise_this_rank() {
  RankSummary summary{.elapsed_ns = weft_now() - began_ns,
                      .waited_ns = waited_ns() - waited_before_ns};
  std::map<std::string_view, TransportTotals> totals;
  const auto add = [&](const weft_traffic &traffic) {
    if (traffic.messages_sent != 0) {
      const char *transport = weft_route_to(traffic.peer)->name;
      TransportTotals &total =
          totals.try_emplace(transport, TransportTotals{transport}).first->second;
      total.messages += traffic.messages_sent;
      total.bytes += traffic.bytes_sent;
    }
    summary.peak_unexpected_bytes =
        std::max(summary.peak_unexpected_bytes, traffic.peak_unexpected_bytes);
    if (traffic.times_throttled > summary.times_throttled && !weft_peer_is_guest(traffic.peer)) {
      summary.throttler = traffic.peer;
      summary.times_throttled = traffic.times_throttled;
    }
  };
  Survey{.traffic = add}.run();
  for (const auto &entry : totals) summary.sent.add(entry.second);
  return summary;
}

// Gathers all ranks' summaries. The time from a rank's end to that of the last rank counts as
// waiting.
std::vector<RankSummary> collect() {
  std::vector<RankSummary> summaries{own_summary};
  for (weft_peer rank = 1; rank < weft_peer_count(); ++rank)
    job::exchange::get(rank, "summary")
        .copy(reinterpret_cast<char *>(&summaries.emplace_back()), sizeof(RankSummary));
  std::int64_t longest_ns = 0;
  for (const RankSummary &summary : summaries)
    longest_ns = std::max(longest_ns, summary.elapsed_ns);
  for (RankSummary &summary : summaries) {
    summary.waited_ns += longest_ns - summary.elapsed_ns;
    summary.elapsed_ns = longest_ns;
  }
  return summaries;
}

std::string table(const std::vector<RankSummary> &summaries) {
  std::string text = "rank   waiting        peak unexpected   messages sent\n";
  for (std::size_t rank = 0; rank < summaries.size(); ++rank) {
    const RankSummary &summary = summaries[rank];
    std::string sent;
    for (const TransportTotals &totals : summary.sent.shown())
      sent += fmt::format("{}{} {} ({})", sent.empty() ? "" : ", ", totals.transport.view(),
                          totals.messages, size_in_words(totals.bytes));
    text += fmt::format("{:>4} {:>7.2f} s {:>3}%   {:>15}   {}\n", rank, seconds(summary.waited_ns),
                        std::min<std::int64_t>(100 * summary.waited_ns / summary.elapsed_ns, 100),
                        size_in_words(summary.peak_unexpected_bytes), sent.empty() ? "none" : sent);
  }
  return text;
}

// Credit also runs out on a fast link, so a sender counts as flooding only if many unexpected bytes
// have piled up at the receiver.
std::string floods(const std::vector<RankSummary> &summaries) {
  constexpr std::uint64_t pile_bytes = 64_KiB;
  std::string text;
  for (std::size_t rank = 0; rank < summaries.size(); ++rank) {
    const RankSummary &sender = summaries[rank];
    const RankSummary &receiver = summaries[sender.throttler];
    if (sender.times_throttled != 0 && receiver.peak_unexpected_bytes >= pile_bytes)
      text += fmt::format("Rank {} flooded rank {}, which held it back {} times.\n", rank,
                          sender.throttler, sender.times_throttled);
  }
  return text;
}

// The rank that waited least, if the others waited a good part of the run longer.
std::string straggler(const std::vector<RankSummary> &summaries) {
  constexpr std::int64_t noticeable_ns = 50'000'000;
  const auto [least, most] = std::minmax_element(
      summaries.begin(), summaries.end(), [](const RankSummary &one, const RankSummary &other) {
        return one.waited_ns < other.waited_ns;
      });
  if (most->waited_ns - least->waited_ns < std::max(least->elapsed_ns / 5, noticeable_ns))
    return "";
  return fmt::format("The likely straggler is rank {}: it waited {:.2f} s, and rank {} {:.2f} s.\n",
                     least - summaries.begin(), seconds(least->waited_ns), most - summaries.begin(),
                     seconds(most->waited_ns));
}

std::string advice(bool has_straggler, bool has_floods) {
  std::string text;
  if (has_straggler || has_floods)
    text = fmt::format("Try balancing the load first: give {} less to do.\n",
                       has_straggler ? "the straggler" : "the flooded ranks");
  if (has_floods)
    text += "Then, if senders have useful work to run ahead to, raise the flow_window parameter "
            "(weft_info flow).\n";
  return text.empty() ? "No rank stands out.\n" : text;
}

std::string summary_of(const std::vector<RankSummary> &summaries) {
  const std::string flooding = floods(summaries);
  const std::string straggling = straggler(summaries);
  return fmt::format("weft: summary of {:.2f} s\n{}{}{}{}", seconds(summaries[0].elapsed_ns),
                     table(summaries), flooding, straggling,
                     advice(!straggling.empty(), !flooding.empty()));
}

} // namespace

void begin_summary() {
  began_ns = weft_now();
  waited_before_ns = waited_ns();
  if (*summarises) time_tests();
}

void end_summary() {
  if (*summarises) own_summary = summarise_this_rank();
}

void offer_summary() {
  if (*summarises && weft_self() != 0)
    job::exchange::put("summary",
                       {reinterpret_cast<const char *>(&own_summary), sizeof(RankSummary)});
}

void print_summary() {
  if (!*summarises) return;
  if (weft_self() == 0) std::fputs(summary_of(collect()).c_str(), stderr);
  // A launcher need not keep the values of a rank that has left.
  if (weft_peer_count() > 1) job::exchange::fence();
}

} // namespace weft::status
