#include "tools/mpiexec/remote/uplink.hpp"

#include <fcntl.h>

#include <cerrno>

namespace weft::mpiexec {

Uplink::Uplink(EventLoop &loop, int rank, EventLoop::Handler on_broken)
    : loop_(loop), rank_(rank), on_broken_(std::move(on_broken)) {
  frames::prepare_stream(O_NONBLOCK);
  renew_watches();
}

Descriptor Uplink::add_stream(frames::Stream stream) {
  Pipe pipe = open_pipe();
  fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  sources_.push_back({stream, std::move(pipe.reader)});
  renew_watches();
  return std::move(pipe.writer);
}

void Uplink::note(const std::string &line) {
  for (Source &source : sources_) read_from(source);
  frames::encode(unwritten_, rank_, frames::Stream::notes, line + '\n');
  write_some();
}

void Uplink::close(EventLoop::Handler on_written) {
  for (Source &source : sources_) end(source);
  on_written_ = std::move(on_written);
  write_some();
}

void Uplink::end(Source &source) {
  loop_.unwatch(source.pipe.get());
  source.pipe = {};
}

void Uplink::read_from(Source &source) {
  if (!source.pipe) return;
  const std::optional<std::string> bytes = read_available(source.pipe);
  if (!bytes) return end(source);
  if (bytes->empty()) return;
  frames::encode(unwritten_, rank_, source.stream, *bytes);
  if (!source.in_mid_line || bytes->find('\n') != std::string::npos)
    source.line_began = EventLoop::Clock::now();
  source.in_mid_line = !bytes->ends_with('\n');
  if (source.in_mid_line) look_for_pause_later();
}

void Uplink::look_for_pause_later() {
  if (!std::exchange(look_is_due_, true)) loop_.after(prompt_delay, [this] { look_for_pause(); });
}

// Sends an empty frame for each line that has stayed unfinished, since it may be a prompt. A rank
// whose output is being held back has not paused.
void Uplink::look_for_pause() {
  look_is_due_ = false;
  for (Source &source : sources_) {
    if (!waiting_) read_from(source);
    if (!source.in_mid_line) continue;
    if (waiting_ || EventLoop::Clock::now() - source.line_began < prompt_delay) {
      look_for_pause_later();
    } else {
      frames::encode(unwritten_, rank_, source.stream, "");
      source.in_mid_line = false;
    }
  }
  write_some();
}

void Uplink::write_some() {
  unwritten_.erase(0, unwritten_.size() - frames::write_out(unwritten_).size());
  if (is_backed_up() && errno != EAGAIN) return on_broken_();
  if (std::exchange(waiting_, is_backed_up()) != is_backed_up()) renew_watches();
  if (!waiting_ && on_written_) on_written_();
}

void Uplink::renew_watches() {
  loop_.unwatch(STDERR_FILENO);
  if (waiting_)
    loop_.watch(
        STDERR_FILENO, [this] { write_some(); }, EPOLLOUT);
  else
    loop_.watch(STDERR_FILENO, on_broken_, EPOLLHUP);
  for (Source &source : sources_) {
    loop_.unwatch(source.pipe.get());
    if (waiting_ || !source.pipe) continue;
    loop_.watch(source.pipe.get(), [this, &source] {
      read_from(source);
      write_some();
    });
  }
}

} // namespace weft::mpiexec
