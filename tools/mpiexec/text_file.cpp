#include "tools/mpiexec/text_file.hpp"

#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <fstream>

namespace weft::mpiexec {
namespace {

constexpr std::size_t longest_line = 1 << 16;
constexpr int most_lines = 1 << 22;
constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string with_plain_blanks(std::string_view line) {
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  std::string plain;
  for (; !line.empty(); line.remove_prefix(line.starts_with(no_break_space) ? 2 : 1))
    plain += line.starts_with('\t') || line.starts_with(no_break_space) ? ' ' : line.front();
  return std::string(params::trim(plain));
}

// Ends at LF, CR or CRLF. Empty at the end of the file.
std::optional<std::string> next_line(std::istream &file) {
  std::string line;
  for (char letter = 0; file.get(letter);) {
    if (letter == '\r' && file.peek() == '\n') continue;
    if (letter == '\n' || letter == '\r') return line;
    if (letter == '\0') throw Error("this is not plain text; if it is UTF-16, save it as UTF-8");
    if (line.size() == longest_line)
      throw Error(fmt::format("the line is over {} bytes", longest_line));
    line += letter;
  }
  if (line.empty()) return std::nullopt;
  return line;
}

} // namespace

void for_each_line(const std::string &path, std::string_view noun, const LineVisitor &visit) {
  std::ifstream file(path);
  for (int number = 1; file; ++number) {
    if (number > most_lines) throw Error(fmt::format("{} has over {} lines", path, most_lines));
    const std::string place = fmt::format("{}:{}", path, number);
    in_context(place, [&] {
      const std::string line = with_plain_blanks(next_line(file).value_or(""));
      if (!line.empty()) visit(line, place);
    });
  }
  if (!file.is_open() || file.bad()) checked(-1, fmt::format("read the {} {}", noun, path));
}

std::string without_comment(const std::string &line) {
  const std::string padded = ' ' + line;
  return std::string(
      params::trim(padded.substr(0, std::min(padded.find(" #"), padded.find(" //")))));
}

} // namespace weft::mpiexec
