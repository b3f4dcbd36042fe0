// The promises of <weft/coll.h> that a program can observe. The spy holds the rest, in every check.
#pragma once

#include <span>

namespace weft::coll_check {

struct Check {
  const char *name;
  const char *promise;
  void (*run)();
};

std::span<const Check> all_checks();

} // namespace weft::coll_check
