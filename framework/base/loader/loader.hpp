// Finds components, and selects and ranks them by the parameters.
#pragma once

#include "framework/base/params/declarations.hpp"

#include <weft/component.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace weft::loader {

// Loaded components stay loaded, and these records stay in place, until the process ends.
struct Component {
  std::string kind, name, path;
  int priority = 0;
  bool usable = false;
  std::string reason;           // Why it is not usable or not in use; else any limitation.
  weft_component description{}; // Members that an older component lacks are zero.
  std::vector<std::string> other_names;

  // Its name, and then those that it also goes by.
  std::vector<std::string> names() const {
    std::vector<std::string> all = other_names;
    all.insert(all.begin(), name);
    return all;
  }

  // Its interface, such as a weft_btl. Members that an older component lacks are zero.
  template <class Interface> Interface interface() const {
    return params::extended(*static_cast<const Interface *>(description.interface));
  }
};

// What WEFT_LOAD_ONLY_IF conditions are judged by.
struct Circumstances {
  bool many_hosts = false;
  bool needs_any_library = false; // As if the program had loaded every one.
};

// Opens every selected, usable component of a kind that is not open yet, and returns all that are
// open, highest priority first. Throws std::runtime_error if one that the user named cannot serve.
std::vector<const Component *> open_all(std::string_view kind, Circumstances circumstances = {});

// Opens only the best one. Throws std::runtime_error, with each one's reason, if none is usable,
// and also if the best fails to open: ranks that fell back to another would not form one job.
const Component &open_best(std::string_view kind);

// Closes the open components of a kind, in reverse order.
void close_all(std::string_view kind);

// The components of a kind that were found but are not open, each with its `reason`.
[[gnu::visibility("default")]] std::vector<const Component *> passed_over(std::string_view kind);

// The open components of a kind, highest priority first.
[[gnu::visibility("default")]] std::vector<const Component *> in_use(std::string_view kind);

// Loads and queries every component on the search path, selected or not, and opens none.
[[gnu::visibility("default")]] std::vector<const Component *> survey();

} // namespace weft::loader
