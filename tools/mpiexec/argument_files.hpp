// Files that hold more of the command line.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// What the files of --tune say.
struct Tuning {
  Words flags;
  std::vector<params::Setting> settings;
};
Tuning read_tune_files(const Words &paths);

// For --app and -configfile: the words of each section, after a colon. As in Open MPI and Hydra,
// quotes mean nothing there.
Words read_sections(const std::string &path);

} // namespace weft::mpiexec
