// Adds what has ended a job early to the file of --check-json. The checker writes the other
// findings, but it is gone before it could tell of a deadlock or a fatal error.
#pragma once

#include "tools/mpiexec/failure.hpp"

#include <filesystem>
#include <optional>
#include <set>

namespace weft::mpiexec {

class LastFinding {
public:
  // Does nothing at all if the path is empty. Make it before any rank starts.
  explicit LastFinding(std::string path);

  // The first failure that ends the job is the finding.
  void note(const Failure &failure);
  // Call this when the ranks are gone. `told` has the lines that they have had printed.
  void write(const std::set<std::string> &told);

private:
  std::filesystem::file_time_type last_change() const;

  std::string path_;
  // The last change before this job. Unset if another job was using the file, whose findings stay.
  std::optional<std::filesystem::file_time_type> stale_as_of_;
  std::string report_;
};

} // namespace weft::mpiexec
