#include "driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

namespace weft::cuda {
namespace {

const Driver *loaded = nullptr;

} // namespace

void fail(const char *call, Result result) {
  const char *name = "an unknown error";
  const char *known = nullptr;
  if (driver().error_name.attempt(result, &known) == success) name = known;
  throw Failure(fmt::format("{} has failed with {} ({})", call, name, result));
}

void *find_symbol(void *library, const char *name, const char *version) {
  if (void *symbol = dlsym(library, fmt::format("{}{}", name, version).c_str())) return symbol;
  throw Failure(
      fmt::format("the CUDA driver lacks {}; Weft needs one for CUDA 12.0 or later", name));
}

bool load_driver() {
  if (loaded != nullptr) return true;
  void *library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library != nullptr) loaded = new Driver{library};
  return library != nullptr;
}

const Driver &driver() { return *loaded; }

} // namespace weft::cuda
