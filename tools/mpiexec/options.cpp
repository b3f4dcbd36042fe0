#include "tools/mpiexec/options.hpp"

#include "framework/base/params/value.hpp"
#include "tools/mpiexec/parser.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

std::string_view without_dashes(std::string_view word) {
  return word.substr(word.starts_with("--") ? 2 : word.starts_with('-') ? 1 : 0);
}

[[noreturn]] void refuse_unknown_flag(const std::string &typed) {
  Words long_names;
  for (const Flag &flag : all_flags())
    for (const std::string &name : split(flag.names, " "))
      // Every short name is near every other.
      if (without_dashes(name).size() > 3 && !flag.help.empty()) long_names.push_back(name);
  const std::string guess = params::did_you_mean(typed, long_names);
  throw Error(fmt::format("mpiexec has no flag {}{}", typed,
                          guess.empty() ? "; mpiexec --help lists those it has" : guess));
}

// Gives the sections of a file what the flags beside it say, unless they say otherwise.
void share_first_section(Options &options) {
  const Program &common = options.beside_file = options.programs.front();
  options.programs.erase(options.programs.begin());
  for (Program &program : options.programs) {
    if (!program.host_lists.empty() && program.host_files.empty())
      program.host_files = common.host_files;
    program.variables.insert(common.variables.begin(), common.variables.end());
    if (!program.inherited_names) program.inherited_names = common.inherited_names;
    if (program.directory.empty()) program.directory = common.directory;
    if (program.search_path.empty()) program.search_path = common.search_path;
  }
}

void finish(Parser &parser) {
  Options &options = parser.options;
  if (!options.section_file.empty()) {
    if (!options.programs.front().command.empty())
      throw Error(fmt::format("{} names the programs, so {} cannot stand beside it",
                              options.section_file, options.programs.front().command.front()));
    if (options.programs.size() == 1) return; // The file has yet to be read.
    share_first_section(options);
  }
  for (Program &program : options.programs) {
    if (program.command.empty())
      throw Error("no program to run: write mpiexec -n N PROGRAM, or see mpiexec --help");
    program.command.insert(program.command.begin(), parser.wrapper.begin(), parser.wrapper.end());
  }
  if (!parser.slots_of_ranks.empty()) {
    options.mapping.pinning = Mapping::Pinning::of_each_rank;
    options.mapping.cpu_lists = parser.slots_of_ranks;
  }
  if (options.mapping.pinning == Mapping::Pinning::in_order && options.mapping.cpu_set.empty())
    throw Error("binding in order needs the CPUs: add --cpu-list, or --map-by pe-list=CPUS");

  OutputOptions &output = options.output;
  if (!parser.stamp.empty() || !parser.tag.empty())
    output.label += parser.stamp + parser.tag + "<%s>:" + parser.after_tag;
  output.stays_on_hosts =
      parser.files_are_for_each_rank && !output.shows_filed_lines && output.label.empty();
}

// Turns "1:30:00" into "5400". Any other text stays as it is.
std::string in_seconds(std::string_view text) {
  constexpr std::array seconds_in{1, 60, 3600, 86400};
  const Words fields = split(text, ":");
  if (fields.size() < 2 || fields.size() > seconds_in.size()) return std::string(text);
  std::int64_t seconds = 0;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const std::int64_t count = pmi::parse_integer(fields[fields.size() - 1 - index]).value_or(-1);
    if (count < 0) return std::string(text);
    seconds += count * seconds_in.at(index);
  }
  return std::to_string(seconds);
}

} // namespace

const Flag *find_flag(std::string_view name) {
  for (const Flag &flag : all_flags())
    for (const std::string &known : split(flag.names, " "))
      if (without_dashes(known) == without_dashes(name)) return &flag;
  return nullptr;
}

std::string Parser::take() {
  std::string word = rest.front();
  rest = rest.subspan(1);
  return word;
}

std::string Parser::value() {
  if (attached) return std::exchange(attached, std::nullopt).value();
  if (rest.empty()) throw Error("a value is missing");
  return take();
}

std::string Parser::value_for_job(std::string_view flag) {
  std::string text = value();
  const auto [section, earlier] = std::exchange(job_wide[flag], {options.programs.size(), text});
  if (section != 0 && section != options.programs.size() && earlier != text)
    throw Error(
        fmt::format("it holds for the whole job, so it cannot be both {} and {}; --rankfile "
                    "places each rank by itself",
                    earlier, text));
  return text;
}

params::Variable Parser::assignment(const std::string &word) {
  const std::size_t end = word.find('=');
  if (word.empty() || end == 0) throw Error("the name is missing");
  return {word.substr(0, end), end == std::string::npos ? value() : word.substr(end + 1)};
}

void Parser::assign(Variables &variables, const std::string &word) {
  const params::Variable variable = assignment(word);
  variables[variable.name] = variable.value;
}

void Parser::take_flag() {
  std::string word = take();
  // Open MPI 5 takes -n4.
  if (word.size() > 2 && pmi::parse_integer(word.substr(2)) && word.find_first_of("ncN") == 1)
    word.insert(word.begin() + 2, '=');
  const std::size_t end = word.find('=');
  const std::string typed = word.substr(0, end);
  const Flag *flag = find_flag(typed);
  if (flag == nullptr) refuse_unknown_flag(typed);
  if (end != std::string::npos) attached = word.substr(end + 1);
  in_context(typed, [&] {
    if (flag->kind == Flag::Kind::refused) throw Error(std::string(flag->help));
    if (flag->apply != nullptr)
      flag->apply(*this);
    else if (!flag->values.empty())
      value();
    if (attached) throw Error("this flag takes no value");
  });
}

void Parser::take_section() {
  options.programs.emplace_back();
  while (!rest.empty() && rest.front().starts_with('-') && rest.front() != "--") take_flag();
  if (!rest.empty() && rest.front() == "--") take();
  while (!rest.empty() && rest.front() != ":") program().command.push_back(take());
}

void Parser::apply(const Words &flags) {
  const auto after = std::exchange(rest, flags);
  while (!rest.empty()) take_flag();
  rest = after;
}

Options parse_alone(const Words &words) {
  Parser parser{.rest = words};
  parser.take_section();
  return std::move(parser.options);
}

Options parse_command_line(const Words &arguments) {
  Parser parser{.rest = arguments};
  parser.take_section();
  while (!parser.rest.empty()) {
    parser.rest = parser.rest.subspan(1);
    parser.take_section();
  }
  const Options::Action action = parser.options.action;
  if (action == Options::Action::run || action == Options::Action::dry_run) finish(parser);
  return std::move(parser.options);
}

std::chrono::seconds parse_timeout(std::string_view text) {
  const params::Domain timeouts({.name = "timeout", .type = WEFT_PARAM_DURATION});
  const std::chrono::nanoseconds time(
      timeouts.parse(in_seconds(text)).value_or(params::Value{}).number);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  if (seconds != time || seconds.count() < 1 || seconds.count() > largest_count)
    throw Error(fmt::format("'{}' is not a time in whole seconds from 1 to {}, such as 90, 90s, "
                            "10min, 2h or 1:30:00",
                            text, largest_count));
  return seconds;
}

} // namespace weft::mpiexec
