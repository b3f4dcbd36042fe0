// weft_tune: measures the machine that it is launched on, and writes a parameter file for it.
#include "framework/base/params/value.hpp"
#include "tools/standard_output.hpp"
#include "tools/weft_tune/site_file.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <stdexcept>

namespace weft::tune {
namespace {

constexpr const char *usage = R"(usage: mpiexec -n N weft_tune -o FILE [--time DURATION] [--force]

Tries eager limits, copy thresholds and collective rules, and writes those that
are clearly faster to a parameter file. Launch it as you launch your programs,
on an idle machine.

  -o, --output FILE     the parameter file to write
  -t, --time DURATION   the time to spend, such as 30s or 5min (default: 1min)
  -f, --force           replace FILE if it exists, keeping what the job read from it
  --help                print this
  --version             print the version
)";

struct Options {
  std::string answer; // To --help or --version.
  std::string output;
  double seconds = 60;
  bool force = false;
};

double parse_seconds(const std::string &text) {
  constexpr std::int64_t second_ns = 1'000'000'000;
  const params::Domain durations({.type = WEFT_PARAM_DURATION, .minimum = second_ns / 10});
  std::optional<params::Value> value = durations.parse(text + "s");
  if (!value || text.ends_with('m')) value = durations.parse(text);
  if (!value)
    throw std::runtime_error(
        fmt::format("--time cannot be \"{}\"; it takes 100ms or more, such as 30s or 5min", text));
  return static_cast<double>(value->number) / second_ns;
}

Options parse(std::span<char *> words) {
  Options options;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string word = words[index];
    const std::size_t equals = word.starts_with("--") ? word.find('=') : word.npos;
    const std::string flag = word.substr(0, equals);
    const auto argument = [&]() -> std::string {
      if (equals != word.npos) return word.substr(equals + 1);
      if (++index == words.size()) throw std::runtime_error(flag + " needs a value; see --help");
      return words[index];
    };
    if (word == "--help" || word == "-h") return {usage};
    if (word == "--version") return {"weft_tune (Weft) " PACKAGE_VERSION "\n"};
    if (flag == "-o" || flag == "--output")
      options.output = argument();
    else if (flag == "-t" || flag == "--time")
      options.seconds = parse_seconds(argument());
    else if (word == "-f" || word == "--force")
      options.force = true;
    else
      throw std::runtime_error(fmt::format("unexpected argument {}; see --help", word));
  }
  if (options.output.empty()) throw std::runtime_error("name the file to write with -o FILE");
  if (rank_count() < 2)
    throw std::runtime_error("needs at least two ranks: mpiexec -n N weft_tune");
  return options;
}

void say(const std::string &text) {
  if (rank() != 0) return;
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

Findings measure(double seconds) {
  const double start = MPI_Wtime();
  const std::vector<Experiment> experiments = plan_experiments();
  say(fmt::format("{:7} {:<24} {:<41} {:>9} {:>9}  {}\n", "", "parameter", "traffic", "before us",
                  "after us", "change"));
  std::vector<Finding> findings;
  for (const Experiment &experiment : experiments) {
    const double seconds_left = seconds - seconds_since(start);
    const std::size_t left = experiments.size() - findings.size();
    if (seconds_left <= 0) {
      say(fmt::format("The time is up with {} not tried; --time gives more.\n", left));
      break;
    }
    const Finding &found = findings.emplace_back(
        compare_candidates(experiment, seconds_left / static_cast<double>(left)));
    say(fmt::format("[{:2}/{:2}] {:<24} {:<41} {:9.1f} {:9.1f}  {}\n", findings.size(),
                    experiments.size(), found.parameter, found.traffic, found.before_us,
                    found.after_us, found.winner.empty() ? "none" : found.winner));
  }
  return {findings, experiments.size() - findings.size()};
}

// All ranks learn whether any has failed, and rank 0 says why.
bool attempt(const std::function<void()> &work) {
  int succeeded = 1;
  try {
    work();
  } catch (const std::runtime_error &error) {
    if (rank() == 0) fmt::print(stderr, "weft_tune: {}\n", error.what());
    succeeded = 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, &succeeded, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return succeeded != 0;
}

bool run(std::span<char *> words) {
  Options options;
  const bool ready = attempt([&] {
    options = parse(words);
    if (rank() == 0 && options.answer.empty()) check_writable(options.output, options.force);
  });
  say(options.answer);
  if (!ready || !options.answer.empty()) return ready;
  const Findings findings = measure(options.seconds);
  return attempt([&] {
    if (rank() == 0) write_site_file(options.output, findings, options.force);
    const bool gained = std::ranges::any_of(
        findings.made, [](const Finding &finding) { return !finding.winner.empty(); });
    say(fmt::format("Wrote {}; {}.\n", options.output,
                    gained ? "pass it to mpiexec --params" : "no change was clearly faster"));
  });
}

} // namespace
} // namespace weft::tune

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const bool succeeded = weft::tune::run({argv + 1, argv + argc}) &&
                         weft::tune::attempt(weft::tools::finish_standard_output);
  MPI_Finalize();
  return succeeded ? 0 : 1;
}
