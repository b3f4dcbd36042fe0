// Where values come from, and how a launcher carries them to ranks that cannot see its files.
#pragma once

#include "framework/base/params/text.hpp"

#include <optional>

#pragma GCC visibility push(default)
namespace weft::params {

// A later one wins.
//
// Modules and launchers set Open MPI's variables without the user's knowing. So they are the
// weakest source, and one that Weft cannot use is passed over without a warning.
enum class Source { open_mpi, site_file, user_file, named_file, environment, command_line };

inline constexpr std::string_view open_mpi_prefix = "OMPI_MCA_";

// One "name = value" as the user wrote it. Nothing is known yet of the parameter.
struct Setting {
  std::string name;
  std::string value;  // A list's items are joined by commas.
  std::string origin; // "run.yaml:4"
  Source source = Source::named_file;
  std::string file;         // If this process read it from one.
  bool blank = false;       // A key with nothing after it, which may be an empty section.
  bool checked = false;     // The launcher has already warned of any problem with this name.
  bool claimed = false;     // A parameter of this name has been declared.
  std::string fault;        // Why that parameter refuses it, as a whole message.
  bool is_advisory = false; // It was written for Open MPI, so a fault in it stops no job.
};

struct Variable {
  std::string name, value;
};

// What --params and --mca gave, in order.
struct CommandLine {
  Texts files;
  std::vector<Variable> pairs;
  std::vector<Setting> tuned; // From the files of --tune, which the launcher has read.
  Texts excused;              // Names that get no warning if they are unknown.
  // A file to judge by itself: the other sources then only say where components are, and a bad
  // value is left in its setting's `fault` and is no error.
  std::optional<std::string> only_file;
};

// The settings of every source, weakest first, with the folders of component_path made absolute.
// Throws std::runtime_error naming file and line.
std::vector<Setting> read_sources(const CommandLine &command_line);

// The environment from which `read_sources`, on any host, gets these settings back. The site's and
// the user's files stay behind: each host reads its own.
std::vector<Variable> carry(const std::vector<Setting> &settings);

} // namespace weft::params
#pragma GCC visibility pop
