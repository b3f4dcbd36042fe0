#include "framework/base/params/installation.hpp"

#include "framework/base/params/configured.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace weft::installation {
namespace {

std::string resolve(const std::string &path) {
  std::error_code error;
  const std::string resolved = std::filesystem::weakly_canonical(path, error);
  return error ? path : resolved;
}

std::string find_library_folder() {
  static const char inside_library = 0;
  Dl_info library{};
  dladdr(&inside_library, &library);
  const std::string path = resolve(library.dli_fname);
  return path.substr(0, path.rfind('/'));
}

// Found as the library loads, since its path may be relative and the program may change folder.
// Never destroyed, since programs call MPI from their exit handlers.
const std::string &folder_at_load = *new std::string(find_library_folder());

} // namespace

std::string library_folder() { return folder_at_load; }

std::string prefix() { return resolve(library_folder() + "/" WEFT_LIB_TO_PREFIX); }

std::string site_parameter_file() {
  return resolve(library_folder() + "/" WEFT_LIB_TO_ETC "/weft/params.yaml");
}

std::string user_parameter_file() { return expand_home("~/.config/weft/params.yaml"); }

std::string expand_home(std::string_view path) {
  if (!path.starts_with("~/")) return std::string(path);
  const char *home = std::getenv("HOME");
  return home != nullptr && home[0] == '/' ? home + std::string(path.substr(1)) : "";
}

} // namespace weft::installation
