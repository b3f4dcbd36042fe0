// The values of --mca and its kin, which may name parameters of Weft, of Open MPI or of PRRTE.
#pragma once

#include "tools/mpiexec/parser.hpp"

namespace weft::mpiexec {

// The flags that stand for a parameter of Open MPI's: one, or none if it changes nothing here.
// Empty if the parameter is left to Weft's own components.
std::optional<Words> flags_for_parameter(const params::Variable &parameter);

void take_mca(Parser &parser);
void take_prtemca(Parser &parser);
void take_runtime_options(Parser &parser);

} // namespace weft::mpiexec
