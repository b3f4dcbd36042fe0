#include "tools/mpiexec/forwarder.hpp"

#include "tools/mpiexec/patterns.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_whole_line = 1 << 20;

// How long other streams wait for the end of a line that has been shown in part. On a terminal they
// do not wait at all.
constexpr auto wait_for_end_of_line = 1s;

constexpr std::size_t most_fed_bytes = 1 << 20;
constexpr std::size_t most_open_files = 256; // A large job has more files than descriptors.
constexpr std::pair own_stream{-1, -1};

// A pseudo-terminal with the window size of `model`, since the C library flushes each line only if
// it writes to a terminal. Falls back to a pipe.
Pipe open_terminal_like(int model) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Pipe ends{.reader = Descriptor(posix_openpt(flags))};
  unlockpt(ends.reader.get());
  ends.writer = Descriptor(ioctl(ends.reader.get(), TIOCGPTPEER, flags));
  termios settings{};
  if (tcgetattr(ends.writer.get(), &settings) != 0) return open_pipe(); // None is left.
  cfmakeraw(&settings);
  tcsetattr(ends.writer.get(), TCSANOW, &settings);
  winsize size{};
  if (ioctl(model, TIOCGWINSZ, &size) == 0) ioctl(ends.writer.get(), TIOCSWINSZ, &size);
  return ends;
}

// The first lines that fit in PIPE_BUF bytes. A pipe takes those atomically, even if other programs
// write to it too.
std::string_view first_lines(std::string_view text) {
  if (text.size() <= PIPE_BUF) return text;
  const std::size_t end = text.rfind('\n', PIPE_BUF - 1);
  return text.substr(0, end == std::string::npos ? PIPE_BUF : end + 1);
}

} // namespace

Forwarder::Forwarder(int destination, const Notifier &on_change)
    : destination_{.descriptor = destination, .name = "the job's output"},
      to_terminal_(isatty(destination) != 0), on_change_(on_change),
      requests_(loop_, [this] { take_requests(); }) {}

Forwarder::~Forwarder() {
  if (!thread_.joinable()) return;
  finish("");
  thread_.join();
}

Descriptor Forwarder::add_stream(const Route &route, bool may_be_terminal) {
  Pipe ends = may_be_terminal && to_terminal_ && route.file.empty()
                  ? open_terminal_like(destination_.descriptor)
                  : open_pipe();
  RankOutput &stream = add(route);
  stream.source = std::move(ends.reader);
  fcntl(stream.source.get(), F_SETFL, O_NONBLOCK);
  loop_.watch(stream.source.get(), [this, &stream] { read_from(stream); });
  return std::move(ends.writer);
}

Forwarder::RankOutput &Forwarder::add(const Route &route) {
  RankOutput &stream =
      streams_.emplace_back(RankOutput{.label = route.label, .main = &destination_});
  if (route.file.empty()) return stream;
  Destination &file = files_.try_emplace(route.file, Destination{.name = route.file}).first->second;
  (route.is_shown ? stream.copy : stream.main) = &file;
  return stream;
}

std::optional<Error> Forwarder::error() const {
  const std::lock_guard lock(mutex_);
  return error_;
}

void Forwarder::start() {
  thread_ = std::thread([this] {
    loop_.run();
    finished_ = true;
    on_change_.notify();
  });
}

bool Forwarder::finished() {
  if (finished_ && thread_.joinable()) thread_.join();
  return !thread_.joinable() && finished_;
}

void Forwarder::feed(Piece piece) {
  const std::lock_guard lock(mutex_);
  if (fed_.empty()) requests_.notify();
  fed_bytes_ += sizeof piece + piece.bytes.size();
  if (!fed_.empty() && fed_.back().stream == piece.stream && !fed_.back().bytes.empty() &&
      !piece.bytes.empty())
    fed_.back().bytes += piece.bytes;
  else
    fed_.push_back(std::move(piece));
}

bool Forwarder::is_backed_up() const {
  const std::lock_guard lock(mutex_);
  return fed_bytes_ > most_fed_bytes;
}

void Forwarder::post(const std::string &line) {
  feed({.stream = own_stream, .bytes = line + '\n'});
}

void Forwarder::finish(const std::string &last_line) {
  const std::lock_guard lock(mutex_);
  if (!last_line.empty()) last_line_ = last_line + '\n';
  finishing_ = true;
  requests_.notify();
}

void Forwarder::take_pieces() {
  std::unique_lock lock(mutex_);
  const std::vector<Piece> pieces = std::exchange(fed_, {});
  if (std::exchange(fed_bytes_, 0) > most_fed_bytes) on_change_.notify();
  lock.unlock();
  for (const Piece &piece : pieces) take(piece);
}

void Forwarder::take_requests() {
  std::unique_lock lock(mutex_);
  const std::string last_line = last_line_;
  const bool finishing = finishing_;
  lock.unlock();

  take_pieces();
  if (!finishing) return;
  const auto drain = [this](RankOutput &stream) {
    while (stream.source && read_from(stream))
      if (stream.is_paused) flush(stream);
    flush(stream);
  };
  if (destination_.in_mid_line != nullptr) drain(*destination_.in_mid_line);
  for (RankOutput &stream : streams_) drain(stream);
  close_files();
  emit(own_, last_line);
  // NFS reports a full disk or quota only when a descriptor of the file is closed.
  const int copy = fcntl(destination_.descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && close(copy) != 0) note_failure(destination_);
  loop_.stop();
}

