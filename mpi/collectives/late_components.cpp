#include "mpi/collectives/late_components.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/job/compatibility.hpp"
#include "framework/job/fields.hpp"
#include "mpi/communicators/handshake.hpp"
#include "mpi/error.hpp"

#include <algorithm>
#include <stdexcept>

namespace weft::mpi {
namespace {

// Collective. Returns what that rank has passed as `own`.
std::string text_of_rank(Comm &comm, int rank, const std::string &own) {
  return from_root(comm, rank, MPI_ERR_OTHER, [&own] { return own; });
}

} // namespace

LateComponents::LateComponents(const char *kind, void (*open)()) : kind_(kind) {
  try {
    if (loader::in_use(kind).empty()) open();
  } catch (const std::runtime_error &error) {
    failure_ = error.what();
  }
  setup_ = job::compatibility::setup_of_kind(kind);
}

std::uint64_t LateComponents::fingerprint() const { return job::fingerprint(setup_ + failure_); }

void LateComponents::require_same(Comm &comm,
                                  const std::vector<std::uint64_t> &fingerprints) const {
  // Ranks that reached the same components by different selections have different fingerprints.
  std::vector<std::uint64_t> compared{fingerprints.front()};
  for (int rank = 1; rank < comm.size(); ++rank) {
    if (std::ranges::count(compared, fingerprints[rank]) != 0) continue;
    compared.push_back(fingerprints[rank]);
    for (const int each : {0, rank})
      if (const std::string cause = text_of_rank(comm, each, failure_); !cause.empty())
        fail(MPI_ERR_OTHER, "on rank {}, {}", each, cause);
    const std::string first = text_of_rank(comm, 0, setup_);
    if (const auto found = job::compatibility::difference(first, text_of_rank(comm, rank, setup_)))
      fail(MPI_ERR_OTHER,
           "ranks 0 and {} have different {} components or parameters: the first has {}, while the "
           "second has {}",
           rank, kind_, found->first, found->second);
  }
  if (!failure_.empty()) throw std::runtime_error(failure_);
}

} // namespace weft::mpi
