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

struct Carried {
  Text transport;
  std::uint64_t messages, bytes;
};

struct Account {
  std::int64_t elapsed_ns, waited_ns;
  Excerpt<Carried, 4> sent;
  // The throttler is the peer that held it back most often.
  weft_peer throttler;
  std::uint64_t peak_unexpected_bytes, times_throttled;
};

std::int64_t began_ns = 0;
std::int64_t waited_before_ns = 0;
Account own_account;

double seconds(std::int64_t duration_ns) { return static_cast<double>(duration_ns) / 1e9; }

std::int64_t waited_ns() { return progress::history().stalled_ns + time_tested_ns(); }

Account settle() {
  Account account{.elapsed_ns = weft_now() - began_ns, .waited_ns = waited_ns() - waited_before_ns};
  std::map<std::string_view, Carried> carried;
  const auto add = [&](const weft_traffic &traffic) {
    if (traffic.messages_sent != 0) {
      const char *transport = weft_route_to(traffic.peer)->name;
      Carried &total = carried.try_emplace(transport, Carried{transport}).first->second;
      total.messages += traffic.messages_sent;
      total.bytes += traffic.bytes_sent;
    }
    account.peak_unexpected_bytes =
        std::max(account.peak_unexpected_bytes, traffic.peak_unexpected_bytes);
    if (traffic.times_throttled > account.times_throttled && !weft_peer_is_guest(traffic.peer)) {
      account.throttler = traffic.peer;
      account.times_throttled = traffic.times_throttled;
    }
  };
  Survey{.traffic = add}.run();
  for (const auto &entry : carried) account.sent.add(entry.second);
  return account;
}

// A rank that finishes early waits for the last one.
std::vector<Account> collect() {
  std::vector<Account> accounts{own_account};
  for (weft_peer rank = 1; rank < weft_peer_count(); ++rank)
    job::exchange::get(rank, "summary")
        .copy(reinterpret_cast<char *>(&accounts.emplace_back()), sizeof(Account));
  std::int64_t longest_ns = 0;
  for (const Account &account : accounts) longest_ns = std::max(longest_ns, account.elapsed_ns);
  for (Account &account : accounts) {
    account.waited_ns += longest_ns - account.elapsed_ns;
    account.elapsed_ns = longest_ns;
  }
  return accounts;
}

std::string table(const std::vector<Account> &accounts) {
  std::string text = "rank   waiting        peak unexpected   messages sent\n";
  for (std::size_t rank = 0; rank < accounts.size(); ++rank) {
    const Account &account = accounts[rank];
    std::string sent;
    for (const Carried &carried : account.sent.shown())
      sent += fmt::format("{}{} {} ({})", sent.empty() ? "" : ", ", carried.transport.view(),
                          carried.messages, size_in_words(carried.bytes));
    text += fmt::format("{:>4} {:>7.2f} s {:>3}%   {:>15}   {}\n", rank, seconds(account.waited_ns),
                        std::min<std::int64_t>(100 * account.waited_ns / account.elapsed_ns, 100),
                        size_in_words(account.peak_unexpected_bytes), sent.empty() ? "none" : sent);
  }
  return text;
}

// Credit also runs out on a fast link, so it takes a pile at the receiver to make a flood.
std::string floods(const std::vector<Account> &accounts) {
  constexpr std::uint64_t pile_bytes = 64_KiB;
  std::string text;
  for (std::size_t rank = 0; rank < accounts.size(); ++rank) {
    const Account &sender = accounts[rank];
    const Account &receiver = accounts[sender.throttler];
    if (sender.times_throttled != 0 && receiver.peak_unexpected_bytes >= pile_bytes)
      text += fmt::format("Rank {} flooded rank {}, which held it back {} times.\n", rank,
                          sender.throttler, sender.times_throttled);
  }
  return text;
}

// The rank that waited least, if the others waited a good part of the run longer.
std::string straggler(const std::vector<Account> &accounts) {
  constexpr std::int64_t noticeable_ns = 50'000'000;
  const auto [least, most] = std::minmax_element(
      accounts.begin(), accounts.end(),
      [](const Account &one, const Account &other) { return one.waited_ns < other.waited_ns; });
  if (most->waited_ns - least->waited_ns < std::max(least->elapsed_ns / 5, noticeable_ns))
    return "";
  return fmt::format("The likely straggler is rank {}: it waited {:.2f} s, and rank {} {:.2f} s.\n",
                     least - accounts.begin(), seconds(least->waited_ns), most - accounts.begin(),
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

std::string summary_of(const std::vector<Account> &accounts) {
  const std::string flooding = floods(accounts);
  const std::string straggling = straggler(accounts);
  return fmt::format("weft: summary of {:.2f} s\n{}{}{}{}", seconds(accounts[0].elapsed_ns),
                     table(accounts), flooding, straggling,
                     advice(!straggling.empty(), !flooding.empty()));
}

} // namespace

void begin_summary() {
  began_ns = weft_now();
  waited_before_ns = waited_ns();
  if (*summarises) time_tests();
}

void end_summary() {
  if (*summarises) own_account = settle();
}

void offer_summary() {
  if (*summarises && weft_self() != 0)
    job::exchange::put("summary", {reinterpret_cast<const char *>(&own_account), sizeof(Account)});
}

void print_summary() {
  if (!*summarises) return;
  if (weft_self() == 0) std::fputs(summary_of(collect()).c_str(), stderr);
  // A launcher need not keep the values of a rank that has left.
  if (weft_peer_count() > 1) job::exchange::fence();
}

} // namespace weft::status
