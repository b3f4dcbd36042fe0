#include <weft/adapters.h>
#include <weft/peers.h>

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace {

// How far a device is from this thread's NUMA node, in the kernel's units.
int distance_to(const std::string &folder) {
  constexpr int unknown = 256;
  unsigned own_node = 0;
  int node = -1, distance = unknown;
  getcpu(nullptr, &own_node);
  std::ifstream(folder + "/numa_node") >> node;
  std::ifstream row("/sys/devices/system/node/node" + std::to_string(own_node) + "/distance");
  for (int column = 0; column <= node; ++column) row >> distance;
  return row ? distance : unknown;
}

} // namespace

void weft_order_adapters(const char *const *folders, size_t count, uint32_t *places) {
  std::vector<int> distances(count);
  std::transform(folders, folders + count, distances.begin(), distance_to);
  const std::size_t local_index = weft_local_index(weft_self());
  for (auto device = distances.begin(); device != distances.end(); ++device) {
    const std::size_t nearer =
        std::ranges::count_if(distances, [&](int distance) { return distance < *device; });
    const std::size_t equals = std::ranges::count(distances, *device);
    const std::size_t earlier_equals = std::count(distances.begin(), device, *device);
    // The second term spreads a socket's ranks also if ranks alternate between sockets.
    const std::size_t first = (local_index + local_index / equals) % equals;
    *places++ = nearer + (earlier_equals + equals - first) % equals;
  }
}
