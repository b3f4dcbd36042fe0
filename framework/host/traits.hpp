// The traits of <weft/host.h>: what was detected, with the parameters' overrides.
#pragma once

#include <weft/host.h>

#include <string>
#include <vector>

namespace weft::host {

weft_traits find_traits();

// The same as weft_host_traits(), without a call.
inline const weft_traits &traits() {
  static const weft_traits found = find_traits();
  return found;
}

#pragma GCC visibility push(default)
struct NamedTrait {
  std::string name;
  std::string value; // "true", "false" or a number, which is also how JSON spells it.
};
std::vector<NamedTrait> named_traits();
#pragma GCC visibility pop

} // namespace weft::host
