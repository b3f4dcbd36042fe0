#include "framework/job/tools.hpp"

#include "framework/base/loader/kinds.hpp"
#include "framework/base/loader/loader.hpp"

namespace weft::job::tools {

std::span<const weft_tool> in_use;
const TypeFunctions *types = nullptr;

bool are_wanted() { return !(*loader::find_kind("tool")->selection).empty(); }

void open() {
  if (!are_wanted()) return;
  static auto &interfaces = *new std::vector<weft_tool>;
  interfaces.clear();
  for (const loader::Component *component : loader::open_all("tool"))
    interfaces.push_back(component->interface<weft_tool>());
  in_use = interfaces;
}

void close() {
  in_use = {};
  loader::close_all("tool");
}

void finish() {
  for (const weft_tool &tool : in_use)
    if (tool.finish != nullptr) tool.finish();
}

} // namespace weft::job::tools

using weft::job::tools::types;

void weft_type_retain(weft_type *type) { types->retain(type); }

void weft_type_release(weft_type *type) { types->release(type); }

const char *weft_type_name(weft_type *type) { return types->name(type); }

uint64_t weft_type_signature(const weft_type *type, uint64_t size) {
  return types->signature(type, size);
}
