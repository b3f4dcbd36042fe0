// A communicator's collectives, and two that Weft itself often needs.
#pragma once

#include "framework/teams/stack.hpp"
#include "mpi/owned_context.hpp"

#include <weft/coll.hpp>

#include <memory>
#include <vector>

namespace weft::mpi {

// The contexts, teams and tags of one communicator's collectives. The constructor allocates nothing
// and sends nothing: contexts and teams are made at the first call. Every member reserves tags in
// the same order, since MPI orders a communicator's collectives.
class Collectives {
public:
  // The number of context ids that this class uses, from `first_context_id` up.
  static constexpr unsigned context_id_count = 2;

  // `remote` is empty except for an intercommunicator. Both spans must outlive this object.
  Collectives(std::uint64_t first_context_id, std::span<const weft_peer> local, int rank,
              std::span<const weft_peer> remote = {})
      : first_context_id_(first_context_id), local_(local), remote_(remote), rank_(rank) {}

  ~Collectives();
  Collectives(const Collectives &) = delete;
  Collectives &operator=(const Collectives &) = delete;

  // Names the contexts in status reports. The text must outlive this object.
  void set_name(const char *name);

  // Returns the team with a fresh tag, for one operation whose steps run one after another. Call
  // this during the MPI call, before any suspension. On an intercommunicator the team addresses the
  // remote group, and its `own_side()` the local one.
  Team reserve();

  // The team of some `ranks` of an intracommunicator, for an operation that the others do not
  // join. Its tags are the caller's to choose: use it as Team(*subset, tag).
  std::unique_ptr<StackedTeam> subset(std::vector<std::int32_t> ranks);

  std::uint64_t context_id() const { return first_context_id_; }
  StackedTeam &team() { return main_.team ? *main_.team : open_main(); }
  int reserve_tag() { return static_cast<int>(calls_++ % tag_range); }
  // Nonblocking calls are numbered apart from blocking ones, as in other libraries. Some programs
  // count on that, and start one before a barrier on one rank and after it on the others.
  int reserve_nonblocking_tag() {
    return static_cast<int>(tag_range + nonblocking_calls_++ % tag_range);
  }
  // A tag for a persistent call, a window or a file. These have a range of their own, since they
  // may still be held when the other tags wrap around.
  int reserve_lasting_tag() {
    return static_cast<int>(2 * tag_range + lasting_calls_++ % tag_range);
  }

  // Ends all calls with this result, future ones too. A death leaves the calls of subsets alone.
  void poison(weft_result fate);

  // For the call log: a hash of the blocking calls so far, and one of the nonblocking ones.
  std::uint32_t blocking_history = 0, nonblocking_history = 0;

private:
  static constexpr std::uint32_t tag_range = 1U << 29U;

  struct TeamContext {
    OwnedContext context;
    std::unique_ptr<StackedTeam> team;
  };

  StackedTeam &open_main();
  StackedTeam &local_team();
  void open(TeamContext &opened, std::uint64_t id, std::span<const weft_peer> peers,
            weft_team *side);

  std::uint64_t first_context_id_;
  std::span<const weft_peer> local_, remote_;
  int rank_;
  std::uint32_t calls_ = 0, nonblocking_calls_ = 0, lasting_calls_ = 0;
  const char *name_ = nullptr;
  TeamContext within_; // An intercommunicator's own side, or an intracommunicator's subsets.
  TeamContext main_;
};

void wait_at_barrier(const Team &team);

// A blocking allgather: returns every member's value, by rank.
template <class T> std::vector<T> gather_from_all(const Team &team, const T &own) {
  std::vector<T> all(team.size());
  wait_for([](Team members, Buffer from, Buffer to) -> Task {
    co_await members.allgather(from, to);
  }(team, bytes_of(own), bytes_of(all.front())));
  return all;
}

} // namespace weft::mpi
