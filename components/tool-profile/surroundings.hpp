// What Weft and the kernel know of this rank besides its calls. It covers the whole run, pauses
// included.
#pragma once

#include "snapshot.hpp"

#include <weft/coll.h>

namespace weft::profile {

class Surroundings {
public:
  // Leaves out the waiting for a core that has come before.
  void begin();
  void count_algorithm(weft_coll_kind kind, const char *component, const char *name);
  void add_to(Snapshot &snapshot) const;

private:
  struct Algorithm {
    weft_coll_kind kind;
    const char *component, *name;
    std::uint64_t calls;
  };

  std::vector<Algorithm> algorithms_;
  std::int64_t core_wait_before_ns_ = 0;
};

} // namespace weft::profile
