// Which accelerator components are open, and whose memory an address is in.
#pragma once

#include <weft/accelerator.h>

#include <list>
#include <string>

#pragma GCC visibility push(default)
namespace weft::device {

struct Accelerator : weft_accelerator {
  std::string name;
};
using Accelerators = std::list<Accelerator>;

namespace detail {
// Points to a word that is null while no accelerator is open, and no library has been loaded.
extern const void *const *in_use_flag;
} // namespace detail

// If this is false, no buffer is on a device. It is all that a job without one pays for each
// buffer.
[[gnu::always_inline]] inline bool may_be_in_use() {
  return __builtin_expect(*detail::in_use_flag != nullptr, false);
}

// Opens the components for the libraries that the program has loaded meanwhile, and returns all
// that are open. Only for a thread of the program. Throws std::runtime_error if the user has asked
// for one that cannot serve.
const Accelerators &accelerators_in_use();

// The same, but it opens all that could serve, whatever the program has loaded.
const Accelerators &usable_accelerators();

// Whether a component is open already.
bool is_in_use();

// Null for the host's memory. It opens nothing.
const Accelerator *owner_of(const void *address);

// The owner of an address that has been found to be on a device.
const Accelerator &known_owner_of(const void *address);

// Whether one copy can go straight from one of two such addresses to the other.
bool are_on_one_device(const void *one, const void *other);

} // namespace weft::device
#pragma GCC visibility pop
