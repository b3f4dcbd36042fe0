#include "profile.hpp"

#include "blame.hpp"

#include <weft/tool.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft::profile {
namespace {

constexpr std::size_t most_waits_per_site = 16, most_steps = 128;

// A module's path and an offset into it.
using Place = std::pair<std::string_view, std::uint64_t>;

std::map<Place, std::string_view> look_up_places(std::span<const RankData> data) {
  std::map<Place, std::string_view> words;
  std::vector<weft_place> places;
  for (const RankData &rank : data)
    for (const Site &site : rank.latest ? std::span(rank.latest->sites) : std::span<const Site>()) {
      const std::string &module = rank.latest->texts[site.module];
      if (!words.try_emplace({module, site.offset}).second) continue;
      weft_place &place = places.emplace_back(weft_place{.offset = site.offset});
      module.copy(place.module, sizeof place.module - 1);
    }
  weft_look_up_places(places.data(), places.size());
  for (const weft_place &place : places)
    words.at({place.module, place.offset}) = weft_place_in_words(&place);
  return words;
}

class Merger {
public:
  explicit Merger(Profile &profile)
      : profile_(profile), slots_(profile.data), outcomes_(assign_blame(profile.data, slots_)),
        words_(look_up_places(profile.data)) {}

  void run() {
    const int rank_count = static_cast<int>(profile_.data.size());
    profile_.ranks.resize(rank_count);
    profile_.ranks_per_cell = 1 << cell_bits(rank_count);
    const int cells = (rank_count - 1) / profile_.ranks_per_cell + 1;
    profile_.traffic.assign(cells, std::vector<Volume>(cells));
    for (weft_peer rank = 0; rank < rank_count; ++rank) {
      profile_.is_complete &= profile_.data[rank].has_finished();
      if (const Snapshot *snapshot = profile_.data[rank].latest.get()) add_rank(rank, *snapshot);
    }
    add_waits_at_end();
    for (const RankProfile &rank : profile_.ranks) {
      profile_.times.computing += rank.times.computing;
      profile_.times.waiting += rank.times.waiting;
      profile_.times.transfer += rank.times.transfer;
    }
    sort_sites();
    add_steps();
  }

private:
  void add_rank(weft_peer number, const Snapshot &snapshot) {
    const RankTotals &totals = snapshot.totals;
    RankProfile &rank = profile_.ranks[number];
    rank.totals = &totals;
    rank.core_wait = seconds(totals.core_wait_ns);
    end_ns_ = std::max(end_ns_, totals.end_ns);
    profile_.elapsed = seconds(end_ns_);

    Times at_sites;
    for (std::size_t id = 0; id < snapshot.sites.size(); ++id)
      add_site(number, snapshot, static_cast<SiteId>(id), at_sites);
    // The calls of several threads may overlap, so they give only the proportion.
    const double in_mpi = seconds(totals.mpi_ns),
                 waiting = in_mpi * at_sites.share(at_sites.waiting);
    rank.times = {seconds(totals.computing_ns), waiting, in_mpi - waiting};

    for (std::size_t cell = 0; cell < snapshot.traffic.size(); ++cell)
      profile_.traffic[number / profile_.ranks_per_cell][cell] += snapshot.traffic[cell];
    add_to_host(number, snapshot);
    add_library_facts(number, snapshot);
  }

  // The compiler may have copied a call, so a site is known by its line and not by its address.
  SiteProfile &site_for(weft_peer rank, std::string_view call, std::string_view where) {
    const auto [known, is_new] = numbers_.try_emplace({call, where}, profile_.sites.size());
    if (is_new) profile_.sites.push_back({.call = std::string(call), .where = std::string(where)});
    profile_.ranks[rank].site_numbers.push_back(known->second);
    SiteProfile &site = profile_.sites[known->second];
    site.ranks += std::exchange(site.last_rank, rank) != rank;
    return site;
  }

