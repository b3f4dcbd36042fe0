#include "framework/base/loader/library.hpp"

#include "framework/base/params/declarations.hpp"

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/shared_library.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <stdexcept>

namespace weft::loader {
namespace {

using boost::dll::shared_library;

constexpr int interface_version = 1;
constexpr int last_version_probed = 99;

std::string entry_name(int version) { return fmt::format("weft_component_v{}", version); }

// Binding every symbol now finds a missing one here, and not in the middle of a job.
shared_library open_library(const std::string &path) {
  namespace mode = boost::dll::load_mode;
  boost::dll::fs::error_code error;
  shared_library library(path, mode::rtld_now | mode::rtld_local, error);
  if (!error) return library;
  const char *linker_message = dlerror();
  std::string cause = linker_message != nullptr ? linker_message : error.message();
  if (cause.starts_with(path + ": ")) cause.erase(0, path.size() + 2);
  throw std::runtime_error("it cannot be loaded: " + cause);
}

std::string why_no_entry(const shared_library &library) {
  for (int version = interface_version + 1; version <= last_version_probed; ++version)
    if (library.has(entry_name(version)))
      return fmt::format("it needs the newer interface version {}, and this Weft has version {}; "
                         "build it against this Weft",
                         version, interface_version);
  return fmt::format("it does not export the symbol {}", entry_name(interface_version));
}

} // namespace

weft_component load_library(const std::string &path) {
  // Never unloaded: a component's code may yet run in an exit handler or another thread.
  static auto &loaded = *new std::list<shared_library>;
  const shared_library &library = loaded.emplace_back(open_library(path));

  const std::string entry = entry_name(interface_version);
  if (!library.has(entry)) throw std::runtime_error(why_no_entry(library));
  const weft_component *offered = library.get<decltype(weft_component_v1)>(entry)();
  if (offered == nullptr) throw std::runtime_error(entry + " returned NULL");
  if (offered->struct_size < offsetof(weft_component, declare))
    throw std::runtime_error("its struct_size is too small; set it to sizeof(weft_component)");
  return params::extended(*offered);
}

} // namespace weft::loader
