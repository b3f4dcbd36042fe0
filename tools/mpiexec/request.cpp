#include "tools/mpiexec/request.hpp"

#include "tools/mpiexec/parameter_flags.hpp"
#include "tools/mpiexec/placement.hpp"
#include "tools/mpiexec/rank_list.hpp"
#include "tools/mpiexec/text.hpp"
#include "tools/mpiexec/text_file.hpp"
#include "tools/open_mpi_settings.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

// Returns the options of one section by itself, and so finds its mistakes.
Options parse_alone(const Words &words) {
  Parser parser{.rest = words};
  parser.take_section();
  return std::move(parser.options);
}

// ---- Variables ----

// Whether the user's own flags say where the ranks go. A mapping from the environment would then be
// only partly replaced.
bool maps_ranks(const Options &options) {
  const Mapping &mapping = options.mapping;
  return mapping.has_policy || mapping.ranks_per_host != 0 || mapping.ranks_each != 0 ||
         mapping.cpus_per_rank != 0 || mapping.spread != Spread::fill ||
         options.rank_list.kind != RankList::Kind::none;
}

Words flags_from_environment(const Options &typed) {
  Words flags;
  for (const tools::LauncherSetting &setting : tools::launcher_settings)
    for (const std::string &name : split(setting.names, " ")) try {
        const std::string value =
            environment_value((std::string(params::open_mpi_prefix) + name).c_str());
        if (value.empty()) continue;
        const Words more = flags_for_parameter({name, value}).value();
        if (!maps_ranks(parse_alone(more)) || !maps_ranks(typed)) append(flags, more);
      } catch (const Error &) {
        continue; // What Weft cannot honour must do no harm, since the user may not have set it.
      }
  return flags;
}

// ---- Tune files ----

struct Tuning {
  Words flags;
  std::vector<params::Setting> settings;

  void set(const params::Variable &parameter, const std::string &place) {
    if (const std::optional<Words> more = flags_for_parameter(parameter)) return add(*more);
    settings.push_back({parameter.name, parameter.value, place});
  }

  void add(const Words &more) {
    parse_alone(more);
    append(flags, more);
  }
};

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
    return tuning.set({name, join(quoted_words(*value), " ")}, place);
  }
  const Words words = quoted_words(line);
  for (Parser parser{.rest = words}; !parser.rest.empty();) {
    const std::string flag = parser.value();
    if (find_flag(flag) == find_flag("--mca")) {
      tuning.set(parser.assignment(parser.value()), place);
    } else if (flag == "-x" || flag == "--x") {
      std::string variable = parser.value();
      // Blanks may stand around the "=".
      if (!parser.rest.empty() && parser.rest.front() == "=") variable += parser.value();
      if (variable.ends_with('=') && !parser.rest.empty() && !parser.rest.front().starts_with('-'))
        variable += parser.value();
      tuning.add({"-x", variable});
    } else {
      throw Error(
          fmt::format("a tune file takes only --mca and -x, not {}", params::excerpt(flag)));
    }
  }
}

// ---- Files of sections ----

// The words of each section, after a colon. As in Open MPI and Hydra, quotes mean nothing here.
Words read_sections(const Options &options) {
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
  for_each_line(options.section_file, "file", [&](const std::string &line, const std::string &) {
    const Words words = split(without_comment(line), " ");
    for (auto first = words.begin(); first < words.end();) {
      const auto end = std::find(first, words.end(), ":");
      add({first, end});
      first = end == words.end() ? end : end + 1;
    }
  });
  if (sections.empty() || !unfinished.empty())
    throw Error(fmt::format("{} ends without a program to run", options.section_file));
  return sections;
}

} // namespace

Request read_request(const Words &typed, bool is_spawned) {
  const Options first_look = parse_command_line(typed);
  if (first_look.action != Options::Action::run && first_look.action != Options::Action::dry_run)
    return {first_look, typed};
  if (!first_look.section_file.empty() && std::ranges::count(typed, ":") != 0)
    throw Error(fmt::format("{} names the programs, so no other section can stand beside it",
                            first_look.section_file));

  Tuning tuning;
  for (const std::string &path : first_look.tune_files)
    for_each_line(path, "tune file", [&](const std::string &line, const std::string &place) {
      tune(tuning, line, place);
    });

  // A later flag wins.
  Words arguments = is_spawned ? Words() : flags_from_environment(first_look);
  append(arguments, tuning.flags);
  append(arguments, typed);
  if (!first_look.section_file.empty()) append(arguments, read_sections(first_look));
  Options options = parse_command_line(arguments);

  ListedRanks listed = read_rank_list(options);
  if (!listed.slots.empty()) {
    listed.slots.resize(length_of_cycle(listed.slots)); // So a regular job's stay short.
    arguments.insert(arguments.begin(), "--slots-of-ranks=" + join(listed.slots, "/"));
    options = parse_command_line(arguments);
  }
  options.rank_list.hosts = std::move(listed.hosts);
  options.parameters.tuned = std::move(tuning.settings);
  excuse_open_mpi_parameters(options.parameters);
  return {std::move(options), std::move(arguments)};
}

} // namespace weft::mpiexec
