#include "tools/mpiexec/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

namespace weft::mpiexec {
namespace {

bool same_destination(int one, int other) {
  struct stat first {};
  struct stat second {};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

} // namespace

Output::Output(EventLoop &loop, Labels labels, EventLoop::Handler on_change)
    : labels_(labels), on_change_(loop, std::move(on_change)) {
  forwarders_.emplace_back(STDOUT_FILENO, on_change_);
  if (!same_destination(STDOUT_FILENO, STDERR_FILENO))
    forwarders_.emplace_back(STDERR_FILENO, on_change_);
}

Descriptor Output::add_stream(int rank, int stream) {
  const bool is_stdout = stream == STDOUT_FILENO;
  std::string label;
  if (labels_ == Labels::rank) label = fmt::format("[{}] ", rank);
  if (labels_ == Labels::rank_and_stream)
    label = fmt::format("[1,{}]<{}>:", rank, is_stdout ? "stdout" : "stderr");
  return (is_stdout ? forwarders_.front() : forwarders_.back()).add_stream(label, is_stdout);
}

void Output::start() {
  for (Forwarder &forwarder : forwarders_) forwarder.start();
}

void Output::finish(const std::string &last_line) {
  forwarders_.back().finish(last_line);
  if (forwarders_.size() > 1) forwarders_.front().finish("");
}

void Output::make_room() {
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

std::uint64_t Output::bytes_written() const {
  std::uint64_t total = 0;
  for (const Forwarder &forwarder : forwarders_) total += forwarder.bytes_written();
  return total;
}

} // namespace weft::mpiexec
