#include "verdict.hpp"

#include "words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>

namespace weft::profile {
namespace {

// As shares of all ranks' time.
constexpr double noticeable = 0.10, large = 0.25;
// Any run has hiccups of some milliseconds, so a shorter one is not judged.
constexpr double shortest_run = 0.05;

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

  std::vector<Finding> findings() const {
    if (const std::optional<Finding> blocked = deadlock()) return {*blocked};
    std::vector<Finding> all;
    const auto add = [&all](const std::optional<Finding> &finding) {
      if (finding) all.push_back(*finding);
      return finding.has_value();
    };
    for (const Family family : {Family::point_to_point, Family::collective, Family::window_access})
      add(tiny(family));
    // Ranks that trade tiny messages, or take turns on a core, wait for each other in any case.
    const bool is_waiting_natural = !all.empty() || is_short_of_cores() || has_threads();
    if (!add(one_rank_is_late()) && !is_waiting_natural) add(spread_waiting());
    add(crowded_host());
    add(lost_single_copy());
    std::ranges::stable_sort(all, std::greater(), &Finding::share);
    return all;
  }

  std::string text_without_findings() const {
    const SiteProfile &longest = profile_.sites.front();
    std::string text =
        fmt::format("{} The costliest call is {}, with {} of the time.",
                    times_.share(times_.waiting) < large ? "No fault stands out."
                                                         : "Ranks wait much, for no clear cause.",
                    name_of(longest), percent(times_.share(longest.times.mpi())));
    if (has_threads()) text += " A rank counts as in MPI while any of its threads is.";
    if (!is_short_of_cores()) return text;
    const RankProfile &starved = busiest_on(*most_starved(false));
    return text +
           fmt::format(" Rank {} waited for a core for {} of the time, which blurs the figures.",
                       number_of(starved), percent(share_without_core(starved)));
  }

private:
  // ---- Figures that the rules share ----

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
  const RankProfile &idlest() const {
    return rank_with_most([](const RankProfile &rank) { return -rank.times.computing; });
  }
  // Whether threads call MPI at once. One may then sit in MPI while the others compute.
  bool has_threads() const {
    return std::ranges::any_of(
        ranks_, [](const RankProfile *rank) { return rank->totals->has_overlapping_calls; });
  }
  const char *the_others() const {
    return ranks_.size() == 2 ? "the other rank" : "the median of the others";
  }

  double share_without_core(const RankProfile &rank) const {
    return std::min(rank.core_wait / profile_.elapsed, 1.0);
  }
  // The rank that stands for its host, since waiting for a core does an idle rank no harm.
  const RankProfile &busiest_on(const HostProfile &host) const {
    return profile_.ranks[*std::ranges::max_element(host.ranks, {}, [this](weft_peer rank) {
      return profile_.ranks[rank].times.total() - profile_.ranks[rank].times.waiting;
    })];
  }
  // The host whose busiest rank has waited longest for a core, among all or among the crowded ones.
  // Null if there is none.
  const HostProfile *most_starved(bool must_be_crowded) const {
    const HostProfile *worst = nullptr;
    for (const HostProfile &host : profile_.hosts)
      if ((host.is_crowded || !must_be_crowded) &&
          (worst == nullptr || busiest_on(host).core_wait > busiest_on(*worst).core_wait))
        worst = &host;
    return worst;
  }
  // Looks at all hosts, not only crowded ones, since processes outside the job take cores too.
  bool is_short_of_cores() const {
    return share_without_core(busiest_on(*most_starved(false))) >= 1.5 * noticeable;
  }

  // ---- The rules; each returns nothing if it does not apply ----

  std::optional<Finding> deadlock() const {
    const double share = times_.share(sum_of_sites(&SiteProfile::waiting_in_deadlock));
    if (share < large) return {};
    const SiteProfile &site = site_with_most(&SiteProfile::waiting_in_deadlock);
    return Finding{
        .cause = "deadlock",
        .share = share,
        .site = &site,
        .text = fmt::format("Ranks were waiting for each other, in {}.", name_of(site)),
        .evidence = "None of their calls had returned when this was recorded.",
        .advice = "Mend the order of their calls; mpiexec --timeout shows what each waits for."};
  }

