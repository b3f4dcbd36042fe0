// The info keys by which a program learns, and promises, which kinds of memory it may pass.
#pragma once

#include "mpi/environment/info.hpp"

#include <string>

#pragma GCC visibility push(default)
namespace weft::mpi {

class Group;

inline constexpr const char *memory_kinds_key = "mpi_memory_alloc_kinds";

// What the program's start has asked for, or else the info of a session's.
std::string requested_memory_kinds(const Info *session_info = nullptr);

// The value of "mpi_memory_alloc_kinds": the host's kinds, those of the requested ones that Weft
// can move, in the program's own words, and those of the devices that the program uses.
std::string supported_memory_kinds(std::string_view requested);

// "mpi_assert_memory_alloc_kinds" of a communicator, window or file. Weft finds out about each
// buffer anyway, so the promise is only recorded, if Weft supports all the kinds in it.
class MemoryAssertion {
public:
  void update(const Info *info);
  // Sets both keys, for an object that was made from this group.
  void describe(Info &info, const Group &group) const;

private:
  std::string kinds_;
};

// For MPIX_Query_cuda_support() and its kin. It may be called at any time, without the lock.
bool has_accelerator(std::string_view name);

} // namespace weft::mpi
#pragma GCC visibility pop
