#include "tools/mpiexec/last_finding.hpp"

#include "tools/mpiexec/system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <regex>
#include <sstream>

namespace weft::mpiexec {
namespace {

using Json = nlohmann::ordered_json;

// A report reaches mpiexec as text, from any host. Each call that it involves has a line there,
// such as "rank 1 waits in MPI_Recv for rank 0, at solver.c:35".
Json calls_in(const std::string &report) {
  const std::regex call(
      R"(^ *rank (\d+) (?:waits in|calls|on \S+ failed in|on \S+ called) (MPIX?_\w+))");
  const std::regex place(R"(.*[,)] (at (.+):(\d{1,9})|in [^ ,]+)$)");
  Json calls = Json::array();
  std::istringstream lines(report);
  for (std::string line; getline(lines, line);) {
    std::smatch who, where;
    // A line that ends in a colon leads to those of the calls.
    if (line.ends_with(':') || !std::regex_search(line, who, call)) continue;
    std::regex_search(line, where, place);
    const bool has_line = where[2].matched;
    calls.push_back({{"rank", std::stoi(who[1])},
                     {"call", who[2].str()},
                     {"where", where[1].str()},
                     {"file", has_line ? Json(where[2].str()) : Json()},
                     {"line", has_line ? Json(std::stoi(where[3])) : Json()},
                     {"detail", line.substr(line.find_first_not_of(' '))}});
  }
  return calls;
}

Json finding_of(const std::string &report) {
  const bool is_deadlock = report.starts_with("deadlock");
  return {{"check", is_deadlock ? "deadlock" : "early-end"},
          {"severity", "error"},
          {"problem", report},
          {"calls", calls_in(report)},
          {"advice", is_deadlock
                         ? "Find the call that each waits for, and why it is never made."
                         : "Mend this first: what the job would have done next is unchecked."}};
}

// A running job's checker holds a lock on the file's first byte.
bool is_in_use(const std::string &path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  flock in_use{.l_type = F_WRLCK, .l_start = 0, .l_len = 1};
  return file && fcntl(file.get(), F_OFD_GETLK, &in_use) == 0 && in_use.l_type != F_UNLCK;
}

} // namespace

LastFinding::LastFinding(std::string path) : path_(std::move(path)) {
  if (!path_.empty() && !is_in_use(path_)) stale_as_of_ = last_change();
}

std::filesystem::file_time_type LastFinding::last_change() const {
  std::error_code missing;
  return std::filesystem::last_write_time(path_, missing);
}

void LastFinding::note(const Failure &failure) {
  if (!path_.empty() && report_.empty() && failure.ends_job) report_ = failure.message;
}

void LastFinding::write(const std::set<std::string> &told) try {
  if (report_.empty()) return;
  std::string report = std::exchange(report_, {});
  for (const std::string &line : told)
    if (const std::size_t start = line.find("the program has crashed"); start != std::string::npos)
      report += '\n' + line.substr(start);

  // A job that ends before its checker has started leaves the findings of an earlier one there.
  const bool is_stale = last_change() == stale_as_of_;
  const Descriptor file(open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file) return; // The checker has complained of that.
  // Whoever writes the file locks its second byte.
  flock writing{.l_type = F_WRLCK, .l_start = 1, .l_len = 1};
  fcntl(file.get(), F_OFD_SETLKW, &writing);
  Json stored = Json::parse(contents_of(file), nullptr, /*allow_exceptions=*/false);
  if (is_stale || !stored.contains("findings")) stored = {{"findings", Json::array()}};
  stored["findings"].push_back(finding_of(report));
  checked(ftruncate(file.get(), 0), "empty the file");
  append_to(file, stored.dump(1, ' ', false, Json::error_handler_t::replace) + '\n');
} catch (const std::exception &error) {
  // The failure itself must still be printed.
  fmt::print(stderr, "weft: {}: {}\n", path_, error.what());
}

} // namespace weft::mpiexec
