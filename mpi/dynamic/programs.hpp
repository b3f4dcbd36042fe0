// What one command of a spawn, with its hints, asks for.
#pragma once

#include "launch/spawn.hpp"
#include "mpi/environment/info.hpp"

namespace weft::mpi {

// `number` is the command's place in the call. `argv` and `info` may be null. The program may have
// no ranks, if the hint "soft" allows that.
launch::spawn::Program program_for(const std::string &command, char *const *argv, int maxprocs,
                                   const Info *info, int number);

} // namespace weft::mpi
