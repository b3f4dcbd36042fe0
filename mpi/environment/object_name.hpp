// The names that a program gives to communicators, datatypes and windows.
#pragma once

#include <mpi.h>

#include <string>
#include <string_view>

namespace weft::mpi {

// What is kept of a name: as much as fits, without trailing spaces.
inline std::string object_name(std::string_view name) {
  name = name.substr(0, MPI_MAX_OBJECT_NAME - 1);
  // Where there are only spaces, npos + 1 is 0.
  return std::string(name.substr(0, name.find_last_not_of(' ') + 1));
}

} // namespace weft::mpi
