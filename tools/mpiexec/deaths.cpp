#include "tools/mpiexec/deaths.hpp"

#include <utility>

namespace weft::mpiexec {

std::optional<std::string> Deaths::note(int rank, const Failure &failure) {
  if (ranks_.empty()) first_status_ = failure.status;
  if (!ranks_.insert(rank).second) return std::nullopt;
  return failure.message + "; the job goes on without it";
}

std::optional<Failure> Deaths::extinction(int job_size) const {
  if (std::cmp_less(ranks_.size(), job_size)) return std::nullopt;
  return Failure{first_status_, "no rank has survived"};
}

} // namespace weft::mpiexec
