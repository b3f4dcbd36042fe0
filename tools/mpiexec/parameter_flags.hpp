// The values of --mca and its kin, which may name parameters of Weft, of Open MPI or of PRRTE.
#pragma once

#include "tools/mpiexec/parser.hpp"

namespace weft::mpiexec {

// The flags that stand for a setting of Open MPI's launcher: one, or none if it is turned off.
// Empty if the parameter is left to Weft's own components.
std::optional<Words> flags_for_parameter(const params::Variable &parameter);

// Spares a warning to those names of Open MPI's that are known to mean nothing here.
void excuse_open_mpi_parameters(params::CommandLine &parameters);

void take_mca(Parser &parser);
void take_prtemca(Parser &parser);
void take_runtime_options(Parser &parser);

} // namespace weft::mpiexec
