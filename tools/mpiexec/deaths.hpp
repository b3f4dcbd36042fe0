// The ranks that a job has lost and gone on without, under --with-ft.
#pragma once

#include "tools/mpiexec/failure.hpp"

#include <set>

namespace weft::mpiexec {

// Deaths do not count towards mpiexec's exit status, unless they leave nobody to finish the work.
class Deaths {
public:
  // Returns the line that names the death, or nothing if that rank's has been named.
  std::optional<std::string> note(int rank, const Failure &failure);
  bool includes(int rank) const { return ranks_.contains(rank); }

  // With the status of the first death, if all ranks have died.
  std::optional<Failure> extinction(int job_size) const;

private:
  std::set<int> ranks_;
  int first_status_ = 0;
};

} // namespace weft::mpiexec
