// What deaths and revocations have done to a communicator.
//
// A death poisons its collectives, and leaves its other messages alone. A revocation poisons all.
#pragma once

#include <weft/base.h>

#include <functional>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::mpi {

class Comm;

struct Health {
  // Members of either group, in the order in which this process has learnt of their deaths.
  std::vector<weft_peer> dead;
  std::size_t acknowledged = 0; // The first so many of them.
  bool is_revoked = false;
  std::vector<Comm *> unfinished_children;
  std::function<void()> on_harm; // For the window that owns the communicator.

  bool is_harmed() const { return is_revoked || !dead.empty(); }
};

// Lasts while a window or a file is being made, which has a communicator of its own. If the parent
// is revoked meanwhile, some members may give up, so the child is revoked too.
class UnfinishedChild {
public:
  UnfinishedChild(Comm &parent, Comm &child);
  ~UnfinishedChild();
  UnfinishedChild(const UnfinishedChild &) = delete;
  UnfinishedChild &operator=(const UnfinishedChild &) = delete;

private:
  Comm &parent_, &child_;
};

void start_observing_failures();
// For a communicator that is being opened, and for one that is being destroyed.
void catch_up_on_failures(Comm &comm);
void forget_failures(Comm &comm);

// Throws an Error if the communicator is revoked, or has a dead member.
void require_healthy(const Comm &comm);

} // namespace weft::mpi
#pragma GCC visibility pop
