#include "tools/mpiexec/help.hpp"

#include "tools/mpiexec/parser.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

using params::wrap;

std::string as_sentence(std::string_view words) {
  std::string sentence(words);
  sentence.front() = static_cast<char>(std::toupper(sentence.front()));
  return sentence + '.';
}

std::string description_of(const Flag &flag) {
  return std::string(params::trim(as_sentence(flag.help) + ' ' + std::string(flag.details)));
}

std::string lines_of(const Flag &flag) {
  if (flag.kind == Flag::Kind::heading) return fmt::format("\n{}:\n", flag.help);
  Words names = split(flag.names, " ");
  if (flag.kind != Flag::Kind::honoured)
    return wrap("  ", join(names, ", "), "  ") + wrap(std::string(27, ' '), flag.help);

  const std::string first = fmt::format("  {} {} ", names.front(), flag.values);
  names.erase(names.begin());
  std::string text = first.size() <= 27 ? wrap(fmt::format("{:27}", first), flag.help)
                                        : wrap("  ", first) + wrap(std::string(27, ' '), flag.help);
  if (!names.empty()) text += wrap(std::string(29, ' '), "also " + join(names, ", "));
  return text;
}

std::string in_roff(std::string_view text) {
  std::string escaped;
  for (const char letter : text)
    escaped += letter == '-' ? "\\-" : letter == '\'' ? "\\(aq" : std::string(1, letter);
  return escaped;
}

} // namespace

std::string usage(const std::string &topic) {
  if (const Flag *flag = find_flag(topic); flag != nullptr && !flag->help.empty()) {
    const char *fate = flag->kind == Flag::Kind::ignored   ? "Accepted and ignored. "
                       : flag->kind == Flag::Kind::refused ? "Refused. "
                                                           : "";
    return wrap("", fmt::format("{} {}", join(split(flag->names, " "), ", "), flag->values)) +
           wrap("    ", fate + description_of(*flag));
  }
  std::string text = "Usage: mpiexec [FLAG]... PROGRAM [ARGUMENT]... [: [FLAG]... PROGRAM ...]...\n"
                     "Starts an MPI job. Every flag may be written with one dash or two.\n"
                     "mpiexec --help FLAG says more about one.\n";
  for (const Flag &flag : all_flags())
    if (!flag.help.empty()) text += lines_of(flag);
  return text;
}

std::string manual_of_flags() {
  std::string text;
  for (const Flag &flag : all_flags()) {
    if (flag.kind == Flag::Kind::heading) text += fmt::format(".SS {}\n", flag.help);
    if (flag.kind == Flag::Kind::heading || flag.help.empty()) continue;
    text += fmt::format(".TP\n\\fB{}\\fR", in_roff(join(split(flag.names, " "), "\\fR, \\fB")));
    if (!flag.values.empty()) text += fmt::format(" \\fI{}\\fR", in_roff(flag.values));
    text += '\n' + in_roff(wrap("", description_of(flag)));
  }
  return text;
}

} // namespace weft::mpiexec
