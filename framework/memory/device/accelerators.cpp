#include "framework/memory/device/accelerators.hpp"

#include "framework/base/loader/loaded_libraries.hpp"
#include "framework/base/loader/loader.hpp"

#include <algorithm>

namespace weft::device {
namespace {

const void *const always_set = &always_set;

// Never destroyed, since a program may use MPI as it exits.
Accelerators &open_ones() {
  static auto *all = new Accelerators;
  return *all;
}

void open_accelerators(loader::Circumstances circumstances) {
  for (const loader::Component *component : loader::open_all("accelerator", circumstances))
    if (std::ranges::count(open_ones(), component->name, &Accelerator::name) == 0)
      open_ones().push_back({component->interface<weft_accelerator>(), component->name});
}

} // namespace

const void *const *detail::in_use_flag = &always_set;

const Accelerators &accelerators_in_use() {
  using namespace loader;
  while (*loaded_libraries::growth_signal() != nullptr) {
    detail::in_use_flag = &always_set;
    if (!loaded_libraries::have_grown()) break;
    open_accelerators({});
  }
  detail::in_use_flag = is_in_use() ? &always_set : loaded_libraries::growth_signal();
  return open_ones();
}

const Accelerators &usable_accelerators() {
  open_accelerators({.needs_any_library = true});
  return accelerators_in_use();
}

bool is_in_use() { return !open_ones().empty(); }

const Accelerator *owner_of(const void *address) {
  for (const Accelerator &accelerator : open_ones())
    if (accelerator.owns(address)) return &accelerator;
  return nullptr;
}

// Falls back to the first component if the program has freed the memory since. That component then
// reports the error when it is asked to copy.
const Accelerator &known_owner_of(const void *address) {
  const Accelerator *owner = open_ones().size() > 1 ? owner_of(address) : nullptr;
  return owner != nullptr ? *owner : open_ones().front();
}

bool are_on_one_device(const void *one, const void *other) {
  const Accelerator &owner = known_owner_of(one);
  weft_device_allocation first{}, second{};
  return &owner == &known_owner_of(other) && owner.allocation_of != nullptr &&
         owner.allocation_of(one, &first) == WEFT_OK &&
         owner.allocation_of(other, &second) == WEFT_OK && first.context == second.context;
}

} // namespace weft::device

bool weft_is_on_device(const void *address) { return weft::device::owner_of(address) != nullptr; }