bool Forwarder::read_from(RankOutput &stream) {
  std::array<char, 65536> buffer;
  const ssize_t count = read(stream.source.get(), buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return false;
  if (count <= 0) {
    loop_.unwatch(stream.source.get());
    stream.source = {};
  }
  add_bytes(stream, std::string_view(buffer.data(), std::max<ssize_t>(count, 0)));
  return count > 0;
}

void Forwarder::take(const Piece &piece) {
  if (piece.stream == own_stream) return emit(own_, piece.bytes);
  const auto [entry, is_new] = fed_streams_.try_emplace(piece.stream);
  if (is_new) {
    add(piece.route);
    entry->second = std::prev(streams_.end());
  }
  RankOutput &stream = *entry->second;
  stream.is_fed = !piece.is_last;
  stream.has_paused = piece.bytes.empty();
  add_bytes(stream, piece.bytes);
  if (!stream.unwritten.empty() || stream.main->in_mid_line == &stream) return;
  if (stream.copy != nullptr && stream.copy->in_mid_line == &stream) return;
  streams_.erase(entry->second);
  fed_streams_.erase(entry);
}

void Forwarder::add_bytes(RankOutput &stream, std::string_view bytes) {
  if (stream.unwritten.empty()) stream.unwritten_since = EventLoop::Clock::now();
  stream.unwritten += bytes;
  const bool held_up_others = stream.main->in_mid_line == &stream;
  write_what_is_due(stream);
  if (held_up_others && stream.main->in_mid_line == nullptr)
    for (RankOutput &other : streams_) write_what_is_due(other);
}

bool Forwarder::must_wait(const RankOutput &stream) const {
  // A stream without a pipe cannot be paused, so it stops waiting once it holds too much.
  if (stream.is_fed && stream.unwritten.size() > longest_whole_line) return false;
  if (to_terminal_ && stream.main == &destination_) return false;
  // A line is waited for only once, or a progress bar would slow down all other output.
  const RankOutput *other = stream.main->in_mid_line;
  return other != nullptr && other != &stream && other->is_open() && !other->was_broken &&
         EventLoop::Clock::now() - stream.unwritten_since < wait_for_end_of_line;
}

void Forwarder::write_what_is_due(RankOutput &stream) {
  std::string &text = stream.unwritten;
  if (!text.empty() && !must_wait(stream)) {
    if (const std::size_t whole = text.rfind('\n') + 1; whole > 0) {
      emit(stream, std::string_view(text).substr(0, whole));
      text.erase(0, whole);
      stream.unwritten_since = EventLoop::Clock::now();
    }
    if (!stream.is_open() || stream.has_paused || text.size() > longest_whole_line) flush(stream);
  }

  const bool is_full = text.size() > longest_whole_line;
  if (stream.source && std::exchange(stream.is_paused, is_full) != is_full) {
    if (is_full)
      loop_.unwatch(stream.source.get());
    else
      loop_.watch(stream.source.get(), [this, &stream] { read_from(stream); });
  }
  if (!text.empty() && !std::exchange(look_is_due_, true))
    loop_.after(prompt_delay, [this] { look_at_unwritten(); });
}

void Forwarder::look_at_unwritten() {
  look_is_due_ = false;
  for (RankOutput &stream : streams_) {
    if (stream.unwritten.empty()) continue;
    // The end of the line may have arrived while this thread was blocked in writing.
    if (stream.source && !stream.is_paused) read_from(stream);
    write_what_is_due(stream);
    if (!stream.is_fed && EventLoop::Clock::now() - stream.unwritten_since >= prompt_delay &&
        !must_wait(stream))
      flush(stream);
  }
}

void Forwarder::flush(RankOutput &stream) { emit(stream, std::exchange(stream.unwritten, {})); }

void Forwarder::emit(RankOutput &stream, std::string_view text) {
  if (text.empty()) return;
  emit(stream, text, *stream.main);
  if (stream.copy != nullptr) emit(stream, text, *stream.copy);
}

void Forwarder::emit(RankOutput &stream, std::string_view text, Destination &destination) {
  RankOutput *&in_mid_line = destination.in_mid_line;
  const std::string label = fill_in_time(stream.label);
  std::string output;
  if (in_mid_line != nullptr && in_mid_line != &stream) {
    output += '\n';
    in_mid_line->was_broken = true;
  }
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
    if (in_mid_line != &stream) output += label;
    output += line;
    in_mid_line = line.ends_with('\n') ? nullptr : &stream;
    if (in_mid_line == nullptr) stream.was_broken = false;
    text.remove_prefix(line.size());
  }
  write_out(destination, output);
}

void Forwarder::open_file(Destination &file) {
  if (open_files_.size() == most_open_files) close_files();
  file.descriptor = open(file.name.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  file.descriptor < 0 ? note_failure(file) : open_files_.push_back(&file);
}

void Forwarder::close_files() {
  for (Destination *file : std::exchange(open_files_, {}))
    if (close(std::exchange(file->descriptor, -1)) != 0) note_failure(*file);
}

void Forwarder::write_out(Destination &destination, std::string_view text) {
  if (destination.descriptor < 0 && !destination.failed) open_file(destination);
  while (!text.empty() && !destination.failed) {
    const std::string_view piece = &destination == &destination_ ? first_lines(text) : text;
    const ssize_t count = write(destination.descriptor, piece.data(), piece.size());
    if (count >= 0) {
      text.remove_prefix(count);
      bytes_written_ += count;
    } else if (errno == EAGAIN) {
      pollfd room{.fd = destination.descriptor, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      note_failure(destination);
    }
  }
}

void Forwarder::note_failure(Destination &destination) {
  const int cause = errno;
  destination.failed = true;
  const std::lock_guard lock(mutex_);
  if (!error_)
    error_.emplace(fmt::format("cannot write {}: {}", destination.name, std::strerror(cause)),
                   cause == EPIPE ? status_for_signal(SIGPIPE) : 1);
  on_change_.notify();
}

} // namespace weft::mpiexec