  void add_site(weft_peer number, const Snapshot &snapshot, SiteId id, Times &at_sites) {
    const Site &own = snapshot.sites[id];
    const SiteTotals &totals = own.totals;
    SiteProfile &site = site_for(number, snapshot.texts[own.call],
                                 words_.at({snapshot.texts[own.module], own.offset}));
    site.family = std::max(site.family, own.family);
    if (const std::string &name = snapshot.texts[own.communicator]; !name.empty())
      site.communicator = common_name(site.communicator, name);
    site.longest = std::max(site.longest, seconds(totals.longest_ns));
    const auto add_counts = [&totals](auto &sums) {
      sums.calls += totals.calls;
      sums.messages_sent += totals.messages_sent;
      sums.bytes_sent += totals.bytes_sent;
      sums.bytes_received += totals.bytes_received;
    };
    add_counts(site);
    add_counts(profile_.ranks[number]);

    // The idle time is measured, and the samples divide it. A site that is too brief to have any
    // is taken to have waited for the peer that it needed most.
    Outcomes outcomes = std::move(outcomes_[number][id]);
    if (outcomes.samples == 0) outcomes = {.samples = 1, .awaited = {{totals.usual_peer, 1}}};
    const double idle = seconds(totals.idle_ns), per_sample = idle / outcomes.samples;
    const double waiting_share = 1 - static_cast<double>(outcomes.in_transfer) / outcomes.samples;
    for (Times *times : {&site.times, &at_sites}) {
      times->waiting += idle * waiting_share;
      times->transfer += std::max(seconds(totals.time_ns) - idle * waiting_share, 0.0);
    }
    site.waiting_in_send += seconds(totals.idle_in_send_ns) * waiting_share;
    site.waiting_in_rendezvous += seconds(totals.idle_in_rendezvous_ns) * waiting_share;
    site.waiting_in_deadlock += per_sample * outcomes.in_deadlock;
    for (const auto &[awaited, samples] : outcomes.awaited)
      add_wait(site, {number, awaited, per_sample * samples});
  }

  void add_wait(SiteProfile &site, Wait wait) {
    if (wait.time <= 0) return;
    if (wait.awaited < 0 || wait.awaited >= std::ssize(profile_.ranks)) wait.awaited = anyone;
    site.awaited[wait.awaited] += wait.time;
    if (wait.awaited != anyone) profile_.ranks[wait.awaited].awaited += wait.time;
    std::vector<Wait> &waits = site.longest_waits;
    const auto same = std::ranges::find_if(waits, [&wait](const Wait &known) {
      return known.rank == wait.rank && known.awaited == wait.awaited;
    });
    if (same != waits.end()) {
      wait.time += same->time;
      waits.erase(same);
    }
    waits.insert(std::ranges::upper_bound(waits, wait.time, std::greater(), &Wait::time), wait);
    if (waits.size() > most_waits_per_site) waits.pop_back();
  }

  void add_to_host(weft_peer rank, const Snapshot &snapshot) {
    const RankTotals &totals = snapshot.totals;
    const auto [known, is_new] = host_numbers_.try_emplace(totals.host, profile_.hosts.size());
    if (is_new)
      profile_.hosts.push_back({.name = snapshot.texts[totals.host_name],
                                .drift_ns = totals.drift_ns,
                                .drift_measured_ns = std::max<std::int64_t>(totals.end_ns, 1)});
    HostProfile &host = profile_.hosts[profile_.ranks[rank].host = known->second];
    host.ranks.push_back(rank);
    CPU_OR(&host.cpus, &host.cpus, &totals.cpus);
    host.is_crowded |= totals.is_crowded;
  }

  void add_library_facts(weft_peer rank, const Snapshot &snapshot) {
    const std::vector<std::string> &texts = snapshot.texts;
    for (const TransportUse &use : snapshot.transports) {
      TransportProfile &transport = profile_.transports[texts[use.name]];
      transport.connections += use.peers;
      profile_.ranks[rank].connections += use.peers;
      for (std::size_t bin = 0; bin < use.sizes.size(); ++bin)
        transport.sizes[bin] += use.sizes[bin];
    }
    for (const auto &[collective, component, name, calls] : snapshot.algorithms)
      profile_.algorithms[{texts[collective], texts[component], texts[name]}] += calls;
    for (const auto &[name, help, is_peak, value] : snapshot.counters) {
      CounterProfile &counter = profile_.counters[texts[name]];
      counter.total += value;
      if (value > counter.largest) counter = {texts[help], is_peak, counter.total, value, rank};
    }
  }

