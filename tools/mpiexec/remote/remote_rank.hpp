// What a launch engine starts for each rank is mpiexec again, which then starts the rank's program.
// So flags, rank variables and binding mean the same under every engine, and the user's words
// travel in hex, where no engine or shell can reinterpret them.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

inline constexpr std::string_view become_rank_flag = "--become-rank";
// Followed by the job's name and size, and a signal for its ranks on the host.
inline constexpr std::string_view signal_ranks_flag = "--signal-ranks";

// What a supervisor must know of the engine that starts it.
struct EngineTraits {
  std::string rank_variable;
  bool loses_last_output;
};

// The command for the engine to start. The ranks' hosts go into the environment, in a form that
// does not grow with a regular job.
Words remote_rank_command(const Words &arguments, const Placement &placement,
                          const EngineTraits &engine, const std::string &job);

// Takes that command's arguments.
[[noreturn]] void become_remote_rank(const Words &arguments);

// The command that sends a signal to those ranks of the job that are on the host where it runs.
Words signal_ranks_command(const std::string &job, int job_size, int signal);
void signal_ranks(const Words &arguments);

} // namespace weft::mpiexec