  std::optional<Finding> crowded_host() const {
    const HostProfile *host = most_starved(true);
    if (host == nullptr || share_without_core(busiest_on(*host)) < large) return {};
    const RankProfile &busiest = busiest_on(*host);
    const int cpus = CPU_COUNT(&host->cpus);
    const std::string cores = cpus < std::ssize(host->ranks)
                                  ? fmt::format("{} core{}", cpus, cpus == 1 ? "" : "s")
                                  : "fewer cores";
    return Finding{.cause = "crowded_host",
                   .share = share_without_core(busiest),
                   .rank = number_of(busiest),
                   .text = fmt::format("Host {} is crowded: its {} ranks share {}.", host->name,
                                       host->ranks.size(), cores),
                   .evidence = fmt::format("The busiest spent {} of the time waiting for a core.",
                                           percent(share_without_core(busiest))),
                   .advice = "Run no more ranks on a host than it has cores for them; mpiexec "
                             "--report-bindings shows where they run."};
  }

  // Many short calls of one family, whose time goes to their overhead and not to their bytes.
  std::optional<Finding> tiny(Family family) const {
    constexpr double fewest = 10'000, largest_bytes = 1024, longest_each = 50e-6;
    const auto bytes_of = [](const SiteProfile &site) {
      return std::max(site.bytes_sent,
                      site.family == Family::window_access ? site.bytes_received : 0);
    };
    const auto count_of = [&](const SiteProfile &site) {
      const auto count =
          static_cast<double>(family == Family::point_to_point ? site.messages_sent : site.calls);
      if (family == Family::window_access && bytes_of(site) == 0) return 0.0;
      return site.family == family && bytes_of(site) <= count * largest_bytes ? count : 0;
    };
    const auto in_family = [&](auto measure) {
      return sum_of_sites([&](const SiteProfile &site) -> double {
        return site.family == family ? measure(site) : 0;
      });
    };
    const double count = sum_of_sites(count_of);
    const double bytes = in_family(bytes_of);
    const double time = in_family([](const auto &site) { return site.times.mpi(); });
    const double transfer = in_family([](const auto &site) { return site.times.transfer; });
    if (count < fewest || bytes > count * largest_bytes ||
        times_.share(transfer) < 1.5 * noticeable)
      return {};
    if (transfer > count * longest_each) return {};

    // A little waiting belongs to each message, since its receiver must first finish the last.
    const double share = times_.share(std::min(time, 2 * transfer));
    const SiteProfile &site = site_with_most(count_of);
    Finding finding{.cause = "tiny_messages",
                    .share = share,
                    .site = &site,
                    .evidence = fmt::format("There are {:.0f}, of {} on average.", count,
                                            amount(bytes / count)),
                    .advice = "Pack the data for one rank into fewer, larger ones."};
    if (family == Family::collective) {
      finding.cause = "tiny_collectives";
      finding.advice = "Combine several values in one call, or make the call less often.";
    }
    const char *what = family == Family::collective      ? "collectives"
                       : family == Family::window_access ? "accesses to windows"
                                                         : "messages";
    finding.text =
        fmt::format("The time goes to many tiny {}, most of them from {}.", what, name_of(site));
    return finding;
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

  // Whether another rank computes nearly as long. If both are awaited, the samples name the same
  // one each time, which is then no more to blame than the other.
  bool has_equal(const RankProfile &late) const {
    const double margin = (late.times.computing - idlest().times.computing) / 5;
    return margin > 0 && std::ranges::any_of(ranks_, [&](const RankProfile *rank) {
             return rank != &late && rank->times.computing > late.times.computing - margin;
           });
  }

  // At least half of all waiting is for one rank, which itself waits little.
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
    // Where cores are short, some rank is last just because it was the last to get one.
    const auto work_of = [this](const RankProfile &rank) {
      return (rank.times.total() - rank.times.waiting) * (1 - share_without_core(rank));
    };
    if (share_without_core(late) >= noticeable &&
        work_of(late) < 1.3 * median_without(late, work_of))
      return {};

    const SiteProfile &site = site_with_most([number](const SiteProfile &each) {
      const auto found = each.awaited.find(number);
      return found != each.awaited.end() ? found->second : 0;
    });
    const bool awaits_several = site.family != Family::point_to_point ||
                                senders_to(profile_.ranks[site.longest_waits.front().rank]) >= 2;
    if (awaits_several && has_equal(late)) return {};
    Finding finding{.share = share, .rank = number, .site = &site};
    finding.text = fmt::format("Most of the waiting ({}) is for rank {}, in {}.",
                               percent(std::min(part, 1.0)), number, name_of(site));
    explain_lateness(finding, late);
    return finding;
  }

