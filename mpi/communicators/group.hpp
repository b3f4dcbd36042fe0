#pragma once

#include "framework/job/dependencies.hpp"
#include "mpi/object.hpp"

#include <weft/base.h>

#include <forward_list>
#include <span>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::mpi {

// An ordered set of processes. It never changes, so communicators and handles share one freely.
class Group : public Object {
public:
  static constexpr Kind kind = Kind::group;

  // No peer may occur twice. With none, this is MPI_GROUP_EMPTY.
  static Ref<Group> of(std::vector<weft_peer> peers, Object *session = nullptr);
  // The processes of this job, by rank.
  static Ref<Group> of_job();

  std::span<const weft_peer> peers() const { return peers_; }
  int size() const { return static_cast<int>(peers_.size()); }

  // The session from whose process set this group descends, or null.
  Object *session() const { return session_.get(); }

  // Both give MPI_UNDEFINED for a process that is no member.
  int rank() const { return rank_; }
  int rank_of(weft_peer peer) const;

  // Each member's rank in `whole`. Fails if one has none; the error calls `whole` by `name`.
  std::vector<int> ranks_in(const Group &whole, const char *name) const;
  bool contains(weft_peer peer) const { return rank_of(peer) != MPI_UNDEFINED; }

private:
  explicit Group(std::vector<weft_peer> peers);

  static Group &empty_;

  std::vector<weft_peer> peers_;
  std::forward_list<weft::job::GuestReference> guests_;
  Ref<Object> session_;
  int rank_ = MPI_UNDEFINED;
  mutable std::vector<int> ranks_by_peer_; // Sorted at the first search.
};

} // namespace weft::mpi
#pragma GCC visibility pop
