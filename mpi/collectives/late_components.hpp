// The osc and io components open only when a window or a file needs them, so start-up cannot check
// that all ranks have the same ones. This class checks that as each window or file is made.
#pragma once

#include "mpi/communicators/comm.hpp"

#include <string>

namespace weft::mpi {

class LateComponents {
public:
  // Calls `open` unless a component of the kind is open. A failure is raised later, by
  // `require_same`, so that no other rank is left waiting.
  LateComponents(const char *kind, void (*open)());

  // A hash of this rank's components and parameters. The caller gathers it from all ranks.
  std::uint64_t fingerprint() const;

  // Collective. Fails on all ranks, and names the difference, unless all have the same components,
  // the same versions, and the same values of the parameters that must agree.
  void require_same(Comm &comm, const std::vector<std::uint64_t> &fingerprints) const;

private:
  const char *kind_;
  std::string failure_, setup_;
};

} // namespace weft::mpi
