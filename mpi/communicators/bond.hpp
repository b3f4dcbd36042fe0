// What holds together the members of a communicator that spans jobs.
//
// Within a job the launcher sees to it that a death ends all, and that nobody leaves while it is
// needed. Between jobs a Bond does. Its members form a tree: the first member of each job hangs on
// the first of all, and the others below the first of their job. The edges between jobs are
// connected at once, so that a death is noticed. To part, word goes up the tree that all have
// finished, and down that all may go; a job that has been let go depends on no other.
#pragma once

#include "framework/job/dependencies.hpp"
#include "mpi/owned_context.hpp"

#include <weft/steps.hpp>

#include <list>
#include <map>
#include <vector>

namespace weft::mpi {

class Bond {
public:
  // `members` are all processes of the communicator, in any order.
  Bond(std::uint64_t context_id, std::vector<weft_peer> members);
  Bond(const Bond &) = delete;
  Bond &operator=(const Bond &) = delete;

  // This process needs no more from the members. Each of them calls one of these two: the first
  // waits until all have, and the second leaves that to `await_partings`.
  void part();
  static void part_unattended(std::unique_ptr<Bond> bond);
  static void await_partings();

private:
  enum class Word { hello, finished, go };

  void find_neighbours(std::vector<weft_peer> members);
  Message message(Word word, int neighbour, weft_transfer_kind kind) const;
  Task greet();
  Task take_leave();

  std::vector<weft_peer> neighbours_; // The parent, if any, and then the children.
  int first_child_ = 0;
  OwnedContext context_;
  std::list<job::Dependency> strong_dependencies_;
  std::map<int, job::Dependency> weak_dependencies_; // By neighbour.
  Task greeting_, parting_;
};

} // namespace weft::mpi
