// weft_btl_check: holds the transports of a job to the promises of <weft/btl.h>, or tries a site.
#include "checks.hpp"
#include "control.hpp"
#include "site/trial.hpp"
#include "tools/standard_output.hpp"
#include "traffic.hpp"

#include <weft/endpoint.h>
#include <weft/report.h>

#include <sys/utsname.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

namespace weft::btl_check {
namespace {

struct Check {
  const char *name;
  const char *promise;
  SkipReason (*run)();
  bool needs_unconnected_ranks = false;
};

constexpr Check checks[] = {
    {"first-send", "a first message needs no receiver, and one poll finds it", check_first_send,
     true},
    {"dialling", "peers that connect to each other at once lose nothing", check_dialling, true},
    {"sizes", "messages up to max_message arrive intact, by commit and send", check_sizes},
    {"order", "messages arrive in order, once, and for their handler", check_order},
    {"full", "\"not now\" is followed by ready, which wakes the sender", check_full},
    {"pipelines", "a planned pipeline finds room for all its messages", check_pipelines},
    {"unaided", "what was accepted arrives while the sender stays outside", check_unaided},
    {"turns", "a poll gives each peer a turn, and ends it when told to", check_turns},
    {"bounded-turn", "a turn ends, though the sender does not stop", check_bounded_turn},
    {"sleep", "an idle rank sleeps, and a message wakes it", check_sleep},
    {"reentry", "deliver and ready may send", check_reentry},
    {"service", "the service thread may send", check_service_thread},
    {"read", "reads copy the right bytes, end once, and are as declared", check_read},
    {"write", "writes copy the right bytes, end once, and are as declared", check_write},
};

constexpr const char *usage =
    R"(usage: mpiexec --host A,B,... weft_btl_check --site [OPTION...]
       mpiexec -n 2 --mca btl NAME,self weft_btl_check [OPTION...] [CHECK...]

With --site, tries the path between each pair of ranks for right data, latency
and bandwidth, names failing or slow paths and wrong settings, and writes a
report. One rank on each host is enough.

Otherwise, checks that a transport keeps the promises of <weft/btl.h>, and
stops at the first that it breaks. Three ranks or more check more; one checks
btl self.

  --report FILE      where rank 0 writes the report of --site (default:
                     weft-site-report.txt)
  --timeout SECONDS  how long a wait may see no progress (default: 10)
  --scratch FOLDER   where the checks leave files for each other (default:
                     $TMPDIR or /tmp); across hosts they need a shared one
  --help             print this
  --version          print the version

The checks, all of which run unless some are named:
)";

struct Options {
  std::chrono::seconds timeout{10};
  bool tries_site = false;
  std::optional<std::string> report;
  std::string scratch;
  std::set<std::string_view> named;

  bool selects(std::string_view check) const { return named.empty() || named.contains(check); }
};

std::chrono::seconds parse_timeout(std::string_view text) {
  int seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  const std::string_view unit(end, text.end());
  if (error != std::errc{} || !(unit.empty() || unit == "s") || seconds < 1)
    throw std::runtime_error("--timeout takes a whole number of seconds from 1, not " +
                             std::string(text));
  return std::chrono::seconds(seconds);
}

Options parse(std::span<char *> arguments) {
  Options options;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string_view argument = *next++;
    const auto value = [&] {
      if (next == arguments.end())
        throw std::runtime_error(std::string(argument) + " needs a value");
      return *next++;
    };
    if (argument == "--timeout")
      options.timeout = parse_timeout(value());
    else if (argument == "--site")
      options.tries_site = true;
    else if (argument == "--report")
      options.report = value();
    else if (argument == "--scratch")
      options.scratch = value();
    else if (std::ranges::find(checks, argument, &Check::name) != std::end(checks))
      options.named.insert(argument);
    else
      throw std::runtime_error(std::string(argument) + " is no option or check; see --help");
  }
  if (options.tries_site && !options.named.empty())
    throw std::runtime_error("--site takes no names of checks; run those without it");
  if (options.report && !options.tries_site) throw std::runtime_error("--report needs --site");
  return options;
}

