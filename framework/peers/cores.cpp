#include "framework/peers/cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <string>

namespace weft::peers {
namespace {

constexpr int unlimited = std::numeric_limits<int>::max();

int cores_in_masks(pid_t launcher) {
  using Mask = std::array<cpu_set_t, 8>; // For the 8,192 CPUs that Linux can have.
  Mask own{}, inherited{};
  sched_getaffinity(0, sizeof own, own.data());
  sched_getaffinity(launcher != 0 ? launcher : getppid(), sizeof inherited, inherited.data());
  CPU_OR_S(sizeof own, own.data(), own.data(), inherited.data());
  return CPU_COUNT_S(sizeof own, own.data());
}

// No quota is spelt "max" or -1.
int cores_in_quota(std::istream &quota_file, std::istream &period_file) {
  long quota = 0, period = 0;
  if (!(quota_file >> quota) || !(period_file >> period) || quota <= 0 || period <= 0)
    return unlimited;
  return static_cast<int>(std::max(1L, quota / period));
}

int cores_in_cgroups() {
  std::ifstream quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  int cores = cores_in_quota(quota, period);

  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3);; group.resize(group.rfind('/'))) {
      std::ifstream limit("/sys/fs/cgroup" + group + "/cpu.max");
      cores = std::min(cores, cores_in_quota(limit, limit));
      if (group.empty()) break;
    }
  }
  return cores;
}

} // namespace

int usable_cores(pid_t launcher) { return std::min(cores_in_masks(launcher), cores_in_cgroups()); }

} // namespace weft::peers
