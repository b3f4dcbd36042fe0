// Links the members of a communicator that spans jobs, to notice deaths and to disconnect in order.
//
// Within a job, the launcher ends all ranks if one dies, and no rank leaves while it is needed.
// This class does the same between jobs. The members form a tree: the first member of each job is a
// child of the first of all, and the others descend from the first of their job. The edges between
// jobs are connected at once, so that a death is noticed. To disconnect, a "finished" message goes
// up the tree and a "go" message comes down. After that, a job depends on no other.
//
// Jobs that tolerate failures need no tree: each process watches the guests that it depends on, and
// takes leave of them at its end. See framework/failures/failures.hpp.
#pragma once

#include "framework/job/dependencies.hpp"
#include "mpi/owned_context.hpp"

#include <weft/coll.hpp>

#include <list>
#include <map>
#include <vector>

namespace weft::mpi {

class CrossJobTree {
public:
  // `members` are all processes of the communicator, in any order.
  CrossJobTree(std::uint64_t context_id, std::vector<weft_peer> members);
  CrossJobTree(const CrossJobTree &) = delete;
  CrossJobTree &operator=(const CrossJobTree &) = delete;

  // Each member calls one of the first two when it needs no more from the others. The first waits
  // until all members have. The second returns at once, and `await_disconnects` waits later.
  void disconnect();
  static void disconnect_in_background(std::unique_ptr<CrossJobTree> tree);
  static void await_disconnects();

private:
  enum class Tag { hello, finished, go };

  void find_neighbours(std::vector<weft_peer> members);
  TeamMessage message(Tag tag, int neighbour, weft_transfer_kind kind) const;
  Task connect_jobs();
  Task run_disconnect();

  std::vector<weft_peer> neighbours_; // The parent, if any, and then the children.
  int first_child_ = 0;
  OwnedContext context_;
  std::list<job::Dependency> strong_dependencies_;
  std::map<int, job::Dependency> weak_dependencies_; // By neighbour.
  Task connecting_, disconnecting_;
};

} // namespace weft::mpi
