// The values of --map-by, --rank-by and --bind-to, in the notations of Open MPI and of Hydra.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

void parse_map_by(const std::string &value, Options &options);
void parse_rank_by(const std::string &value, Mapping &mapping);
void parse_bind_to(const std::string &value, Mapping &mapping);

} // namespace weft::mpiexec
