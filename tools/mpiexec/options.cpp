#include "tools/mpiexec/options.hpp"

#include "framework/base/params/value.hpp"
#include "tools/mpiexec/abi.hpp"
#include "tools/mpiexec/mapping_flags.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <array>
#include <span>

namespace weft::mpiexec {
namespace {

// A walk along the command line, and what it has yielded so far.
struct Parser {
  std::span<const std::string> rest;
  std::optional<std::string> attached; // What followed the "=" of the current flag.
  Options options;

  Program &program() { return options.programs.back(); }

  std::string take() {
    std::string word = rest.front();
    rest = rest.subspan(1);
    return word;
  }

  std::string value() {
    if (attached) return std::exchange(attached, std::nullopt).value();
    if (rest.empty()) throw Error("a value is missing");
    return take();
  }

  // NAME=VALUE, or else NAME and VALUE as two words.
  params::Variable assignment(const std::string &word) {
    const std::size_t end = word.find('=');
    if (word.empty() || end == 0) throw Error("the name is missing");
    return {word.substr(0, end), end == std::string::npos ? value() : word.substr(end + 1)};
  }

  void assign(Variables &variables, const std::string &word) {
    const params::Variable variable = assignment(word);
    variables[variable.name] = variable.value;
  }

  void ranks_for_each(Level level, int ranks) {
    options.mapping.level = level;
    options.mapping.ranks_each = ranks;
  }
};

void export_variable(Parser &parser) {
  const std::string word = parser.value();
  const bool for_all = parser.options.programs.size() == 1;
  if (word.find('=') == std::string::npos)
    parser.options.exported_names.push_back(word);
  else
    parser.assign(for_all ? parser.options.variables : parser.program().variables, word);
}

void check(Parser &p) {
  if (!std::exchange(p.options.checks, true))
    p.options.parameters.pairs.push_back({"tool", "check"});
}

void set_parameter(Parser &parser) {
  auto [name, value] = parser.assignment(parser.value());
  // Open MPI's names for what is a flag here.
  if (name == "plm_rsh_agent" || name == "plm_ssh_agent")
    parser.options.remote_shell = value;
  else
    parser.options.parameters.pairs.push_back({std::move(name), std::move(value)});
}

// For flags that ask for what Weft always does.
void already_so(Parser & /*parser*/) {}

struct Flag {
  std::string_view names; // The first is the one that --help shows.
  std::string_view values;
  std::string_view help;
  void (*apply)(Parser &);
};

constexpr std::array flags{
    Flag{"-n -np -c", "N", "start N ranks of the program (default: one per slot)",
         [](Parser &p) { p.program().ranks = parse_count(p.value()); }},
    Flag{"--host -hosts -H", "A:2,B", "run on these hosts, each with its slots",
         [](Parser &p) { p.program().host_lists.push_back(p.value()); }},
    Flag{"--hostfile -machinefile -f", "FILE", "run on the hosts that the file lists",
         [](Parser &p) { p.program().host_files.push_back(p.value()); }},
    Flag{"--default-hostfile", "FILE", "the hosts of sections that name none",
         [](Parser &p) { p.options.default_host_file = p.value(); }},
    Flag{"--ppn -npernode -N -perhost", "N", "start N ranks on each host",
         [](Parser &p) { p.ranks_for_each(Level::host, parse_count(p.value())); }},
    Flag{"--pernode", "", "start one rank on each host",
         [](Parser &p) { p.ranks_for_each(Level::host, 1); }},
    Flag{"--npersocket", "N", "start N ranks on each socket",
         [](Parser &p) { p.ranks_for_each(Level::socket, parse_count(p.value())); }},
    Flag{"--map-by", "HOW", "slot, node, core, socket, numa, ppr:N:node ... [:PE=N]",
         [](Parser &p) { parse_map_by(p.value(), p.options.mapping); }},
    Flag{"--bind-to", "PART", "none, hwthread, core, l3cache, numa or socket",
         [](Parser &p) { parse_bind_to(p.value(), p.options.mapping); }},
    Flag{"--use-hwthread-cpus", "", "count hardware threads, not cores",
         [](Parser &p) { p.options.mapping.cpu = Level::hardware_thread; }},
    Flag{"--report-bindings", "", "print each rank's CPUs",
         [](Parser &p) { p.options.report_bindings = true; }},
    Flag{"--nooversubscribe", "", "refuse more ranks than slots",
         [](Parser &p) { p.options.mapping.oversubscribe = false; }},
    Flag{"--oversubscribe", "", "allow more ranks than slots (the default)",
         [](Parser &p) { p.options.mapping.oversubscribe = true; }},
    Flag{"--allow-run-as-root", "", "allow root (the default)", already_so},

    Flag{"--mca -gmca", "NAME VALUE", "set a parameter; weft_info lists them", set_parameter},
    Flag{"--params", "FILE", "set the parameters of a YAML file",
         [](Parser &p) { p.options.parameters.files.push_back(p.value()); }},
    Flag{"--explain", "", "print which components the job uses, and why",
         [](Parser &p) {
           p.options.parameters.pairs.push_back({"mpi_explain", "true"});
         }},
    Flag{"--check", "", "look for mistakes in the program's use of MPI; a deadlock ends the job",
         check},
    Flag{"--check-json", "FILE", "the same, and also write the findings there",
         [](Parser &p) {
           check(p);
           p.options.parameters.pairs.push_back(
               {"tool_check_json", std::filesystem::absolute(p.value())});
         }},
    Flag{"--summary", "", "print, at the end, where the time and traffic went",
         [](Parser &p) {
           p.options.parameters.pairs.push_back({"mpi_summary", "true"});
         }},
    Flag{"--memory-alloc-kinds -mpi_memory_alloc_kinds", "LIST",
         "ask for kinds of memory, such as cuda",
         [](Parser &p) {
           p.options.parameters.pairs.push_back({"mpi_memory_alloc_kinds", p.value()});
         }},
    Flag{"--timeout", "90|10min", "then print what each rank is doing, and end the job",
         [](Parser &p) { p.options.timeout = parse_timeout(p.value()); }},

    Flag{"-x", "NAME[=VALUE]", "give the ranks an environment variable", export_variable},
    Flag{"--genv", "NAME VALUE", "set a variable for all programs",
         [](Parser &p) { p.assign(p.options.variables, p.value()); }},
    Flag{"--env", "NAME VALUE", "set a variable for this program",
         [](Parser &p) { p.assign(p.program().variables, p.value()); }},
    Flag{"--genvall -envall", "", "pass on the whole environment (the default)", already_so},
    Flag{"--wdir -wd", "FOLDER", "start this program in the folder",
         [](Parser &p) { p.program().directory = p.value(); }},
    Flag{"--abi", "NAME", "load Weft as mpich, openmpi or standard, or as none",
         [](Parser &p) { p.options.abi = parse_abi(p.value(), p.options.abi); }},

    Flag{"--tag-output", "", "start each line with [1,RANK]<stdout>:",
         [](Parser &p) { p.options.labels = Labels::rank_and_stream; }},
    Flag{"--prepend-rank -l", "", "start each line with [RANK]",
         [](Parser &p) { p.options.labels = Labels::rank; }},
    Flag{"--output-filename", "FOLDER", "write output to FOLDER/1/rank.N/stdout and stderr",
         [](Parser &p) { p.options.output_directory = p.value(); }},

    Flag{"--engine", "NAME", "reach other hosts with slurm, prrte or hydra",
         [](Parser &p) { p.options.engine = p.value(); }},
    Flag{"--rsh -launcher-exec", "COMMAND", "reach other hosts with this in place of ssh",
         [](Parser &p) { p.options.remote_shell = p.value(); }},
    Flag{"--verbose -v", "", "show the launch engine's own messages",
         [](Parser &p) { p.options.verbose = true; }},
    Flag{"--dry-run", "", "print where each rank would run, and start nothing",
         [](Parser &p) { p.options.action = Options::Action::dry_run; }},
    Flag{"--version -V", "", "print the version",
         [](Parser &p) { p.options.action = Options::Action::version; }},
    Flag{"--help -h", "", "print this text",
         [](Parser &p) { p.options.action = Options::Action::help; }},
};

std::string_view without_dashes(std::string_view word) {
  return word.substr(word.starts_with("--") ? 2 : 1);
}

const Flag &find_flag(const std::string &typed) {
  Words long_names;
  for (const Flag &flag : flags)
    for (const std::string &name : split(flag.names, " ")) {
      if (without_dashes(name) == without_dashes(typed)) return flag;
      // Every short name is near every other.
      if (without_dashes(name).size() > 3) long_names.push_back(name);
    }
  const std::string guess = params::did_you_mean(typed, long_names);
  throw Error(fmt::format("mpiexec has no flag {}{}", typed,
                          guess.empty() ? "; mpiexec --help lists those it has" : guess));
}

void parse_flag(Parser &parser, const std::string &word) {
  const std::size_t end = word.find('=');
  const std::string typed = word.substr(0, end);
  const Flag &flag = find_flag(typed);
  if (end != std::string::npos) parser.attached = word.substr(end + 1);
  in_context(typed, [&] {
    flag.apply(parser);
    if (parser.attached) throw Error("this flag takes no value");
  });
}

void parse_section(Parser &parser) {
  parser.options.programs.emplace_back();
  while (!parser.rest.empty() && parser.rest.front().starts_with('-')) {
    const std::string word = parser.take();
    if (word == "--") break;
    parse_flag(parser, word);
  }
  while (!parser.rest.empty() && parser.rest.front() != ":")
    parser.program().command.push_back(parser.take());
}

void check(const Options &options) {
  for (const Program &program : options.programs) {
    if (program.command.empty())
      throw Error("no program to run: write mpiexec -n N PROGRAM, or see mpiexec --help");
  }
  if (options.labels != Labels::none && !options.output_directory.empty())
    throw Error("lines that go to --output-filename cannot be tagged; leave out one of the flags");
}

} // namespace

Options parse_command_line(const Words &arguments) {
  Parser parser{.rest = arguments};
  parse_section(parser);
  while (!parser.rest.empty()) {
    parser.take();
    parse_section(parser);
  }
  const Options::Action action = parser.options.action;
  if (action == Options::Action::run || action == Options::Action::dry_run) check(parser.options);
  return std::move(parser.options);
}

std::chrono::seconds parse_timeout(std::string_view text) {
  const params::Domain timeouts({.name = "timeout", .type = WEFT_PARAM_DURATION});
  const std::chrono::nanoseconds time(timeouts.parse(text).value_or(params::Value{}).number);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  if (seconds != time || seconds.count() < 1 || seconds.count() > largest_count)
    throw Error(fmt::format("'{}' is not a time in whole seconds from 1 to {}, such as 90, 90s, "
                            "10min or 2h",
                            text, largest_count));
  return seconds;
}

std::string usage() {
  std::string text = "Usage: mpiexec [FLAG]... PROGRAM [ARGUMENT]... [: [FLAG]... PROGRAM ...]...\n"
                     "Starts an MPI job. Every flag may be written with one dash or two.\n\n";
  for (const Flag &flag : flags) {
    Words names = split(flag.names, " ");
    text += fmt::format("  {:<24} {}\n", fmt::format("{} {}", names[0], flag.values), flag.help);
    names.erase(names.begin());
    if (!names.empty()) text += fmt::format("{:29}also {}\n", "", join(names, ", "));
  }
  return text;
}

} // namespace weft::mpiexec
