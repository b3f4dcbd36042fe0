#include "tools/mpiexec/remote/frames.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <utility>

namespace weft::mpiexec::frames {
namespace {

constexpr char mark = '\x1e', escape = '\x1d';

// An escape is followed by a letter for a control character, as in "^J", or by a count of zero
// bytes.
constexpr unsigned char control_offset = '@', zeros_offset = 0x80;
constexpr std::size_t most_zeros = 0x7f;

bool needs_escape(char byte) { return static_cast<unsigned char>(byte) < ' '; }

// Moves bytes to the end of `frames`, for as long as that stays within `full_size`.
void fill(std::string &frames, std::size_t full_size, std::string_view &bytes) {
  while (!bytes.empty() && frames.size() + 2 <= full_size) {
    const std::string_view fitting = bytes.substr(0, full_size - frames.size());
    std::size_t taken = std::ranges::find_if(fitting, needs_escape) - fitting.begin();
    if (taken != 0) {
      frames += bytes.substr(0, taken);
    } else {
      const std::string_view run = bytes.substr(0, most_zeros);
      const std::size_t zeros = std::min(run.find_first_not_of('\0'), run.size());
      frames += escape;
      frames += static_cast<char>(zeros != 0 ? zeros_offset + zeros : control_offset + bytes[0]);
      taken = std::max<std::size_t>(zeros, 1);
    }
    bytes.remove_prefix(taken);
  }
}

} // namespace

void encode(std::string &frames, int rank, Stream stream, std::string_view bytes) {
  const std::string header = mark + std::to_string(rank) + static_cast<char>(stream);
  do {
    const std::size_t full_size = frames.size() + longest - 1;
    frames += header;
    fill(frames, full_size, bytes);
    frames += '\n';
  } while (!bytes.empty());
}

void prepare_stream(int flags) {
  fcntl(STDERR_FILENO, F_SETFL, flags | (std::getenv(packets_variable) != nullptr ? O_DIRECT : 0));
}

// A pipe takes each piece whole or not at all, so it never holds half a frame.
std::string_view write_out(std::string_view frames) {
  while (!frames.empty()) {
    const ssize_t count = write(STDERR_FILENO, frames.data(), frames.rfind('\n', PIPE_BUF - 1) + 1);
    if (count < 0) break;
    frames.remove_prefix(count);
  }
  return frames;
}

void Decoder::add(std::string_view bytes) {
  const std::string all = std::exchange(unfinished_, {}).append(bytes);
  for (std::string_view rest = all; !rest.empty();) {
    if (rest.front() == mark) {
      const std::size_t end = rest.substr(0, longest).find('\n');
      if (end == std::string_view::npos && rest.size() < longest) {
        unfinished_ = rest;
        return;
      }
      if (end != std::string_view::npos && decode(rest.substr(1, end - 1))) {
        rest.remove_prefix(end + 1);
        continue;
      }
    }
    const std::string_view text = rest.substr(0, rest.find(mark, 1));
    observer_.on_text(text);
    rest.remove_prefix(text.size());
  }
}

// Takes what lies between the mark and the newline. Returns whether it is a frame.
bool Decoder::decode(std::string_view line) {
  int rank = -1;
  line.remove_prefix(std::from_chars(line.begin(), line.end(), rank).ptr - line.begin());
  if (rank < 0 || line.find_first_of("oens") != 0 || line.find(mark) != std::string_view::npos)
    return false;
  const auto stream = static_cast<Stream>(line.front());
  bytes_.clear();
  line.remove_prefix(1);
  for (std::size_t at = 0; (at = line.find(escape)) != std::string_view::npos;) {
    if (at + 1 == line.size()) return false;
    bytes_ += line.substr(0, at);
    const auto code = static_cast<unsigned char>(line[at + 1]);
    if (code >= zeros_offset)
      bytes_.append(code - zeros_offset, '\0');
    else
      bytes_ += static_cast<char>(code - control_offset);
    line.remove_prefix(at + 2);
  }
  observer_.on_frame(rank, stream, bytes_ += line);
  return true;
}

} // namespace weft::mpiexec::frames
