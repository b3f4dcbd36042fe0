// The osc and io components open only when a window or a file needs them, so start-up cannot check
// that ranks have the same. The ranks of each window and file do.
#pragma once

#include "mpi/communicators/comm.hpp"

#include <string>

namespace weft::mpi {

class LateComponents {
public:
  // Calls `open` unless a component of the kind is open. A failure waits for `require_same`, so
  // that it leaves no other rank waiting.
  LateComponents(const char *kind, void (*open)());

  // For the caller to gather from all ranks, with whatever else it must tell them.
  std::uint64_t fingerprint() const;

  // A collective. Unless all ranks have the same components, versions and unanimous parameters, it
  // fails on all of them and names the difference.
  void require_same(Comm &comm, const std::vector<std::uint64_t> &fingerprints) const;

private:
  const char *kind_;
  std::string failure_, setup_;
};

} // namespace weft::mpi
