// All that the user asks of a job: the command line, the files of arguments that it names, and Open
// MPI's variables. Other hosts need not have those files, so they are read once and turned into
// more arguments.
#pragma once

#include "tools/mpiexec/options.hpp"

#include <functional>

namespace weft::mpiexec {

struct Request {
  Options options;
  Words arguments;             // They give a rank's supervisor the same options, on any host.
  Words variables_taken;       // The names of those that have become flags.
  Words variables_passed_over; // The names of the others, each with its reason.

  // Runs the action, and adds the names in `variables_taken` to any error, since they may be its
  // hidden cause.
  void naming_variables(const std::function<void()> &action) const;
};

// A spawned job takes no flags from the environment, which describes its parent.
Request read_request(const Words &typed, bool is_spawned);

} // namespace weft::mpiexec
