// All that the user asks of a job: the command line, the files of arguments that it names, and Open
// MPI's variables. Other hosts need not have those files, so they are read once and turned into
// more arguments.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

struct Request {
  Options options;
  Words arguments; // They give a rank's supervisor the same options, on any host.
};

// A spawned job takes no flags from the environment, which describes its parent.
Request read_request(const Words &typed, bool is_spawned);

} // namespace weft::mpiexec
