#include "framework/base/loader/interfaces.hpp"

#include "framework/base/params/text.hpp"

#include <weft/accelerator.h>
#include <weft/boot.h>
#include <weft/btl.h>
#include <weft/coll.h>
#include <weft/io.h>
#include <weft/osc.h>
#include <weft/pml.h>

#include <fmt/core.h>

#include <stdexcept>

namespace weft::loader {
namespace {

struct Function {
  const char *name;
  bool is_set;
};

#define WEFT_REQUIRED(member)                                                                      \
  Function { #member, table.member != nullptr }

std::vector<Function> required_of(const weft_boot &table) {
  return {WEFT_REQUIRED(job), WEFT_REQUIRED(put), WEFT_REQUIRED(fence), WEFT_REQUIRED(get),
          WEFT_REQUIRED(abort)};
}

std::vector<Function> required_of(const weft_btl &table) {
  return {WEFT_REQUIRED(reach), WEFT_REQUIRED(reserve), WEFT_REQUIRED(commit), WEFT_REQUIRED(poll)};
}

std::vector<Function> required_of(const weft_pml &table) {
  return {WEFT_REQUIRED(open_context), WEFT_REQUIRED(close_context), WEFT_REQUIRED(try_send),
          WEFT_REQUIRED(start),        WEFT_REQUIRED(probe),         WEFT_REQUIRED(receive_claimed),
          WEFT_REQUIRED(cancel),       WEFT_REQUIRED(stalled),       WEFT_REQUIRED(survey)};
}

std::vector<Function> required_of(const weft_coll &table) { return {WEFT_REQUIRED(start)}; }

std::vector<Function> required_of(const weft_osc &table) {
  std::vector<Function> functions{WEFT_REQUIRED(open),  WEFT_REQUIRED(close),
                                  WEFT_REQUIRED(start), WEFT_REQUIRED(flush),
                                  WEFT_REQUIRED(lock),  WEFT_REQUIRED(unlock)};
  // A component that takes no dynamic window has neither of these.
  if (table.attach != nullptr || table.detach != nullptr)
    functions.insert(functions.end(), {WEFT_REQUIRED(attach), WEFT_REQUIRED(detach)});
  return functions;
}

std::vector<Function> required_of(const weft_io &table) {
  return {WEFT_REQUIRED(open),          WEFT_REQUIRED(close),     WEFT_REQUIRED(remove),
          WEFT_REQUIRED(set_hints),     WEFT_REQUIRED(get_hints), WEFT_REQUIRED(transfer),
          WEFT_REQUIRED(add_to_shared), WEFT_REQUIRED(get_size),  WEFT_REQUIRED(resize),
          WEFT_REQUIRED(reserve),       WEFT_REQUIRED(sync)};
}

std::vector<Function> required_of(const weft_accelerator &table) {
  std::vector<Function> functions{WEFT_REQUIRED(owns), WEFT_REQUIRED(start_copy),
                                  WEFT_REQUIRED(finish_copy), WEFT_REQUIRED(pin)};
  if (table.map != nullptr)
    functions.insert(functions.end(), {WEFT_REQUIRED(allocation_of),
                                       WEFT_REQUIRED(export_allocation), WEFT_REQUIRED(unmap)});
  return functions;
}

#undef WEFT_REQUIRED

template <class Interface> void require(const Component &component) {
  params::Texts missing;
  for (const Function &function : required_of(component.interface<Interface>()))
    if (!function.is_set) missing.emplace_back(function.name);
  if (missing.empty()) return;
  const bool several = missing.size() > 1;
  throw std::runtime_error(fmt::format(
      "its weft_{} lacks the required function{} {}; set {}, and set struct_size to the size of "
      "the struct",
      component.kind, several ? "s" : "", params::join_as_prose(missing, "and"),
      several ? "them" : "it"));
}

} // namespace

void require_functions(const Component &component) {
  if (component.kind == "boot") require<weft_boot>(component);
  if (component.kind == "btl") require<weft_btl>(component);
  if (component.kind == "pml") require<weft_pml>(component);
  if (component.kind == "coll") require<weft_coll>(component);
  if (component.kind == "osc") require<weft_osc>(component);
  if (component.kind == "io") require<weft_io>(component);
  if (component.kind == "accelerator") require<weft_accelerator>(component);
}

} // namespace weft::loader
