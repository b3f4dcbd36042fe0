// What an engine starts for each rank is mpiexec again, which then becomes the rank. So flags,
// rank variables and binding mean the same under every engine, and the user's words travel in hex,
// where no engine or shell can reinterpret them.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

inline constexpr std::string_view become_rank_flag = "--become-rank";

// The command for the engine to start. It gives each process its rank in `rank_variable`.
Words remote_rank_command(const Words &arguments, const Placement &placement,
                          const std::string &rank_variable);

// Takes that command's arguments.
[[noreturn]] void become_remote_rank(const Words &arguments);

} // namespace weft::mpiexec
