#include "verdict.hpp"

#include <weft/tool.h>

#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace weft::profile {
namespace {

// As shares of all ranks' time.
constexpr double noticeable = 0.10, large = 0.25;
// Any run has hiccups of some milliseconds, so a shorter one is not judged.
constexpr double shortest_run = 0.05;

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string duration(double time) {
  if (time >= 100) return fmt::format("{:.0f} s", time);
  if (time >= 0.9995) return fmt::format("{:.3g} s", time);
  return time >= 0.9995e-3 ? fmt::format("{:.3g} ms", time * 1e3)
                           : fmt::format("{:.3g} us", time * 1e6);
}

std::string amount(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} {}", bytes, bytes == 1 ? "byte" : "bytes");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", bytes, bytes < 10 ? 1 : 0, units[unit]);
}

// "the MPI_Allreduce at solver.c:88"
std::string name_of(const SiteProfile &site) {
  return site.where.empty() ? site.call : fmt::format("the {} {}", site.call, site.where);
}

class Judge {
public:
  explicit Judge(const Profile &profile) : profile_(profile), times_(profile.times) {
    for (const RankProfile &rank : profile.ranks)
      if (rank.times.total() > 0) ranks_.push_back(&rank);
  }

  bool can_judge() const {
    return !ranks_.empty() && !profile_.sites.empty() &&
           times_.total() / ranks_.size() >= shortest_run;
  }

  std::vector<Finding> findings() {
    if (const std::optional<Finding> blocked = deadlock()) return {*blocked};
    const std::optional<Finding> crowding = crowded_host(), messages = tiny(Family::point_to_point),
                                 collectives = tiny(Family::collective);
    is_crowded_ = crowding.has_value();
    std::optional<Finding> waiting = one_rank_is_late();
    // Ranks that take turns on a core, or trade tiny messages, wait for each other in any case.
    if (!waiting && !is_crowded_ && !messages && !collectives) waiting = spread_waiting();

    std::vector<Finding> all;
    for (const auto &finding : {crowding, waiting, messages, collectives, lost_single_copy()})
      if (finding) all.push_back(*finding);
    std::ranges::stable_sort(all, std::greater(), &Finding::share);
    return all;
  }

private:
  template <class Measure> const SiteProfile &site_with_most(Measure measure) const {
    return *std::ranges::max_element(profile_.sites, {}, measure);
  }
  template <class Measure> double sum_of_sites(Measure measure) const {
    double sum = 0;
    for (const SiteProfile &site : profile_.sites) sum += std::invoke(measure, site);
    return sum;
  }
  template <class Measure> const RankProfile &rank_with_most(Measure measure) const {
    return **std::ranges::max_element(
        ranks_, {}, [&](const RankProfile *rank) { return std::invoke(measure, *rank); });
  }
  // Of all ranks but one, of which there must be some.
  template <class Measure> double median_without(const RankProfile &one, Measure measure) const {
    std::vector<double> values;
    for (const RankProfile *rank : ranks_)
      if (rank != &one) values.push_back(measure(*rank));
    std::ranges::sort(values);
    return values[(values.size() - 1) / 2];
  }
  weft_peer number_of(const RankProfile &rank) const {
    return static_cast<weft_peer>(&rank - profile_.ranks.data());
  }
  static double computing_of(const RankProfile &rank) { return rank.times.computing; }

  std::optional<Finding> deadlock() const {
    const double share = times_.share(sum_of_sites(&SiteProfile::waiting_in_deadlock));
    if (share < large) return {};
    const SiteProfile &site = site_with_most(&SiteProfile::waiting_in_deadlock);
    return Finding{"deadlock",
                   share,
                   anyone,
                   &site,
                   fmt::format("Ranks were waiting for each other, in {}.", name_of(site)),
                   "Run the job with mpiexec --check, which explains a deadlock."};
  }

