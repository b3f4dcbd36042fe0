// A walk along the command line, and the rows of the table of flags that guide it.
#pragma once

#include "tools/mpiexec/options.hpp"

#include <span>

namespace weft::mpiexec {

struct Parser;

struct Flag {
  std::string_view names; // Between blanks. The first is the one that messages use.
  std::string_view values;
  std::string_view help; // One line, for --help and the manual. Empty for mpiexec's own flags.
  void (*apply)(Parser &) = nullptr;
  std::string_view details = {}; // Sentences for the manual and for --help FLAG.
  // A heading has only `help`. That of an ignored flag says why it can be, and that of a refused
  // one what to do instead.
  enum class Kind { honoured, ignored, refused, heading } kind = Kind::honoured;
};

// In the order of the manual.
std::span<const Flag> all_flags();

// Takes a name with any number of dashes. Null if there is no such flag.
const Flag *find_flag(std::string_view name);

struct Parser {
  std::span<const std::string> rest;
  std::optional<std::string> attached; // What followed the "=" of the current flag.
  Options options;

  // The pieces of Open MPI's labels, which several flags put together.
  std::string stamp, tag, after_tag;
  bool files_are_for_each_rank = false;
  std::string folder_of_job = "/1"; // Within that of --output-filename.
  Words wrapper;                    // Comes before every section's command.
  Words slots_of_ranks;             // From a rank file, which overrides all other binding.

  // The latest section and value of each flag that cannot differ between sections.
  std::map<std::string_view, std::pair<std::size_t, std::string>> job_wide;

  Program &program() { return options.programs.back(); }

  // Takes one flag with its values.
  void take_flag();
  // Takes the flags and the command, up to a colon.
  void take_section();

  std::string take();
  std::string value();
  // The same, for a flag that cannot differ between sections.
  std::string value_for_job(std::string_view flag);
  // NAME=VALUE, or else NAME and VALUE as two words.
  params::Variable assignment(const std::string &word);
  void assign(Variables &variables, const std::string &word);
  void set(std::string parameter, std::string value) {
    options.parameters.pairs.push_back({std::move(parameter), std::move(value)});
  }

  // Acts as if these flags stood on the command line.
  void apply(const Words &flags);
};

// The options of one section by itself. It finds that section's mistakes.
Options parse_alone(const Words &words);

} // namespace weft::mpiexec
