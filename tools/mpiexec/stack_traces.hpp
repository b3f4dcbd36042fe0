// The stacks of a rank's threads, for --get-stack-traces.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <map>
#include <string>

namespace weft::mpiexec {

// Lines for each rank's process and for all below it, which must be below the caller too.
std::string stack_traces(const std::map<pid_t, int> &ranks);

// Across hosts, mpiexec relays this signal to the ranks' supervisors, and waits so long for them.
inline int stack_trace_signal() { return SIGRTMIN + 2; }
constexpr std::chrono::seconds wait_for_stack_traces(15);

} // namespace weft::mpiexec