  // Waiting for a core does no harm to a rank that is idle anyway, so the busiest one is asked.
  std::optional<Finding> crowded_host() const {
    std::optional<Finding> worst;
    for (const HostProfile &host : profile_.hosts) {
      const RankProfile &busiest =
          profile_.ranks[*std::ranges::max_element(host.ranks, {}, [this](weft_peer rank) {
            return profile_.ranks[rank].times.total() - profile_.ranks[rank].times.waiting;
          })];
      const double share = std::min(busiest.core_wait / profile_.elapsed, 1.0);
      if (!host.is_crowded || share < (worst ? worst->share : large)) continue;
      const int cpus = CPU_COUNT(&host.cpus);
      worst = {"crowded_host",
               share,
               number_of(busiest),
               nullptr,
               fmt::format("Host {} is crowded: its {} ranks share {}, and the busiest spent {} of "
                           "the time waiting for one.",
                           host.name, host.ranks.size(),
                           cpus < std::ssize(host.ranks)
                               ? fmt::format("{} core{}", cpus, cpus == 1 ? "" : "s")
                               : "fewer cores",
                           percent(share)),
               "Run no more ranks on a host than it has cores for them; mpiexec --report-bindings "
               "shows where they run."};
    }
    return worst;
  }

  std::optional<Finding> tiny(Family family) const {
    constexpr double fewest = 10'000, largest_bytes = 1024, longest_each = 50e-6;
    const bool is_collective = family == Family::collective;
    const auto count_of = [&](const SiteProfile &site) {
      const auto count = static_cast<double>(is_collective ? site.calls : site.messages_sent);
      return site.family == family && site.bytes_sent <= count * largest_bytes ? count : 0;
    };
    const auto in_family = [&](auto measure) {
      return sum_of_sites([&](const SiteProfile &site) -> double {
        return site.family == family ? measure(site) : 0;
      });
    };
    const double count = sum_of_sites(count_of);
    const double bytes = in_family([](const auto &site) { return site.bytes_sent; });
    const double time = in_family([](const auto &site) { return site.times.mpi(); });
    const double transfer = in_family([](const auto &site) { return site.times.transfer; });
    if (count < fewest || bytes > count * largest_bytes ||
        times_.share(transfer) < 1.5 * noticeable)
      return {};
    if (transfer > count * longest_each) return {};

    // A little waiting belongs to each message, since its receiver must first finish the last.
    const double share = times_.share(std::min(time, 2 * transfer));
    const SiteProfile &site = site_with_most(count_of);
    return Finding{
        is_collective ? "tiny_collectives" : "tiny_messages",
        share,
        anyone,
        &site,
        fmt::format("The time goes to many tiny {}: {:.0f} of {} on average, most of them from {}.",
                    is_collective ? "collectives" : "messages", count, amount(bytes / count),
                    name_of(site)),
        is_collective ? "Combine several values in one call, or make the call less often."
                      : "Pack the data for one rank into fewer, larger messages."};
  }

  // A hub gets many messages, twice as many as any other rank, and from several.
  bool is_hub(const RankProfile &hub) const {
    constexpr std::uint64_t fewest_messages = 100;
    const std::uint64_t received = hub.totals->messages_received;
    const auto is_rival = [&](const RankProfile *rank) {
      return rank != &hub && 2 * rank->totals->messages_received > received;
    };
    return received >= fewest_messages && std::ranges::none_of(ranks_, is_rival) &&
           senders_to(hub) >= 2;
  }

  // Where a cell of the heat map has several ranks, this counts cells.
  std::ptrdiff_t senders_to(const RankProfile &rank) const {
    const int cell = number_of(rank) / profile_.ranks_per_cell;
    const std::uint64_t received = rank.totals->messages_received;
    return std::ranges::count_if(profile_.traffic, [&](const std::vector<Volume> &row) {
      return row[cell].messages * 4 * row.size() > received;
    });
  }

  // Of several ranks that are late together, a waiting rank names the same one every time.
  bool has_equal(const RankProfile &late) const {
    const RankProfile &idlest =
        rank_with_most([](const RankProfile &rank) { return -rank.times.computing; });
    const double margin = (late.times.computing - idlest.times.computing) / 5;
    return margin > 0 && std::ranges::any_of(ranks_, [&](const RankProfile *rank) {
             return rank != &late && rank->times.computing > late.times.computing - margin;
           });
  }

