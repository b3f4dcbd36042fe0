#include "tools/mpiexec/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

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

std::string Output::label_of(int rank, int stream) const {
  if (labels_ == Labels::none || rank == no_rank) return "";
  if (labels_ == Labels::rank) return fmt::format("[{}] ", rank);
  return fmt::format("[1,{}]<{}>:", rank, stream == STDOUT_FILENO ? "stdout" : "stderr");
}

Forwarder &Output::forwarder_of(int stream) {
  return stream == STDOUT_FILENO ? forwarders_.front() : forwarders_.back();
}

Descriptor Output::add_stream(int rank, int stream) {
  return forwarder_of(stream).add_stream(label_of(rank, stream), stream == STDOUT_FILENO);
}

void Output::feed(int rank, int stream, std::string_view bytes) {
  forwarder_of(stream).feed({{rank, stream}, label_of(rank, stream), std::string(bytes)});
}

void Output::end_feeds(int rank) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    forwarder_of(stream).feed({.stream = {rank, stream}, .is_last = true});
}

bool Output::is_backed_up() const {
  return std::ranges::any_of(forwarders_, &Forwarder::is_backed_up);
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
