// Starts a new job: through the launcher if that can, and else through an mpiexec of its own.
//
// The launcher starts mpiexec for each rank, and that mpiexec then executes the rank's program. So
// the user's arguments travel in hex, where no launcher can reinterpret them, and mean the same
// under every launcher.
#pragma once

#include "framework/job/fields.hpp"

namespace weft::launch::spawn {

// mpiexec BECOME_CHILD HEX...
inline constexpr std::string_view become_child_flag = "--become-child";
// mpiexec SUPERVISE FAMILY SIZE HOSTS [FLAG]... -- COMMAND...
// The size and the hosts are as in weft_launch. The family is a descriptor from the mpiexec above,
// or -1 to go into the background.
inline constexpr std::string_view supervise_flag = "--spawned";

struct Program {
  int ranks = 0;
  std::string executable, directory; // Both are absolute.
  job::Fields arguments;             // From argv[0] on.
  job::Fields variables;             // Each is NAME=VALUE.
  job::Fields hosts;                 // Ranks are dealt to them in turn; may be empty.
};

// Whether the new ranks might run on other hosts.
bool may_be_remote(const std::vector<Program> &programs);

// The new ranks inherit this process's parameters. If they fail before connecting to `parent_port`,
// Weft's mpiexec reports the failure to that port. Throws std::runtime_error.
void start(const std::vector<Program> &programs, const std::string &parent_port);

// Takes the HEX of BECOME_CHILD, already decoded to bytes. The programs lack their hosts.
[[gnu::visibility("default")]] std::vector<Program> programs_in(std::string_view encoded);

// The port of the processes that have spawned this one, or empty. It can be taken only once, so
// that programs which this one runs do not take themselves for spawned.
std::string take_parent_port();

} // namespace weft::launch::spawn