  std::optional<Finding> one_rank_is_late() const {
    if (ranks_.size() < 2) return {};
    const RankProfile &late = rank_with_most(&RankProfile::awaited);
    const weft_peer number = number_of(late);
    const auto waiting_of = [](const RankProfile &rank) { return rank.times.waiting; };
    const double at_sites = sum_of_sites([](const auto &site) { return site.times.waiting; });
    const double part = at_sites > 0 ? late.awaited / at_sites : 0;
    const double share = times_.share(times_.waiting) * part;
    if (share < noticeable || part < 0.5 ||
        late.times.waiting > rank_with_most(waiting_of).times.waiting / 2)
      return {};
    // On a crowded host, some rank is last just because it was the last to get a core.
    const auto work_of = [](const RankProfile &rank) {
      return rank.times.total() - rank.times.waiting - rank.core_wait;
    };
    if (is_crowded_ &&
        work_of(late) < median_without(late, work_of) + noticeable * profile_.elapsed)
      return {};

    const SiteProfile &site = site_with_most([number](const SiteProfile &each) {
      const auto found = each.awaited.find(number);
      return found != each.awaited.end() ? found->second : 0;
    });
    if (site.family != Family::point_to_point && has_equal(late)) return {};
    Finding finding{.share = share, .rank = number, .site = &site};
    finding.text = fmt::format("Most of the waiting ({}) is for rank {}, in {}.",
                               percent(std::min(part, 1.0)), number, name_of(site));
    explain_lateness(finding, late);
    return finding;
  }

  void explain_lateness(Finding &finding, const RankProfile &late) const {
    constexpr std::uint64_t pile_bytes = 64 << 10;
    const SiteProfile &site = *finding.site;
    const bool is_in_messages = site.family == Family::point_to_point;
    if (is_hub(late) && (is_in_messages || late.totals->unexpected_peak_bytes >= pile_bytes)) {
      finding.cause = "overloaded_receiver";
      finding.text += fmt::format(" That rank is overloaded: it receives {} messages, and the "
                                  "median of the others {:.0f}.",
                                  late.totals->messages_received,
                                  median_without(late, [](const RankProfile &rank) {
                                    return static_cast<double>(rank.totals->messages_received);
                                  }));
      finding.advice = fmt::format("Spread the receiving over several ranks, or have rank {} do "
                                   "less for each message.",
                                   finding.rank);
      return;
    }
    if (!is_in_messages) {
      finding.cause = "straggler";
      finding.advice =
          fmt::format("Give rank {} less to do, or find out why it runs slower.", finding.rank);
    } else if (site.waiting_in_send > site.times.waiting / 2) {
      finding.cause = "late_receiver";
      finding.text += " It receives late.";
      finding.advice = fmt::format("Have rank {} post its receives before it computes, with "
                                   "MPI_Irecv, or give it less to do.",
                                   finding.rank);
    } else {
      finding.cause = "late_sender";
      finding.text += " It sends late.";
      finding.advice = fmt::format("Have rank {} send earlier or give it less to do, or let the "
                                   "receivers compute meanwhile, with MPI_Irecv.",
                                   finding.rank);
    }
    if (const double usual = median_without(late, computing_of); late.times.computing > 1.1 * usual)
      finding.text += fmt::format(" It computes for {}, and the median of the others for {}.",
                                  duration(late.times.computing), duration(usual));
  }

  std::optional<Finding> spread_waiting() const {
    const double share = times_.share(times_.waiting);
    if (share < noticeable || ranks_.size() < 2) return {};
    const RankProfile &busiest = rank_with_most(computing_of);
    const double mean = times_.computing / ranks_.size();
    const SiteProfile &site = site_with_most([](const auto &each) { return each.times.waiting; });
    if (busiest.times.computing - mean >= noticeable * busiest.times.total())
      return Finding{
          "imbalance",
          share,
          number_of(busiest),
          &site,
          fmt::format("The load is uneven: rank {} computes for {}, and the average rank "
                      "for {}. The longest waiting is in {}.",
                      number_of(busiest), duration(busiest.times.computing), duration(mean),
                      name_of(site)),
          "Divide the work more evenly; the report shows each rank's part."};
    if (std::optional<Finding> finding = sends_wait_for_receives()) return finding;
    if (share < large) return {};
    return Finding{"taking_turns",
                   share,
                   anyone,
                   &site,
                   fmt::format("The ranks have equal loads, but take turns to be late. The longest "
                               "waiting is in {}.",
                               name_of(site)),
                   "Balance each step and not only the whole run, or synchronise less often."};
  }

