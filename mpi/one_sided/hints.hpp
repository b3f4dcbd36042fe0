// The info keys of a window.
#pragma once

#include "mpi/environment/info.hpp"

namespace weft::mpi {

struct WinHints {
  explicit WinHints(const Info *info);

  // Takes the keys that may change during a window's life, where their values are valid.
  void update(const Info *info);
  Ref<Info> as_info(int flavor) const;

  // These two shape the window, so the members agree on them when it is made.
  std::size_t alignment;
  bool noncontiguous;

  // The hints that would make nothing faster, and so are only recorded.
  std::vector<Info::Entry> promises;
};

} // namespace weft::mpi
