#include "framework/base/loader/loaded_libraries.hpp"

#include "framework/base/params/installation.hpp"

#include <dlfcn.h>
#include <link.h>

namespace weft::loader::loaded_libraries {
namespace {

void *marker = nullptr;
const link_map *markers_entry = nullptr;
unsigned long long loads_seen = 0;

unsigned long long count_loads() {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info *library, std::size_t, void *count) {
        *static_cast<unsigned long long *>(count) = library->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

} // namespace

bool include(std::string_view name) {
  const auto matches = [](dl_phdr_info *library, std::size_t, void *wanted) -> int {
    const std::string_view path = library->dlpi_name;
    return path.substr(path.rfind('/') + 1).starts_with(*static_cast<std::string_view *>(wanted));
  };
  return dl_iterate_phdr(matches, &name) != 0;
}

bool have_grown() {
  if (count_loads() == loads_seen) return false;
  markers_entry = nullptr;
  if (marker != nullptr) dlclose(marker);
  marker = dlopen((installation::library_folder() + "/weft/marker.so").c_str(), RTLD_LAZY);
  loads_seen = count_loads();
  if (marker != nullptr) dlinfo(marker, RTLD_DI_LINKMAP, &markers_entry);
  return true;
}

// Without a marker, as when descriptors have run out, the caller must ask the loader each time.
const void *const *growth_signal() {
  static const void *const always = &always;
  return markers_entry != nullptr ? reinterpret_cast<const void *const *>(&markers_entry->l_next)
                                  : &always;
}

} // namespace weft::loader::loaded_libraries
