#include "tools/mpiexec/descendants.hpp"

#include "launch/pmi_wire.hpp"
#include "launch/processes.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>

namespace weft::mpiexec {

namespace fs = std::filesystem;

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

int exit_under_way(pid_t process) {
  const launch::ProcessStatus status(process);
  return status.is_exiting() ? status.wait_status() : 0;
}

std::vector<pid_t> descendants(const std::set<pid_t> &spared) {
  std::error_code error;
  if (fs::read_symlink("/proc/self", error) != std::to_string(getpid())) return {};
  std::multimap<pid_t, pid_t> children;
  for (const fs::directory_entry &entry : fs::directory_iterator("/proc", error))
    if (const std::optional<int> pid = pmi::parse_integer(entry.path().filename().native()))
      if (!spared.contains(*pid)) children.emplace(launch::ProcessStatus(*pid).parent(), *pid);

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

void kill_all_descendants() {
  for (std::vector<pid_t> pids; !(pids = descendants()).empty();) {
    // One that belongs to another user now cannot be killed, and must not be waited for.
    std::erase_if(pids, [](pid_t pid) { return kill(pid, SIGKILL) != 0; });
    if (pids.empty()) return;
    for (const pid_t pid : pids) waitpid(pid, nullptr, 0);
  }
}

bool descendant_may_handle(int signal, const std::set<pid_t> &spared) {
  return std::ranges::any_of(descendants(spared), [signal](pid_t pid) {
    const launch::ProcessStatus status(pid);
    return status.exists() && !status.is_zombie() && getsid(pid) == getsid(0) &&
           !status.ignores(signal);
  });
}

} // namespace weft::mpiexec
