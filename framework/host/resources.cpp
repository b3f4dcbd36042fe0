#include "framework/host/resources.hpp"

#include <weft/host.h>
#include <weft/params.hpp>
#include <weft/peers.h>

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

namespace weft::host {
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

// The folders of this process's cgroup and of its ancestors, whose limits all apply to it.
struct Cgroups {
  std::vector<std::string> version_1, version_2;
};

// Each line of the kernel's list is "NUMBER:CONTROLLERS:PATH". Version 2 names no controllers.
Cgroups cgroups_for(const std::string &controller) {
  Cgroups found;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t start = line.find(':') + 1, end = line.find(":/", start);
    if (end == std::string::npos) continue;
    const List controllers = split_list(line.substr(start, end - start));
    const bool unified = controllers.empty();
    if (!unified && std::ranges::count(controllers, controller) == 0) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
    for (std::string path = line.substr(end + 1);; path.resize(path.rfind('/'))) {
      if (path != "/") (unified ? found.version_2 : found.version_1).push_back(root + path);
      if (path.empty()) break;
    }
  }
  return found;
}

// No quota is spelt "max" or -1.
int cores_in_quota(std::istream &quota_file, std::istream &period_file) {
  long quota = 0, period = 0;
  if (!(quota_file >> quota) || !(period_file >> period) || quota <= 0 || period <= 0)
    return unlimited;
  return static_cast<int>(std::max(1L, quota / period));
}

int cores_in_cgroups() {
  const Cgroups cgroups = cgroups_for("cpu");
  int cores = unlimited;
  for (const std::string &folder : cgroups.version_1) {
    std::ifstream quota(folder + "/cpu.cfs_quota_us"), period(folder + "/cpu.cfs_period_us");
    cores = std::min(cores, cores_in_quota(quota, period));
  }
  for (const std::string &folder : cgroups.version_2) {
    std::ifstream limit(folder + "/cpu.max");
    cores = std::min(cores, cores_in_quota(limit, limit));
  }
  return cores;
}

} // namespace

int usable_cores(pid_t launcher) { return std::min(cores_in_masks(launcher), cores_in_cgroups()); }

} // namespace weft::host

uint64_t weft_host_memory() {
  auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  // No limit is spelt "max", or as a huge number.
  const auto apply_limit = [&bytes](const std::string &file) {
    if (std::uint64_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  };
  const auto cgroups = weft::host::cgroups_for("memory");
  for (const std::string &folder : cgroups.version_1)
    apply_limit(folder + "/memory.limit_in_bytes");
  for (const std::string &folder : cgroups.version_2) {
    apply_limit(folder + "/memory.max");
    apply_limit(folder + "/memory.high");
  }
  return bytes;
}

void weft_raise_locked_memory_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &limit);
}
