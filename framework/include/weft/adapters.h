/* The choice among a host's network adapters. */
#ifndef WEFT_ADAPTERS_H
#define WEFT_ADAPTERS_H

#include <weft/base.h>

/* Gives each adapter its place in the order in which this rank should prefer them, from 0. Those
 * nearest to the calling thread's NUMA node come first, and among equally near ones each rank of a
 * host begins at another. `folders` are the adapters' PCI devices in sysfs, where the file
 * numa_node is; an adapter without that file is further than any other. */
WEFT_API void weft_order_adapters(const char *const *folders, size_t count, uint32_t *places);

#ifdef __cplusplus
#include <string>
#include <vector>

namespace weft {

inline std::vector<uint32_t> order_adapters(const std::vector<std::string> &folders) {
  std::vector<const char *> texts(folders.size());
  for (size_t index = 0; index < folders.size(); ++index) texts[index] = folders[index].c_str();
  std::vector<uint32_t> places(folders.size());
  weft_order_adapters(texts.data(), texts.size(), places.data());
  return places;
}

} // namespace weft
#endif

#endif
