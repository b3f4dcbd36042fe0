// weft_status: shows what the ranks of this user's jobs are doing.
#include "framework/status/words.hpp"
#include "tools/standard_output.hpp"
#include "tools/weft_status/json.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::status {
namespace {

constexpr const char *usage = R"(usage: weft_status [--json] [JOB]

Lists your Weft jobs on this host. For JOB, or if there is only one, shows each
rank: whether it computes or in which call it waits, for how long and for whom,
its queues, and who throttles it. The job is not disturbed. Where its mpiexec
runs, that covers all hosts; elsewhere, the ranks on this one.

  JOB         a job's id from the list, or the process id of one of its ranks
  --json      print every rank of JOB, or of all jobs, for a script
  --help      print this
  --version   print the version
)";

struct Options {
  bool json = false;
  std::string job;
};

bool is_named(const std::string &name, const std::string &id,
              const std::vector<RankAddress> &ranks) {
  return name == id || std::ranges::any_of(ranks, [&name](const RankAddress &rank) {
           return std::to_string(rank.pid) == name;
         });
}

std::vector<Job> ask_jobs(const std::string &name) {
  std::vector<Job> jobs;
  for (const auto &[id, found] : find_jobs()) {
    if (!name.empty() && !is_named(name, id, found.ranks)) continue;
    std::vector<Reply> replies =
        found.launcher ? ask_launcher(*found.launcher) : std::vector<Reply>();
    if (replies.size() < found.ranks.size()) replies = ask(found.ranks, std::chrono::seconds(1));
    if (!replies.empty())
      jobs.push_back({id, std::move(replies), found.ranks.size(), found.launcher.has_value()});
    else if (found.launcher)
      fmt::print(stderr, "weft_status: no rank of the job {} answers; its mpiexec has pid {}\n", id,
                 found.launcher->pid);
  }
  if (jobs.empty() && !name.empty())
    throw std::runtime_error("you have no job " + name + " on this host; weft_status lists them");
  return jobs;
}

void print_list(const std::vector<Job> &jobs) {
  fmt::print("{:<9} {:<24} {:>5} {:>5} {:>8}  {}\n", "job", "program", "ranks", "here", "waiting",
             "first pid");
  for (const Job &job : jobs) {
    const auto waiting = std::ranges::count_if(job.ranks, [](const Reply &rank) {
      return rank.snapshot && rank.snapshot->waits.total() != 0;
    });
    const Snapshot *any = job.any_snapshot();
    fmt::print("{:<9} {:<24} {:>5} {:>5} {:>8}  {}\n", job.id, any ? any->program.view() : "?",
               any ? std::to_string(any->size) : "?", job.ranks_here, waiting,
               job.ranks[0].contact.pid);
  }
}

std::string ranks_in_words(const Job &job) {
  const Snapshot *any = job.any_snapshot();
  const std::int64_t unseen = any != nullptr ? any->size - std::ssize(job.ranks) : 0;
  if (unseen <= 0) return in_words(job.ranks);
  return fmt::format(
      "{}{} not shown: outside MPI, or on {}.\n", in_words(job.ranks), counted(unseen, "rank"),
      job.has_launcher_here ? "a host that does not answer"
                            : "another host. Where mpiexec runs, weft_status asks all hosts");
}

void show(const Options &options) {
  const std::vector<Job> jobs = ask_jobs(options.job);
  if (options.json) return fmt::print("{}\n", as_json(jobs));
  if (jobs.empty()) return fmt::print("You have no Weft job running on this host.\n");
  print_list(jobs);
  fmt::print("\n{}",
             jobs.size() == 1 ? ranks_in_words(jobs[0]) : "weft_status JOB shows its ranks.\n");
}

void run(std::span<char *> arguments) {
  Options options;
  for (const std::string_view argument : arguments) {
    if (argument == "--help" || argument == "-h") return fmt::print("{}", usage);
    if (argument == "--version") return fmt::print("weft_status (Weft) {}\n", PACKAGE_VERSION);
    if (argument == "--json")
      options.json = true;
    else if (argument.starts_with('-') || !options.job.empty())
      throw std::runtime_error(fmt::format("unexpected argument {}; see --help", argument));
    else
      options.job = argument;
  }
  show(options);
}

} // namespace
} // namespace weft::status

int main(int argc, char **argv) try {
  weft::status::run({argv + 1, argv + argc});
  weft::tools::finish_standard_output();
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "weft_status: %s\n", error.what());
  return 1;
}
