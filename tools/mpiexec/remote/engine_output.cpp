#include "tools/mpiexec/remote/engine_output.hpp"

#include "tools/mpiexec/text.hpp"

#include <fcntl.h>

namespace weft::mpiexec {
namespace {

constexpr std::array streams{STDOUT_FILENO, STDERR_FILENO};

} // namespace

Children::StandardStreams EngineOutput::open() {
  Children::StandardStreams engines;
  for (const int stream : streams) {
    Pipe pipe = open_pipe();
    fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
    sources_.at(stream) = std::move(pipe.reader);
    engines.at(stream) = std::move(pipe.writer);
    watch(stream);
  }
  return engines;
}

void EngineOutput::watch(int stream) {
  loop_.watch(sources_.at(stream).get(), [this, stream] {
    read_from(stream);
    if (!output_.is_backed_up()) return;
    is_paused_ = has_paused_ = true;
    for (const int each : streams) loop_.unwatch(sources_.at(each).get());
  });
}

void EngineOutput::resume_if_possible() {
  if (!is_paused_ || output_.is_backed_up()) return;
  is_paused_ = false;
  for (const int stream : streams)
    if (sources_.at(stream)) watch(stream);
}

void EngineOutput::drain() {
  for (const int stream : streams) {
    read_from(stream);
    loop_.unwatch(std::exchange(sources_.at(stream), {}).get());
  }
}

void EngineOutput::read_from(int stream) {
  Descriptor &source = sources_.at(stream);
  if (!source) return;
  const std::optional<std::string> bytes = read_available(source);
  if (!bytes) {
    loop_.unwatch(source.get());
    source = {};
  } else if (stream == STDERR_FILENO) {
    decoder_.add(*bytes);
  } else if (!bytes->empty()) {
    take_message(stream, *bytes);
  }
}

void EngineOutput::on_frame(int rank, frames::Stream stream, std::string_view bytes) {
  if (rank >= job_size_) return;
  observer_.on_frame_from(rank);
  if (stream == frames::Stream::output) output_.feed(rank, STDOUT_FILENO, bytes);
  if (stream == frames::Stream::errors) output_.feed(rank, STDERR_FILENO, bytes);
  if (stream != frames::Stream::notes) return;
  pmi::LineBuffer &notes = unfinished_notes_[rank];
  notes.add(bytes);
  while (const std::optional<pmi::WireMessage> note = notes.take()) observer_.on_note(rank, *note);
  if (notes.unread_bytes() == 0) unfinished_notes_.erase(rank);
}

void EngineOutput::take_message(int stream, std::string_view text) {
  constexpr std::size_t most_kept = 4096;
  if (shows_messages_) {
    output_.feed(Output::no_rank, stream, text);
    output_.feed(Output::no_rank, stream, "");
  } else {
    messages_ += text.substr(0, most_kept - messages_.size());
  }
  observer_.on_engine_message();
}

// Engines draw boxes around their messages, which are left out.
std::string EngineOutput::messages() const {
  constexpr int most_lines = 4;
  std::string lines;
  int count = 0;
  for (const std::string &line : split(messages_, "\r\n"))
    if (line.find_first_not_of(" \t-=*") != std::string::npos && ++count <= most_lines)
      lines += "\n  " + line;
  return lines;
}

} // namespace weft::mpiexec
