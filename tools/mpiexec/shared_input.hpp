#pragma once

#include "tools/mpiexec/system.hpp"

namespace weft::mpiexec {

// Gives every rank on this host all of mpiexec's standard input, for --stdin all.
//
// The input is kept in a temporary file, from which each rank takes it at its own pace, so a rank
// that never reads holds up no other. More is read only when some rank has taken all there is.
class SharedInput {
public:
  // Before `start`. Returns the rank's standard input.
  Descriptor add_rank();
  // Starts a thread that lasts as long as the process, if there is any rank.
  void start();

private:
  std::vector<Descriptor> pipes_;
  Descriptor kept_;
};

} // namespace weft::mpiexec
