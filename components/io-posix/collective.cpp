// Decides whether a collective transfer is aggregated. Each member reaches the same decision, since
// it rests only on what they have told each other, and on rank 0's settings.
#include "agreement.hpp"
#include "two_phase.hpp"

#include <weft/params.hpp>

namespace weft::posix {
namespace {

const Param<Bytes> long_run{
    "long_run", 32_KiB,
    "Within a host, collective calls whose runs are this long on average are not aggregated."};

Counter aggregated_calls{"aggregated_calls", "Collective file accesses made in two phases."};
Counter direct_calls{"direct_calls",
                     "Collective file accesses in which each rank went its own way."};

struct Summary {
  FileRange range;
  std::int64_t size, runs;
  std::int64_t chunk_size, long_run;
  std::int32_t aggregators;
  Choice choice;
  bool ascending;
};

Summary summary_of(const weft_io_transfer &transfer, const MemberData &data) {
  const File &file = file_of(transfer);
  const Hints &hints = file.hints();
  Summary own{.size = data.size(),
              .chunk_size = hints.chunk_size,
              // Across hosts it pays to aggregate longer runs, since writers of one stripe
              // would contend for its lock.
              .long_run =
                  file.spans_hosts() ? hints.chunk_size : static_cast<std::int64_t>(*long_run),
              .aggregators = static_cast<std::int32_t>(hints.aggregators),
              .choice = transfer.writes ? hints.aggregate_writes : hints.aggregate_reads,
              .ascending = data.size() == 0 || data.ascending()};
  if (own.size > 0 && own.ascending) {
    own.range = {data.low(), data.high()};
    own.runs = data.estimated_runs();
  }
  return own;
}

bool is_worth_aggregating(std::span<const Summary> all, bool spans_hosts) {
  std::vector<FileRange> ranges;
  double size = 0, runs = 0;
  for (const Summary &each : all) {
    if (!each.ascending) return false;
    if (each.size > 0) ranges.push_back(each.range);
    size += static_cast<double>(each.size);
    runs += static_cast<double>(each.runs);
  }
  const Summary &first = all.front();
  if (first.choice != Choice::automatic) return first.choice == Choice::enable;
  if (ranges.size() < 2 || size >= runs * static_cast<double>(first.long_run)) return false;

  std::sort(ranges.begin(), ranges.end(), [](FileRange a, FileRange b) { return a.low < b.low; });
  // Between hosts it pays to join even single runs that touch.
  if (!spans_hosts && runs == static_cast<double>(ranges.size())) return false;
  return std::adjacent_find(ranges.begin(), ranges.end(), [=](FileRange earlier, FileRange later) {
           return later.low < earlier.high || (spans_hosts && later.low == earlier.high);
         }) != ranges.end();
}

Task in_two_phases(weft_io_transfer &transfer, BlockingCaller *caller, const MemberData &data,
                   std::span<const Summary> all) {
  const File &file = file_of(transfer);
  Plan plan{all.front().chunk_size, file.aggregator_order().first(all.front().aggregators)};
  for (const Summary &each : all) plan.ranges.push_back(each.range);
  const TwoPhase call{transfer, data, plan, Team(file.team(), transfer.tags[0]),
                      Team(file.team(), transfer.tags[1])};
  transfer.moved = data.size();
  const Task contribution = contribute(call);
  const Task aggregation = aggregate(call, caller);
  co_await aggregation;
  co_await contribution;
}

} // namespace

Task transfer_collectively(weft_io_transfer &transfer, BlockingCaller *caller) {
  const File &file = file_of(transfer);
  const Team team(file.team(), transfer.tags[0]);
  const MemberData data(transfer);

  std::vector<Summary> all;
  bool aggregates = false;
  // In atomic mode each member's data must move under one lock.
  if (!transfer.atomic) {
    const Summary own = summary_of(transfer, data);
    all.resize(team.size());
    co_await team.allgather(bytes_of(own), bytes_of(all.front()));
    aggregates = is_worth_aggregating(all, file.spans_hosts());
  }
  (aggregates ? aggregated_calls : direct_calls) += 1;
  if (team.rank() == 0)
    weft_log("io", 2, "a collective %s is %s", transfer.writes ? "write" : "read",
             aggregates ? "aggregated" : "direct");
  const Task own_part = aggregates ? in_two_phases(transfer, caller, data, all)
                                   : transfer_independently(transfer, caller);
  co_await own_part;

  Outcome outcome{transfer.error, transfer.more};
  co_await agree(team, outcome);
  transfer.error = outcome.error;
  transfer.more = outcome.more;
  // Nobody knows whose bytes a failed aggregator had.
  if (aggregates && outcome.error.number != 0) transfer.moved = 0;
}

} // namespace weft::posix
