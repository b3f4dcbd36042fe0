// The steps that all ways of making a communicator share.
#pragma once

#include "mpi/communicators/comm.hpp"

#include <span>

namespace weft::mpi {

// Returns the ids for a communicator made from `parent`. Every member calls this, even one that
// will not belong to the new communicator. It does so before it checks arguments, so that one
// member's mistake leaves all in step. No message is sent unless the parent's spare ids have run
// out.
ContextIds draw_ids(Comm &parent);

// An open communicator, which inherits its parent's error handler.
Ref<Comm> make_child(const Comm &parent, const ContextIds &ids, Ref<Group> local,
                     Ref<Group> remote = nullptr);

// The group of these ranks of `whole`, which is `whole` itself if they are all its ranks in order.
Ref<Group> subgroup(Group &whole, std::span<const int> ranks);

template <class T> Buffer bytes_of_all(const std::vector<T> &items) {
  static_assert(std::is_trivially_copyable_v<T>);
  return bytes(items.data(), items.size() * sizeof(T));
}

} // namespace weft::mpi
