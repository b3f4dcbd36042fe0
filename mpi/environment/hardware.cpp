// Reads sysfs, because linking hwloc would slow the start of every job for the sake of rare calls.
#include "mpi/environment/hardware.hpp"

#include "mpi/environment/api.hpp"

#include <fstream>

#include <glob.h>
#include <sched.h>
#include <strings.h>
#include <unistd.h>

namespace weft::mpi {
namespace {

std::string cpu_path(int cpu, std::string_view file) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, file);
}

// An instance of a resource is identified by the first number in its list of CPUs.
std::optional<int> first_number(const std::string &path) {
  int number = 0;
  std::ifstream file(path);
  file.imbue(std::locale::classic()); // The program's may take "0,64" for one number.
  if (file >> number) return number;
  return std::nullopt;
}

std::optional<int> package_of(int cpu) {
  return first_number(cpu_path(cpu, "topology/core_siblings_list"));
}

std::optional<int> core_of(int cpu) {
  return first_number(cpu_path(cpu, "topology/thread_siblings_list"));
}

std::optional<int> numa_node_of(int cpu) {
  glob_t lists{};
  const bool found = glob(cpu_path(cpu, "node*/cpulist").c_str(), 0, nullptr, &lists) == 0;
  const auto first_cpu = found ? first_number(lists.gl_pathv[0]) : std::nullopt;
  globfree(&lists);
  return first_cpu;
}

template <int Level> std::optional<int> cache_of(int cpu) {
  for (int index = 0;; ++index) {
    const std::string cache = cpu_path(cpu, fmt::format("cache/index{}/", index));
    const auto level = first_number(cache + "level");
    if (!level) return std::nullopt;
    if (level == Level) return first_number(cache + "shared_cpu_list");
  }
}

constexpr Resource known_resources[] = {{"weft://Machine", [](int) { return std::optional(0); }},
                                        {"weft://Package", package_of},
                                        {"weft://NUMANode", numa_node_of},
                                        {"weft://L3Cache", cache_of<3>},
                                        {"weft://L2Cache", cache_of<2>},
                                        {"weft://L1Cache", cache_of<1>},
                                        {"weft://Core", core_of},
                                        {"weft://PU", [](int cpu) { return std::optional(cpu); }}};

bool same_name(std::string_view one, std::string_view other) {
  // Where there is no slash, npos + 1 is 0.
  one.remove_prefix(one.rfind('/') + 1);
  other.remove_prefix(other.rfind('/') + 1);
  return one.size() == other.size() && strncasecmp(one.data(), other.data(), one.size()) == 0;
}

} // namespace

std::optional<int> Resource::own_instance() const {
  constexpr int most_cpus = 8192; // The kernel's own limit.
  cpu_set_t allowed[most_cpus / CPU_SETSIZE] = {};
  sched_getaffinity(getpid(), sizeof allowed, allowed);

  std::optional<int> own;
  for (int cpu = 0; cpu < most_cpus; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof allowed, allowed)) continue;
    const auto instance = instance_of(cpu);
    if (!instance || (own && own != instance)) return std::nullopt;
    own = instance;
  }
  return own;
}

std::span<const Resource> resources() { return known_resources; }

const Resource *resource_named(std::string_view name) {
  if (name == "mpi_shared_memory") name = "Machine";
  if (same_name(name, "Socket")) name = "Package";
  if (same_name(name, "HWThread")) name = "PU";
  for (const Resource &resource : known_resources)
    if (same_name(name, resource.name)) return &resource;
  return nullptr;
}

Ref<Info> get_hw_resource_info() {
  Ref<Info> info = make<Info>();
  for (const Resource &resource : resources())
    if (resource.instance_of(sched_getcpu()))
      info->set(resource.name, resource.own_instance() ? "true" : "false");
  return info;
}

} // namespace weft::mpi
