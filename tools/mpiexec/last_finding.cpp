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

// A report reaches mpiexec as text, from any host. Each call that it involves has a line there:
// "rank 1 waits in MPI_Recv for rank 0, at solver.c:35".
Json calls_in(const std::string &report) {
  const std::regex call(R"(rank (\d+) (?:\S+ ){1,4}?(MPIX?_\w+))");
  const std::regex place(R"( (at (\S+):(\d+)|in [^ ,]+)$)");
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

} // namespace

void add_last_finding(const Options &options, const Failure &failure) try {
  if (options.findings_file.empty() || !failure.ends_job || failure.message.empty()) return;
  const Descriptor file(
      open(options.findings_file.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file) return; // The checker has complained of that.
  // Whoever writes the file locks its second byte.
  flock writing{.l_type = F_WRLCK, .l_start = 1, .l_len = 1};
  fcntl(file.get(), F_OFD_SETLKW, &writing);

  Json stored = Json::parse(contents_of(file), nullptr, /*allow_exceptions=*/false);
  if (!stored.contains("findings")) stored = {{"findings", Json::array()}};
  const bool is_deadlock = failure.message.starts_with("deadlock");
  stored["findings"].push_back(
      {{"check", is_deadlock ? "deadlock" : "early-end"},
       {"severity", "error"},
       {"problem", failure.message},
       {"calls", calls_in(failure.message)},
       {"advice", is_deadlock
                      ? "Find the call that each waits for, and why it is never made."
                      : "Mend this first: what the job would have done next is unchecked."}});
  if (ftruncate(file.get(), 0) == 0)
    append_to(file, stored.dump(1, ' ', false, Json::error_handler_t::replace) + '\n');
} catch (const Error &error) {
  // The job must still be ended, and the failure printed.
  fmt::print(stderr, "weft: {}: {}\n", options.findings_file, error.what());
}

} // namespace weft::mpiexec
