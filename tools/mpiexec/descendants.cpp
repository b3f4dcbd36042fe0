#include "tools/mpiexec/descendants.hpp"

#include "components/boot-pmi/wire.hpp"
#include "tools/mpiexec/system.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

namespace weft::mpiexec {
namespace {

namespace fs = std::filesystem;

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
  std::ifstream list(fmt::format("/proc/{0}/task/{0}/children", parent));
  return {std::istream_iterator<pid_t>(list), {}};
}

int unnoticed_failure_below(pid_t parent) {
  constexpr std::size_t exit_code = 52 - 3;
  for (const pid_t child : children_of(parent)) {
    const Words state = state_of(fmt::format("/proc/{}", child));
    if (state.size() > exit_code && state[0] == "Z" && state[exit_code] != "0")
      return pmi::parse_integer(state[exit_code]).value_or(0);
  }
  return 0;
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

} // namespace weft::mpiexec