  bool waits_at_end(const RankProfile &rank) const {
    return rank.totals != nullptr && rank.totals->is_final && !rank.totals->is_paused;
  }

  // A rank that has finished waits in MPI_Finalize for the last one.
  void add_waits_at_end() {
    std::vector<RankProfile> &ranks = profile_.ranks;
    const auto last = std::ranges::max_element(ranks, {}, [](const RankProfile &rank) {
      return rank.totals != nullptr ? rank.totals->end_ns : INT64_MIN;
    });
    for (weft_peer number = 0; number < std::ssize(ranks); ++number) {
      RankProfile &rank = ranks[number];
      if (!waits_at_end(rank)) continue;
      const double time = seconds(end_ns_ - rank.totals->end_ns);
      SiteProfile &site = site_for(number, "MPI_Finalize", "");
      ++site.calls;
      ++rank.calls;
      site.longest = std::max(site.longest, time);
      site.times.waiting += time;
      rank.times.waiting += time;
      add_wait(site, {number, static_cast<weft_peer>(last - ranks.begin()), time});
    }
  }

  // Sites that were only passed during a pause are left out.
  void sort_sites() {
    std::vector<SiteProfile> unsorted = std::exchange(profile_.sites, {});
    std::vector<std::size_t> order(unsorted.size()), new_numbers(unsorted.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t site) { return unsorted[site].times.mpi(); });
    for (const std::size_t site : order) {
      new_numbers[site] = profile_.sites.size();
      if (unsorted[site].calls != 0) profile_.sites.push_back(std::move(unsorted[site]));
    }
    for (RankProfile &rank : profile_.ranks)
      for (std::size_t &site : rank.site_numbers) site = new_numbers[site];
  }

  void add_steps() {
    int level = slots_.level;
    while (end_ns_ > slot_width_ns(level) * static_cast<std::int64_t>(most_steps)) ++level;
    const std::int64_t width_ns = slot_width_ns(level);
    profile_.step_length = seconds(width_ns);
    profile_.steps.resize(std::max<std::int64_t>(end_ns_ + width_ns - 1, 0) / width_ns);
    for (std::size_t rank = 0; rank < profile_.ranks.size(); ++rank) {
      std::vector<Slot> &slots = slots_.of_rank[rank];
      for (int own = slots_.level; own < level; ++own) merge_neighbours(slots, own);
      slots.resize(profile_.steps.size());
      const RankProfile &own = profile_.ranks[rank];
      const std::int64_t finished_ns = waits_at_end(own) ? own.totals->end_ns : end_ns_;
      for (std::int64_t index = 0; index < std::ssize(slots); ++index) {
        const std::int64_t from_ns = std::max(index * width_ns, finished_ns);
        const std::int64_t to_ns = std::min((index + 1) * width_ns, end_ns_);
        const auto at_end_ns = static_cast<double>(std::max<std::int64_t>(to_ns - from_ns, 0));
        const double recorded_ns = slots[index].recorded_ns + at_end_ns;
        if (recorded_ns <= 0) continue;
        const double share = std::clamp((slots[index].mpi_ns + at_end_ns) / recorded_ns, 0.0, 1.0);
        Step &step = profile_.steps[index];
        step.mean += (share - step.mean) / ++step.ranks;
        step.least = std::min(step.least, share);
        step.most = std::max(step.most, share);
      }
    }
  }

  Profile &profile_;
  AlignedSlots slots_;
  std::vector<std::map<SiteId, Outcomes>> outcomes_;
  std::map<Place, std::string_view> words_;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> numbers_; // Of sites.
  std::map<int, int> host_numbers_;
  std::int64_t end_ns_ = 0;
};

} // namespace

Profile::Profile(std::span<const RankData> data) : data(data) {
  Merger(*this).run();
  // Ranks can also be crowded by their bindings, on a host that has cores to spare.
  for (HostProfile &host : hosts) {
    const int cpus = CPU_COUNT(&host.cpus);
    host.is_crowded |= cpus != 0 && cpus < std::ssize(host.ranks);
  }
}

} // namespace weft::profile