  void explain_lateness(Finding &finding, const RankProfile &late) const {
    constexpr std::uint64_t long_queue_bytes = 64 << 10;
    const SiteProfile &site = *finding.site;
    const bool is_in_messages = site.family == Family::point_to_point;
    if (is_hub(late) &&
        (is_in_messages || late.totals->unexpected_peak_bytes >= long_queue_bytes)) {
      finding.cause = "overloaded_receiver";
      const double usual = median_without(late, [](const RankProfile &rank) {
        return static_cast<double>(rank.totals->messages_received);
      });
      finding.evidence = fmt::format("It is overloaded: it receives {} messages, and {} {:.0f}.",
                                     late.totals->messages_received, the_others(), usual);
      finding.advice = fmt::format("Spread the receiving over several ranks, or have rank {} do "
                                   "less for each message.",
                                   finding.rank);
      return;
    }
    if (!is_in_messages) {
      finding.cause = "straggler";
      finding.evidence = "It is a straggler.";
      finding.advice =
          fmt::format("Give rank {} less to do, or find out why it runs slower.", finding.rank);
    } else if (site.waiting_in_send > site.times.waiting / 2) {
      finding.cause = "late_receiver";
      finding.evidence = "It receives late.";
      finding.advice = fmt::format("Have rank {} post its receives before it computes, with "
                                   "MPI_Irecv, or give it less to do.",
                                   finding.rank);
    } else {
      finding.cause = "late_sender";
      finding.evidence = "It sends late.";
      const bool blocks = site.call == "MPI_Recv" || site.call == "MPI_Sendrecv";
      finding.advice =
          fmt::format("Give rank {} less to do, or have it send earlier.{}", finding.rank,
                      blocks ? " With MPI_Irecv, its receivers could compute meanwhile." : "");
    }
    if (const double usual = median_without(late, computing_of); late.times.computing > 1.1 * usual)
      finding.evidence +=
          fmt::format(" It computes for {}, and {} for {}.", duration(late.times.computing),
                      the_others(), duration(usual));
  }

  // Ranks wait much, but for no one rank.
  std::optional<Finding> spread_waiting() const {
    const double share = times_.share(times_.waiting);
    if (share < noticeable || ranks_.size() < 2) return {};
    const RankProfile &busiest = rank_with_most(computing_of);
    const double mean = times_.computing / ranks_.size();
    const SiteProfile &site = site_with_most([](const auto &each) { return each.times.waiting; });
    if (busiest.times.computing - mean >= noticeable * busiest.times.total())
      return imbalance(busiest, site);
    if (std::optional<Finding> finding = sends_wait_for_receives()) return finding;
    if (share < large) return {};
    return Finding{
        .cause = "taking_turns",
        .share = share,
        .site = &site,
        .text = fmt::format("The ranks take turns to be late, most of all for {}.", name_of(site)),
        .evidence = "Over the whole run, their loads are even.",
        .advice = "Balance each step and not only the whole run, or synchronise less often."};
  }

