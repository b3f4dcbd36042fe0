// Makes programs that were built for another MPI library load Weft in its place.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// Returns the value of --abi, which it has checked. `earlier` is empty the first time.
std::string parse_abi(const std::string &name, const std::string &earlier);

// Sets the loader's variables for a rank. `abi` is empty if --abi was not given.
void offer_libraries(const std::string &abi, Variables &variables);

} // namespace weft::mpiexec
