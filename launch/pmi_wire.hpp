// PMI-1 on the wire: lines of space-separated name=value fields, the first of which is `cmd`.
//
// Weft's mpiexec adds `weft_launcher=PID` to its answer to `init`. That announces that it
//   - answers requests from a rank that is in a barrier,
//   - accepts `init` again after `finalize`,
//   - prints the text of `cmd=tell text=HEX` once per job, and does not answer,
//   - prints the `text=HEX` of the job's first `abort`,
//   - starts a job for `cmd=spawn size=N hosts=H parent=P command=HEX`, whose fields are those of a
//     weft_launch; each word of the command ends in a zero byte.
// It also adds `weft_round=N`, how often this rank has said `init`, and `weft_seed=HEX`, which is
// the same for all ranks in that round. With those it
//   - serves `cmd=announce may_exit=0|1` and `cmd=stage rank=R`, which are as in weft_boot,
//   - adds `whole=0|1` to `barrier_out`.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace weft::pmi {

inline std::optional<int> parse_integer(std::string_view text, int base = 10) {
  int number = 0;
  const char *end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

inline std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) {
    text += digits[byte / 16];
    text += digits[byte % 16];
  }
  return text;
}

inline std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    const std::optional<int> byte = parse_integer(text.substr(0, 2), 16);
    if (!byte || text.starts_with('-')) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

// Servers order and omit fields as they please, so they are found by name.
class WireMessage {
public:
  explicit WireMessage(std::string line) : line_(std::move(line)) {}

  // Empty if there is no such field.
  std::string_view field(std::string_view name) const {
    for (std::string_view rest = line_; !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find(' '));
      if (word.starts_with(name) && word.substr(name.size()).starts_with('='))
        return word.substr(name.size() + 1);
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    }
    return {};
  }
  int number(std::string_view name, int otherwise) const {
    return parse_integer(field(name)).value_or(otherwise);
  }
  // The bytes of a field that is written in hex. Empty if it is missing, or is not hex.
  std::string decoded(std::string_view name) const { return from_hex(field(name)).value_or(""); }

  std::string_view command() const { return field("cmd"); }
  bool succeeded() const { return number("rc", 0) == 0; }
  const std::string &line() const { return line_; }

private:
  std::string line_;
};

// Cuts a stream of bytes into messages.
class LineBuffer {
public:
  void add(std::string_view bytes) { unread_ += bytes; }
  std::size_t unread_bytes() const { return unread_.size(); }

  std::optional<WireMessage> take() {
    const std::size_t end = unread_.find('\n');
    if (end == std::string::npos) return std::nullopt;
    WireMessage message(unread_.substr(0, end));
    unread_.erase(0, end + 1);
    return message;
  }

private:
  std::string unread_;
};

} // namespace weft::pmi
