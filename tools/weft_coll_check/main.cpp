// weft_coll_check: holds a collective component to the promises of <weft/coll.h>.
#include "framework/base/params/text.hpp"
#include "framework/base/params/value.hpp"
#include "tools/standard_output.hpp"
#include "tools/weft_coll_check/checks.hpp"
#include "tools/weft_coll_check/spy.hpp"
#include "tools/weft_coll_check/verdict.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace weft::coll_check {
namespace {

constexpr const char *usage =
    R"(usage: mpiexec -n 5 weft_coll_check [--timeout SECONDS] COMPONENT [CHECK...]

Checks that weft_coll_COMPONENT.so keeps the promises of <weft/coll.h>, and
stops at the first that it breaks. The component is offered every call first.
Run it with several numbers of ranks, and on several hosts if that matters.

  --timeout SECONDS  how long start may take; a whole call gets twice as long
                     (default: 10)
  --help             print this
  --version          print the version

The checks, all of which run unless some are named:
)";

struct Options {
  std::chrono::seconds timeout{10};
  std::string component;
  params::Texts named;
};

std::chrono::seconds parse_timeout(const std::string &text) {
  const params::Domain times({.name = "timeout", .type = WEFT_PARAM_DURATION, .minimum = 1});
  if (const std::optional<params::Value> time = times.parse(text))
    return std::chrono::ceil<std::chrono::seconds>(std::chrono::nanoseconds(time->number));
  throw std::runtime_error(fmt::format("--timeout takes a number of seconds, not '{}'", text));
}

Options parse(const params::Texts &arguments) {
  Options options;
  for (auto word = arguments.begin(); word != arguments.end(); ++word)
    if (*word == "--timeout")
      options.timeout = parse_timeout(word + 1 != arguments.end() ? *++word : "");
    else if (options.component.empty() && !word->starts_with('-'))
      options.component = *word;
    else if (std::ranges::count(all_checks(), *word, &Check::name) != 0)
      options.named.push_back(*word);
    else
      throw std::runtime_error(*word + " is no option or check; see --help");
  if (options.component.empty())
    throw std::runtime_error("name the component, as in weft_coll_check tuned; see --help");
  return options;
}

// The ranks keep in step by messages, since collectives are on trial.
constexpr int tag = 2;

// On rank 0, the most that any rank has counted.
spy::Tally tally_of_job(spy::Tally since) {
  begin_step("waiting for the other ranks");
  std::array most{spy::tally().offered - since.offered, spy::tally().taken - since.taken};
  for (int rank = 1; rank < weft_peer_count() && weft_self() == 0; ++rank) {
    std::array<std::int64_t, 2> theirs{};
    MPI_Recv(theirs.data(), 2, MPI_INT64_T, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (theirs[1] > most[1]) most = theirs;
  }
  if (weft_self() != 0) MPI_Send(most.data(), 2, MPI_INT64_T, 0, tag, MPI_COMM_WORLD);
  return {most[0], most[1]};
}

// Holds the other ranks until rank 0 is here. It compares their choices, so it must have its spy in
// place and know which check to blame.
void wait_for_rank_0() {
  for (int rank = 1; rank < weft_peer_count() && weft_self() == 0; ++rank)
    MPI_Send(nullptr, 0, MPI_BYTE, rank, tag, MPI_COMM_WORLD);
  if (weft_self() != 0) MPI_Recv(nullptr, 0, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void run_checks(const Options &options) {
  const bool speaks = weft_self() == 0;
  spy::install(options.component);
  watch_for_hangs(options.timeout);
  tally_of_job({});
  if (speaks) fmt::print("checking coll {} on {} ranks\n", options.component, weft_peer_count());

  int passed = 0, skipped = 0;
  for (const Check &check : all_checks()) {
    if (!options.named.empty() && !params::contains(options.named, check.name)) continue;
    // Until rank 0 has heard from all, a hang is still the last check's.
    if (speaks) begin_check(check.name);
    wait_for_rank_0();
    begin_check(check.name);
    const spy::Tally before = spy::tally();
    check.run();
    const auto [offered, taken] = tally_of_job(before);
    ++(taken != 0 ? passed : skipped);
    if (speaks && taken != 0)
      fmt::print("ok   {:<11} {} (took {} of {} calls)\n", check.name, check.promise, taken,
                 offered);
    else if (speaks)
      fmt::print("skip {:<11} the component has taken none of its calls\n", check.name);
  }
  if (speaks && passed == 0)
    throw std::runtime_error(fmt::format("nothing was checked, since {} has taken no call; --mca "
                                         "coll_base_verbose 1 says why it declines a team",
                                         options.component));
  if (speaks) fmt::print("no check failed: {} passed, {} skipped\n", passed, skipped);
  wait_for_rank_0();
}

void run(const params::Texts &arguments) {
  if (params::contains(arguments, "--help") || params::contains(arguments, "-h")) {
    std::fputs(usage, stdout);
    for (const Check &check : all_checks()) fmt::print("  {:<11} {}\n", check.name, check.promise);
    return;
  }
  if (params::contains(arguments, "--version"))
    return fmt::print("weft_coll_check (Weft) {}\n", PACKAGE_VERSION);
  // The job starts first, since only a job can report a bad argument once for all its ranks.
  MPI_Init(nullptr, nullptr);
  run_checks(parse(arguments));
  begin_step("MPI_Finalize");
  MPI_Finalize();
}

} // namespace
} // namespace weft::coll_check

int main(int argc, char **argv) try {
  weft::coll_check::run({argv + 1, argv + argc});
  weft::tools::finish_standard_output();
  return 0;
} catch (const std::exception &error) {
  weft_fatal("weft_coll_check: %s", error.what());
}