std::string scratch_folder(const Options &options) {
  if (!options.scratch.empty()) return options.scratch;
  if (weft_local_count() != weft_peer_count())
    weft_fatal("this job spans hosts, so weft_btl_check needs --scratch FOLDER, which all share, "
               "or --site");
  const char *temporary = std::getenv("TMPDIR");
  return temporary != nullptr ? temporary : "/tmp";
}

const char *sides_in_words(unsigned copies) {
  const bool one_sided = (copies & (WEFT_COPY_ONE_SIDED_READ | WEFT_COPY_ONE_SIDED_WRITE)) != 0;
  const bool two_sided = (copies & (WEFT_COPY_TWO_SIDED_READ | WEFT_COPY_TWO_SIDED_WRITE)) != 0;
  if (one_sided) return two_sided ? "one-sided or two-sided" : "one-sided";
  return two_sided ? "two-sided" : "none";
}

void print_transports() {
  std::set<std::string> names;
  for (weft_peer peer = weft_peer_count() == 1 ? 0 : 1; peer < weft_peer_count(); ++peer) {
    const weft_endpoint &endpoint = *weft_endpoint_to(peer);
    if (names.insert(endpoint.route.name).second)
      std::printf("checking btl %s, whose messages hold up to %zu bytes; reads: %s; writes: %s\n",
                  endpoint.route.name, endpoint.route.limits.max_message,
                  sides_in_words(endpoint.copies & WEFT_COPY_ANY_READ),
                  sides_in_words(endpoint.copies & WEFT_COPY_ANY_WRITE));
  }
}

void run_checks(const Options &options) {
  const bool speaks = weft_self() == 0;
  control::open(scratch_folder(options), options.timeout);
  traffic::open();
  if (speaks) print_transports();

  bool connected = false;
  int passed = 0;
  int skipped = 0;
  for (const Check &check : checks) {
    if (!options.selects(check.name)) continue;
    control::begin(check.name);
    if (!check.needs_unconnected_ranks && !std::exchange(connected, true)) connect_all();
    // Two ranks connect only once, so only one of the checks of connecting can run.
    const bool yields =
        check.run == check_first_send && weft_peer_count() == 2 && options.selects("dialling");
    const SkipReason skip_reason =
        yields ? "it needs three ranks, or to be named alone" : check.run();
    ++(skip_reason ? skipped : passed);
    if (speaks)
      std::printf("%-4s %-13s %s\n", skip_reason ? "skip" : "ok", check.name,
                  skip_reason ? skip_reason : check.promise);
  }
  control::close();
  if (speaks) std::printf("no check failed: %d passed, %d skipped\n", passed, skipped);
}

} // namespace
} // namespace weft::btl_check

int main(int argc, char **argv) try {
  using namespace weft::btl_check;
  const std::span arguments(argv + 1, argv + argc);
  const auto given = [&](std::string_view flag) {
    return std::ranges::count(arguments, flag) != 0;
  };
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (given("--help") || given("-h")) {
    std::fputs(usage, stdout);
    for (const Check &check : checks) std::printf("  %-13s %s\n", check.name, check.promise);
  } else if (given("--version")) {
    std::puts("weft_btl_check (Weft) " PACKAGE_VERSION);
  } else {
    if (given("--site")) site::prepare_trial();
    // The job starts first, since only a job can report a bad argument once for all its ranks.
    utsname host{};
    uname(&host);
    if (weft_start() != WEFT_OK) weft_fatal("on %s, %s", host.nodename, weft_last_error());
    const Options options = parse(arguments);
    options.tries_site
        ? site::run_trial(options.report.value_or("weft-site-report.txt"), options.timeout)
        : run_checks(options);
  }
  weft::tools::finish_standard_output();
  return 0;
} catch (const std::exception &error) {
  weft_fatal("weft_btl_check: %s", error.what());
}
