#include "tools/mpiexec/output.hpp"

#include "tools/mpiexec/patterns.hpp"
#include "tools/mpiexec/text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace weft::mpiexec {
namespace {

bool same_destination(int one, int other) {
  struct stat first {};
  struct stat second {};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// Creates or empties an output file. Doing so now lets a bad path stop the job before it starts.
void create(const std::string &path) {
  if (path.empty()) return;
  std::error_code ignored; // Opening the file gives the better message.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  const Descriptor file(checked(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                                "create " + path));
}

} // namespace

Output::Output(EventLoop &loop, const OutputOptions &options, const Placement &placement,
               EventLoop::Handler on_change)
    : options_(options), placement_(placement), on_change_(loop, std::move(on_change)) {
  forwarders_.emplace_back(STDOUT_FILENO, on_change_);
  if (!same_destination(STDOUT_FILENO, STDERR_FILENO))
    forwarders_.emplace_back(STDERR_FILENO, on_change_);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    if (!options.files.at(stream).empty() && !options.stays_on_hosts)
      for (int rank = 0; rank < placement.size(); ++rank) create(route_of(rank, stream).file);
}

Forwarder::Route Output::route_of(int rank, int stream) const {
  if (rank == no_rank) return {};
  if (options_.only_rank.value_or(rank) != rank) return {.file = "/dev/null", .is_shown = false};
  const std::string &file = options_.files.at(stream);
  return {.label = fill_in_rank(options_.label, placement_, rank, stream),
          .file = fill_in_start(fill_in_rank(file, placement_, rank, stream)),
          .is_shown = file.empty() || options_.shows_filed_lines};
}

// Streams that only go to files have one forwarder, since they may share a file.
Forwarder &Output::forwarder_of(const Forwarder::Route &route, int stream) {
  return stream == STDOUT_FILENO || !route.is_shown ? forwarders_.front() : forwarders_.back();
}

Descriptor Output::add_stream(int rank, int stream) {
  const Forwarder::Route route = route_of(rank, stream);
  if (options_.stays_on_hosts) create(route.file);
  return forwarder_of(route, stream).add_stream(route, stream == STDOUT_FILENO);
}

void Output::feed(int rank, int stream, std::string_view bytes, bool is_last) {
  const Forwarder::Route route = route_of(rank, stream);
  forwarder_of(route, stream).feed({{rank, stream}, route, std::string(bytes), is_last});
}

void Output::feed(int rank, int stream, std::string_view bytes) {
  feed(rank, stream, bytes, false);
}

void Output::end_feeds(int rank) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) feed(rank, stream, "", true);
}

bool Output::is_backed_up() const {
  return std::ranges::any_of(forwarders_, &Forwarder::is_backed_up);
}

void Output::start() {
  for (Forwarder &forwarder : forwarders_) forwarder.start();
}

void Output::note_exit(int rank, int wait_status) {
  if (options_.lists_exit_codes && wait_status >= 0) wait_statuses_[rank] = wait_status;
}

// In Hydra's form, which scripts may read: a line for each host.
std::string Output::exit_codes() const {
  std::vector<Words> codes(placement_.hosts().size());
  for (int rank = 0; rank < placement_.size(); ++rank)
    codes[placement_.ranks()[rank].host].push_back(
        wait_statuses_.contains(rank) ? std::to_string(wait_statuses_.at(rank)) : "?");
  Words lines;
  for (std::size_t host = 0; host < codes.size(); ++host)
    lines.push_back(fmt::format("[{}] {}", placement_.hosts()[host].name, join(codes[host])));
  return fmt::format("[mpiexec@{}] Exit codes: {}", this_hostname(), join(lines, "\n"));
}

void Output::finish(const std::string &last_line) {
  std::string for_output = wait_statuses_.empty() ? "" : exit_codes();
  const std::string for_errors = options_.is_quiet ? "" : last_line;
  if (forwarders_.size() > 1)
    forwarders_.back().finish(for_errors);
  else if (!for_errors.empty())
    for_output += (for_output.empty() ? "" : "\n") + for_errors;
  forwarders_.front().finish(for_output);
}

void Output::enlarge_pipes() {
  constexpr int most_bytes = 1 << 20; // What Linux allows without privilege, by default.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETPIPE_SZ) < most_bytes) fcntl(stream, F_SETPIPE_SZ, most_bytes);
}

// Both forwarders are asked, so that one's thread is joined even if the other is stuck for good.
bool Output::finished() {
  const bool first = forwarders_.front().finished();
  return forwarders_.back().finished() && first;
}

std::optional<Error> Output::error() const {
  const std::optional<Error> first = forwarders_.front().error();
  return first ? first : forwarders_.back().error();
}

bool Output::has_written_more() {
  std::uint64_t total = 0;
  for (const Forwarder &forwarder : forwarders_) total += forwarder.bytes_written();
  return std::exchange(bytes_at_last_look_, total) != total;
}

} // namespace weft::mpiexec
