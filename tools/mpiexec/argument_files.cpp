#include "tools/mpiexec/argument_files.hpp"

#include "tools/mpiexec/parameter_flags.hpp"
#include "tools/mpiexec/text.hpp"
#include "tools/mpiexec/text_file.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

void add(Tuning &tuning, const Words &flags) {
  parse_alone(flags);
  append(tuning.flags, flags);
}

void set(Tuning &tuning, const params::Variable &parameter, const std::string &place) {
  if (const std::optional<Words> flags = flags_for_parameter(parameter)) return add(tuning, *flags);
  tuning.settings.push_back({parameter.name, parameter.value, place});
}

// Words between blanks. Either kind of quote makes one word of several.
Words quoted_words(const std::string &line) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (const char letter : line) {
    if (quote == 0 && letter == ' ') {
      in_word = false;
      continue;
    }
    if (quote == 0 && letter == '#' && !in_word) break;
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote)
      quote = quote == 0 ? letter : '\0';
    else
      words.back() += letter;
  }
  if (quote != 0) throw Error(fmt::format("a {} has no partner", quote));
  return words;
}

// "NAME = VALUE", or any number of "--mca NAME VALUE" and "-x NAME[=VALUE]".
void tune(Tuning &tuning, const std::string &line, const std::string &place) {
  if (without_comment(line).empty()) return;
  if (!line.starts_with('-')) {
    const auto [name, value] = name_and_value(line);
    if (!value || name.empty() || name.find(' ') != name.npos)
      throw Error(fmt::format("'{}' is not NAME = VALUE, --mca NAME VALUE or -x NAME=VALUE",
                              params::excerpt(line)));
    return set(tuning, {name, join(quoted_words(*value), " ")}, place);
  }
  const Words words = quoted_words(line);
  for (Parser parser{.rest = words}; !parser.rest.empty();) {
    const std::string flag = parser.value();
    if (find_flag(flag) == find_flag("--mca")) {
      set(tuning, parser.assignment(parser.value()), place);
    } else if (flag == "-x" || flag == "--x") {
      std::string variable = parser.value();
      // Blanks may stand around the "=".
      if (!parser.rest.empty() && parser.rest.front() == "=") variable += parser.value();
      if (variable.ends_with('=') && !parser.rest.empty() && !parser.rest.front().starts_with('-'))
        variable += parser.value();
      add(tuning, {"-x", variable});
    } else {
      throw Error(
          fmt::format("a tune file takes only --mca and -x, not {}", params::excerpt(flag)));
    }
  }
}

} // namespace

Tuning read_tune_files(const Words &paths) {
  Tuning tuning;
  for (const std::string &path : paths)
    for_each_line(path, "tune file", [&](const std::string &line, const std::string &place) {
      tune(tuning, line, place);
    });
  return tuning;
}

Words read_sections(const std::string &path) {
  Words sections, unfinished;
  const auto add = [&](const Words &words) {
    append(unfinished, words);
    const Options alone = parse_alone(unfinished);
    if (!alone.section_file.empty() || !alone.tune_files.empty())
      throw Error("a file of arguments cannot name another; give that on the command line");
    // Flags on a line of their own belong to the next program.
    if (alone.programs.front().command.empty()) return;
    sections.emplace_back(":");
    append(sections, std::exchange(unfinished, {}));
  };
  for_each_line(path, "file", [&](const std::string &line, const std::string &) {
    const Words words = split(without_comment(line), " ");
    for (auto first = words.begin(); first < words.end();) {
      const auto end = std::find(first, words.end(), ":");
      add({first, end});
      first = end == words.end() ? end : end + 1;
    }
  });
  if (sections.empty() || !unfinished.empty())
    throw Error(fmt::format("{} ends without a program to run", path));
  return sections;
}

} // namespace weft::mpiexec
