#include "tools/mpiexec/descendants.hpp"

#include "launch/pmi_wire.hpp"
#include "tools/mpiexec/system.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

namespace weft::mpiexec {
namespace {

namespace fs = std::filesystem;

// Places in the result of `state_of`. The manual of proc(5) counts from 1, and from the pid.
constexpr std::size_t flags_field = 9 - 3, ignored_signals_field = 33 - 3, exit_code_field = 52 - 3;

// The fields of its stat file from the third on. Empty if the process has gone.
Words state_of(const fs::path &process) {
  // The file reads "PID (NAME) STATE PARENT ...", and a name may hold any character.
  std::string text;
  std::getline(std::ifstream(process / "stat"), text, '\0');
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  return {std::istream_iterator<std::string>(fields), {}};
}

// 0 if the process has gone.
pid_t parent_of(const fs::path &process) {
  const Words state = state_of(process);
  return state.size() > 1 ? pmi::parse_integer(state[1]).value_or(0) : 0;
}

} // namespace

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code error;
  // The process may end meanwhile, which must not throw.
  for (fs::directory_iterator thread(fmt::format("/proc/{}/task", parent), error), end;
       !error && thread != end; thread.increment(error)) {
    std::ifstream list(thread->path() / "children");
    children.insert(children.end(), std::istream_iterator<pid_t>(list), {});
  }
  return children;
}

int unnoticed_failure_below(pid_t parent) {
  for (const pid_t child : children_of(parent))
    if (const int status = exit_under_way(child)) return status;
  return 0;
}

int exit_under_way(pid_t process) {
  constexpr unsigned long exiting = 0x4; // Linux calls this flag PF_EXITING.
  const Words state = state_of(fmt::format("/proc/{}", process));
  if (state.size() <= exit_code_field || (std::stoul(state[flags_field]) & exiting) == 0) return 0;
  return pmi::parse_integer(state[exit_code_field]).value_or(0);
}

std::vector<pid_t> descendants(const std::set<pid_t> &spared) {
  std::error_code error;
  if (fs::read_symlink("/proc/self", error) != std::to_string(getpid())) return {};
  std::multimap<pid_t, pid_t> children;
  for (const fs::directory_entry &entry : fs::directory_iterator("/proc", error))
    if (const std::optional<int> pid = pmi::parse_integer(entry.path().filename().native()))
      if (!spared.contains(*pid)) children.emplace(parent_of(entry.path()), *pid);

  std::vector<pid_t> found{getpid()};
  for (std::size_t next = 0; next < found.size(); ++next)
    while (const auto child = children.extract(found[next])) found.push_back(child.mapped());
  found.erase(found.begin());
  return found;
}

void signal_descendants(int signal) {
  for (const pid_t pid : descendants()) kill(pid, signal);
}

void suspend_descendants() {
  // A process may start another before it stops.
  std::set<pid_t> stopped;
  for (bool found_more = true; std::exchange(found_more, false);)
    for (const pid_t pid : descendants())
      if (!stopped.contains(pid) && kill(pid, SIGSTOP) == 0)
        found_more = stopped.insert(pid).second;
}

bool descendant_heeds(int signal, const std::set<pid_t> &spared) {
  return std::ranges::any_of(descendants(spared), [signal](pid_t pid) {
    const Words state = state_of(fmt::format("/proc/{}", pid));
    return state.size() > ignored_signals_field && state[0] != "Z" && getsid(pid) == getsid(0) &&
           (std::stoul(state[ignored_signals_field]) >> (signal - 1) & 1) == 0;
  });
}

} // namespace weft::mpiexec