  Finding imbalance(const RankProfile &busiest, const SiteProfile &site) const {
    const double usual = median_without(busiest, computing_of);
    const bool few_are_idle = busiest.times.computing - usual < noticeable * busiest.times.total();
    const RankProfile &odd = few_are_idle ? idlest() : busiest;
    return {.cause = "imbalance",
            .share = times_.share(times_.waiting),
            .rank = number_of(odd),
            .site = &site,
            .text = fmt::format("The load is uneven, and ranks wait in {}.", name_of(site)),
            .evidence = fmt::format("Rank {} computes for {}, and {} for {}.", number_of(odd),
                                    duration(odd.times.computing), the_others(),
                                    duration(median_without(odd, computing_of))),
            .advice = few_are_idle
                          ? "Give the idle ranks a part of the work, unless they are only meant to "
                            "coordinate."
                          : "Divide the work more evenly; the report shows each rank's part."};
  }

  // Only for even loads. Then a sender that did not have to wait could go on with its own work.
  std::optional<Finding> sends_wait_for_receives() const {
    constexpr std::uint64_t largest_eager_limit = 256 << 10;
    const double share = times_.share(sum_of_sites(&SiteProfile::waiting_in_rendezvous));
    if (share < noticeable) return {};
    const SiteProfile &site = site_with_most(&SiteProfile::waiting_in_rendezvous);
    const RankProfile &sender =
        rank_with_most([](const RankProfile &rank) { return rank.totals->largest_rendezvous; });
    const std::uint64_t bytes = sender.totals->largest_rendezvous;
    Finding finding{
        .cause = "late_receiver",
        .share = share,
        .site = &site,
        .text = fmt::format("Senders wait for their receivers, most of all in {}.", name_of(site)),
        .evidence = fmt::format("Their messages, of up to {}, are above the eager limit.",
                                amount(static_cast<double>(bytes))),
        .advice = "Post the receives before computing, with MPI_Irecv."};
    const std::string &name =
        profile_.data[number_of(sender)].latest->texts[sender.totals->eager_limit_parameter];
    if (bytes <= largest_eager_limit && !name.empty()) {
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
                    .text = "Single copy is lost within a host.",
                    .evidence = "Receivers of large messages wait for their senders to copy them.",
                    .advice = "Allow it; weft_info btl sm says what is in the way."};
    if (ranks_.front()->totals->has_single_copy_off) {
      finding.advice = "Switch it on again.";
      finding.parameter = "btl_sm_single_copy: true";
    }
    return finding;
  }

  const Profile &profile_;
  const Times &times_;
  std::vector<const RankProfile *> ranks_; // Those that have recorded any time.
};

} // namespace

Verdict::Verdict(const Profile &profile) {
  const Times &times = profile.times;
  const double recorded = times.total() / profile.ranks.size();
  summary =
      fmt::format("MPI took {} of the time of {} rank{} over {}{}: {} waiting and {} transfer.",
                  percent(times.share(times.mpi())), profile.ranks.size(),
                  profile.ranks.size() == 1 ? "" : "s", duration(profile.elapsed),
                  recorded < 0.9 * profile.elapsed - 0.01
                      ? fmt::format(", of which {} are recorded", duration(recorded))
                      : "",
                  percent(times.share(times.waiting)), percent(times.share(times.transfer)));
  // A rank that was killed or has not answered would be blamed for all waiting since.
  for (const RankProfile &rank : profile.ranks) {
    const double end = rank.totals != nullptr ? seconds(rank.totals->end_ns) : 0;
    if (rank.totals != nullptr && (rank.totals->is_final || end >= 0.8 * profile.elapsed - 0.1))
      continue;
    main_cause =
        fmt::format("There is no data from rank {}{}, so the job is not judged.",
                    &rank - profile.ranks.data(), end != 0 ? " after " + duration(end) : "");
    return;
  }
  const Judge judge(profile);
  if (!judge.can_judge()) {
    main_cause = "Too little was recorded to judge the job.";
    return;
  }
  findings = judge.findings();
  main_cause = findings.empty() ? judge.text_without_findings() : findings.front().text;
}

} // namespace weft::profile
