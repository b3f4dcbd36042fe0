#include "tools/mpiexec/remote/partition_watch.hpp"

#include "launch/supervisor.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {

void PartitionWatch::note_loss(int witness, int rank, bool is_silent) {
  using namespace std::chrono_literals;
  // For the supervisor of a rank that another has found dead to say so too.
  constexpr auto wait_for_note_of_death = 10s;

  if (rank < 0 || rank >= placement_.size()) return;
  const bool is_mutual = !is_silent && losses_.contains({witness, rank});
  if (!is_silent) losses_.emplace(rank, witness);
  // A witness that counts as dead is on a host that has been given up.
  if (is_mutual || deaths_.includes(witness) || roster_.has_left(rank))
    return report_partition(witness, rank);

  // If the rank still seems to be alive after a while, its host is either silent or only cut off
  // from the witness.
  const int host = placement_.ranks()[rank].host;
  const std::uint64_t frames = roster_.frames_from(host);
  loop_.after(is_silent ? launch::time_to_object - 1s : wait_for_note_of_death, [=, this] {
    if (!roster_.is_in_mpi(rank) || deaths_.includes(rank)) return;
    roster_.frames_from(host) == frames ? on_dead_host_(host) : report_partition(witness, rank);
  });
}

// Ranks stop reporting losses before the first of them leaves, so this one was alive all along.
void PartitionWatch::note_finalize(int rank) {
  const auto loss = losses_.lower_bound({rank, 0});
  if (loss != losses_.end() && loss->first == rank) report_partition(loss->second, rank);
}

void PartitionWatch::report_partition(int one, int other) {
  on_partition_({1, fmt::format("{} has lost {}, but both are alive: the network between them has "
                                "been cut, and the job must not go on in two parts",
                                roster_.name_of(std::min(one, other)),
                                roster_.name_of(std::max(one, other)))});
}

} // namespace weft::mpiexec
