// A family is a job and the jobs that it has spawned, at any depth. Each has an mpiexec of its own,
// and ends on its own. But the failure of one soon ends all that are connected to it, and only that
// first failure should be reported.
#pragma once

#include "tools/mpiexec/system.hpp"

#include <optional>
#include <string_view>

namespace weft::mpiexec {

// The mpiexecs share one small file, which lists the failures so far.
class Family {
public:
  // Takes the descriptor that the mpiexec above has handed down, or -1.
  explicit Family(int inherited) : file_(inherited) {}

  // The file's descriptor, for the mpiexec of a spawned job to inherit.
  int descriptor();

  // Returns the status of the failure that explains this one, if there is any. A failure explains
  // the later ones whose message contains its `mark`.
  std::optional<int> note_failure(int status, std::string_view message, std::string_view mark);

  // Under --with-ft: whether any rank of the family has lived to its end. Ask when all have ended.
  void note_survivor();
  bool has_survivor() const;

private:
  Descriptor file_;
};

} // namespace weft::mpiexec