  // With equal loads, a sender that need not wait has work to go on to.
  std::optional<Finding> sends_wait_for_receives() const {
    constexpr std::uint64_t largest_eager_limit = 256 << 10;
    const double share = times_.share(sum_of_sites(&SiteProfile::waiting_in_rendezvous));
    if (share < noticeable) return {};
    const SiteProfile &site = site_with_most(&SiteProfile::waiting_in_rendezvous);
    const RankProfile &sender =
        rank_with_most([](const RankProfile &rank) { return rank.totals->largest_rendezvous; });
    const std::uint64_t bytes = sender.totals->largest_rendezvous;
    Finding finding{"late_receiver",
                    share,
                    anyone,
                    &site,
                    fmt::format("Messages of up to {} are above the eager limit, so their senders "
                                "wait for the receives, most of all in {}.",
                                amount(static_cast<double>(bytes)), name_of(site)),
                    "Post the receives before computing, with MPI_Irecv."};
    const std::string name = fmt::format(
        "btl_{}_eager_limit",
        profile_.data[number_of(sender)].latest->texts[sender.totals->rendezvous_transport]);
    if (bytes <= largest_eager_limit && weft_param_named(name.c_str()) != nullptr) {
      finding.advice += " Or raise the limit.";
      finding.parameter = fmt::format("{}: {}", name, std::bit_ceil(bytes));
    }
    return finding;
  }

  std::optional<Finding> lost_single_copy() const {
    double time = 0;
    for (const RankProfile *rank : ranks_) time += seconds(rank->totals->copy_wait_ns);
    if (times_.share(time) < noticeable) return {};
    Finding finding{.cause = "lost_single_copy",
                    .share = times_.share(time),
                    .text = "Single copy is off within a host, so the receivers of large messages "
                            "wait for their senders to copy them.",
                    .advice = "Allow it; weft_info btl sm says what is in the way."};
    if (const weft_param *wanted = weft_param_named("btl_sm_single_copy");
        wanted != nullptr && wanted->number == 0) {
      finding.advice = "Switch it on again.";
      finding.parameter = "btl_sm_single_copy: true";
    }
    return finding;
  }

  const Profile &profile_;
  const Times &times_;
  std::vector<const RankProfile *> ranks_; // Those that have recorded any time.
  bool is_crowded_ = false;
};

} // namespace

Verdict::Verdict(const Profile &profile) {
  const Times &times = profile.times;
  summary = fmt::format("MPI took {} of the time of {} rank{} over {}: {} waiting and {} transfer.",
                        percent(times.share(times.mpi())), profile.ranks.size(),
                        profile.ranks.size() == 1 ? "" : "s", duration(profile.elapsed),
                        percent(times.share(times.waiting)), percent(times.share(times.transfer)));
  const auto silent = std::ranges::find(profile.ranks, nullptr, &RankProfile::totals);
  if (silent != profile.ranks.end()) {
    main_cause = fmt::format("There is no data from rank {}, so the job is not judged.",
                             silent - profile.ranks.begin());
    return;
  }
  Judge judge(profile);
  if (!judge.can_judge()) {
    main_cause = "Too little was recorded to judge the job.";
    return;
  }
  findings = judge.findings();
  const SiteProfile &longest = profile.sites.front();
  main_cause =
      !findings.empty()
          ? findings.front().text
          : fmt::format("No fault stands out. The costliest call is {}, with {} of the time.",
                        name_of(longest), percent(times.share(longest.times.mpi())));
}

} // namespace weft::profile
