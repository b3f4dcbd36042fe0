#include "trace_file.hpp"

#include "profile_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace weft::profile {
namespace {

using Kind = TraceRecord::Kind;

// Upper bounds for the parts of the file.
constexpr std::size_t call_bytes = 80; // Besides the head of its event.
constexpr std::size_t arrow_end_bytes = 128;
constexpr std::size_t rank_bytes = 700;  // Its name, and the mark of what was dropped.
constexpr std::size_t frame_bytes = 256; // What surrounds the list of events.

std::string microseconds(std::int64_t time_ns) {
  return fmt::format("{}.{:03}", time_ns / 1000, time_ns % 1000);
}

std::size_t room_per_rank(std::size_t limit_bytes, std::size_t rank_count) {
  return (limit_bytes - frame_bytes) / rank_count;
}

} // namespace

std::size_t trace_records_per_rank(std::size_t limit_bytes, int rank_count) {
  return room_per_rank(limit_bytes, rank_count) / arrow_end_bytes + 1;
}

TraceFile::TraceFile(const Profile &profile, std::size_t limit_bytes)
    : profile_(profile), limit_bytes_(limit_bytes), parts_(profile.ranks.size()) {
  for (const SiteProfile &site : profile.sites)
    heads_.push_back(fmt::format(R"({{"name":{},"ph":"X","args":{{"where":{}}},)",
                                 json_string(site.call), json_string(place_of(site))));
  for (weft_peer rank = 0; rank < std::ssize(parts_); ++rank)
    if (profile.data[rank].latest) choose_records(rank, room_per_rank(limit_bytes, parts_.size()));
}

void TraceFile::choose_records(weft_peer rank, std::size_t room) {
  const RankData &data = profile_.data[rank];
  Part &part = parts_[rank];
  part.calls_dropped = data.latest->totals.calls_not_traced;
  std::size_t used = rank_bytes;
  const auto consider = [&](const TraceRecord &record) {
    const bool is_call = record.kind == Kind::call;
    used += is_call ? call_bytes + head_of(rank, record).size() : arrow_end_bytes;
    if (used <= room) part.records.push_back(&record);
    (used <= room ? calls_kept_ : part.calls_dropped) += is_call;
  };
  for (const auto &records : data.trace) std::ranges::for_each(*records, consider);
  std::ranges::for_each(data.latest->open_calls, consider);
  calls_dropped_ += part.calls_dropped;
}

// A host's clock is taken to drift evenly. Calls in a session may begin before the origin.
std::int64_t TraceFile::aligned_ns(weft_peer rank, std::int64_t time_ns) const {
  const HostProfile &host = profile_.hosts[profile_.ranks[rank].host];
  const double drift = static_cast<double>(host.drift_ns) / host.drift_measured_ns;
  return std::max<std::int64_t>(time_ns - static_cast<std::int64_t>(drift * time_ns), 0);
}

std::string TraceFile::position_of(weft_peer rank, const TraceRecord &record) const {
  return fmt::format(R"("pid":{},"tid":{},"ts":{})", rank, record.thread,
                     microseconds(aligned_ns(rank, record.time_ns)));
}

void TraceFile::write_rank(std::ostream &out, weft_peer rank) const {
  constexpr std::size_t longest_host_name = 48;
  const Part &part = parts_[rank];
  if (part.records.empty()) return;
  const std::string &host = profile_.hosts[profile_.ranks[rank].host].name;
  out << fmt::format(
      ",\n"
      R"({{"name":"process_name","ph":"M","pid":{0},"args":{{"name":{1}}}}},)"
      "\n"
      R"({{"name":"process_sort_index","ph":"M","pid":{0},"args":{{"sort_index":{0}}}}})",
      rank, json_string(fmt::format("rank {} on {}", rank, host.substr(0, longest_host_name))));
  std::int64_t last_end_ns = 0;
  for (const TraceRecord *record : part.records) {
    if (record->kind != Kind::call) continue;
    const std::int64_t end_ns = aligned_ns(rank, record->time_ns + record->duration_or_order);
    last_end_ns = std::max(last_end_ns, end_ns);
    out << fmt::format(",\n{}{},\"dur\":{}}}", head_of(rank, *record), position_of(rank, *record),
                       microseconds(end_ns - aligned_ns(rank, record->time_ns)));
  }
  if (part.calls_dropped != 0)
    out << fmt::format(",\n"
                       R"({{"name":"trace full: {} later calls dropped","ph":"i","s":"p",)"
                       R"("pid":{},"tid":0,"ts":{}}})",
                       part.calls_dropped, rank, microseconds(last_end_ns));
}

// An arrow needs both its ends. Messages with one envelope are received in the order in which the
// receives were posted, which need not be the order in which the program completed and counted
// them.
void TraceFile::write_arrows(std::ostream &out) const {
  struct Ends {
    std::vector<const TraceRecord *> sends, receives; // Both by their numbers.
  };
  std::map<std::tuple<weft_peer, weft_peer, std::uint64_t, std::int32_t>, Ends> by_envelope;
  for (weft_peer rank = 0; rank < std::ssize(parts_); ++rank)
    for (const TraceRecord *end : parts_[rank].records)
      if (end->kind == Kind::send)
        by_envelope[{rank, end->peer, end->context, end->tag}].sends.push_back(end);
      else if (end->kind == Kind::receive)
        by_envelope[{end->peer, rank, end->context, end->tag}].receives.push_back(end);

  std::uint64_t id = 0;
  const auto write_end = [&](const char *phase, weft_peer rank, const TraceRecord &end) {
    out << fmt::format(",\n"
                       R"({{"name":"message","cat":"message","ph":{},"id":{},{}}})",
                       phase, id, position_of(rank, end));
  };
  for (const auto &[envelope, ends] : by_envelope) {
    std::vector<const TraceRecord *> as_posted = ends.receives;
    std::ranges::sort(as_posted, {}, &TraceRecord::duration_or_order);
    for (std::size_t index = 0; index < as_posted.size(); ++index) {
      const std::uint64_t number = ends.receives[index]->number;
      const auto send = std::ranges::lower_bound(ends.sends, number, {}, &TraceRecord::number);
      if (send == ends.sends.end() || (*send)->number != number) continue;
      ++id;
      write_end(R"("s")", std::get<0>(envelope), **send);
      write_end(R"("f","bp":"e")", std::get<1>(envelope), *as_posted[index]);
    }
  }
}

// Each event is written with a comma before it, so the list opens with a spare name for rank 0.
bool TraceFile::write(std::ostream &out, const std::function<bool()> &gives_up) const {
  out << fmt::format(R"({{"displayTimeUnit":"ns","otherData":{{"limit_bytes":{},"calls":{},)"
                     R"("calls_dropped":{}}},"traceEvents":[)"
                     "\n"
                     R"({{"name":"process_name","ph":"M","pid":0,"args":{{"name":"rank 0"}}}})",
                     limit_bytes_, calls_kept_, calls_dropped_);
  for (weft_peer rank = 0; rank < std::ssize(parts_); ++rank) {
    write_rank(out, rank);
    if (gives_up()) return false;
  }
  write_arrows(out);
  out << "\n]}\n";
  return true;
}

} // namespace weft::profile
