#include "report.hpp"

#include "page.hpp"
#include "profile_json.hpp"

#include <weft/failures.h>

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <optional>
#include <utility>

namespace weft::profile {
namespace {

// Names from the program must not steer the terminal.
void add_line(std::string &lines, std::string_view lead, std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  lines += fmt::format("{}{}\n", lead, text);
}

std::string verdict_lines(const Profile &profile, const Verdict &verdict) {
  constexpr std::size_t most_findings = 2;
  std::string lines;
  add_line(lines, "weft: profile: ", verdict.summary);
  if (!profile.is_complete)
    add_line(lines, "  ",
             weft_tolerates_failures()
                 ? "Some ranks have ended early; this is what was gathered until then."
                 : "The job has ended early; this is what was gathered until then.");
  if (verdict.findings.empty()) add_line(lines, "  ", verdict.main_cause);
  for (const Finding &finding :
       std::span(verdict.findings).first(std::min(verdict.findings.size(), most_findings))) {
    add_line(lines, "  ", finding.text);
    add_line(lines, "  ", finding.evidence);
    add_line(lines, "  Try: ", finding.advice);
    if (!finding.parameter.empty())
      add_line(lines, "  For the parameter file: ", finding.parameter);
  }
  return lines;
}

std::chrono::nanoseconds processor_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

} // namespace

void Report::write_in_background(std::vector<RankData> ranks, Occasion occasion) try {
  end_background_writing();
  is_being_written_ = true;
  writer_ = std::thread([this, ranks = std::move(ranks), occasion] {
    write(ranks, occasion);
    latest_cost_ = processor_time_of_thread();
    is_being_written_ = false;
  });
} catch (const std::system_error &) {
  is_being_written_ = false; // There is no thread to be had, and the job matters more.
}

void Report::end_background_writing() {
  is_hurried_ = true;
  if (writer_.joinable()) writer_.join();
  is_hurried_ = false;
}

void Report::write_last(std::span<const RankData> ranks) {
  end_background_writing();
  write(ranks, Occasion::end);
}

void Report::write(std::span<const RankData> ranks, Occasion occasion) try {
  write_files(ranks, occasion);
} catch (const std::exception &error) {
  std::fprintf(stderr, "weft: profile: %s\n", error.what());
}

// The verdict comes first and the trace last, since a job that is being killed has little time.
void Report::write_files(std::span<const RankData> ranks, Occasion occasion) {
  const Profile profile(ranks);
  const Verdict verdict(profile);
  const bool is_last = occasion == Occasion::end;
  if (is_last) std::fputs(verdict_lines(profile, verdict).c_str(), stderr);
  std::optional<TraceFile> trace;
  if (trace_limit_bytes_ != 0) trace.emplace(profile, trace_limit_bytes_);

  const char *state = !is_last ? "running" : profile.is_complete ? "complete" : "ended_early";
  const std::string json = profile_json({program_invocation_short_name, start_time_, state},
                                        profile, verdict, trace ? &*trace : nullptr);
  Draft data(folder_.path_of("profile.json")), page(folder_.path_of("report.html"));
  data.stream() << json;
  data.complete();
  write_page(page.stream(), json);
  page.complete();
  // The trace of an earlier job must not pass for this one's.
  if (std::exchange(is_first_, false)) std::remove(folder_.path_of("trace.json").c_str());
  data.publish();
  page.publish();
  std::string lines;
  add_line(lines, "  Report: ",
           folder_.path_of("report.html").string() +
               (profile.hosts.size() > 1 ? " on " + profile.hosts.front().name : ""));
  if (is_last) std::fputs(lines.c_str(), stderr);

  if (!trace) return;
  // Only a job that has finished has the time to write the same calls again, with final figures.
  if (trace->calls_kept() != calls_traced_ || profile.is_complete) {
    Draft events(folder_.path_of("trace.json"));
    if (!trace->write(events.stream(), [&] { return is_hurried_ && !is_last; })) return;
    events.complete();
    events.publish();
    calls_traced_ = trace->calls_kept();
  }
  if (is_last && trace->calls_dropped() != 0)
    fmt::print(stderr,
               "  The trace has the first {} calls, and has dropped {}; raise "
               "tool_profile_trace_limit, or choose a part with MPI_Pcontrol.\n",
               trace->calls_kept(), trace->calls_dropped());
}

} // namespace weft::profile
