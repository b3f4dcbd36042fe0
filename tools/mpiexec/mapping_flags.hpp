// The values of --map-by and --bind-to, in Open MPI's notation.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

void parse_map_by(const std::string &value, Mapping &mapping);
void parse_bind_to(const std::string &value, Mapping &mapping);

} // namespace weft::mpiexec
