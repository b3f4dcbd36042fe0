// Communicators that have no parent. Their members agree on ids over the bootstrap communicator.
#include "framework/job/fields.hpp"
#include "framework/job/joining.hpp"
#include "mpi/communicators/api.hpp"
#include "mpi/communicators/checks.hpp"

#include <weft/peers.h>

#include <algorithm>
#include <map>

namespace weft::mpi {
namespace {

// The tag for a call's messages, which keeps apart the calls that threads make at once.
int tag_for(std::string_view stringtag) {
  if (stringtag.size() >= MPI_MAX_STRINGTAG_LEN)
    fail(MPI_ERR_ARG, "stringtag has {} characters, but the limit is {}", stringtag.size(),
         MPI_MAX_STRINGTAG_LEN - 1);
  return static_cast<int>(job::fingerprint(stringtag) >> 33U);
}

// Different jobs share no communicator on which to agree. But the members' ids are random, so each
// member derives the same drawn block from them, and from how often it has joined this group.
Ref<Comm> join_across_jobs(Group &group, int tag, Errhandler &errhandler) {
  static auto &times = *new std::map<std::uint64_t, std::uint64_t>;
  std::string occasion = std::to_string(tag);
  for (const weft_peer peer : group.peers()) occasion += fmt::format(" {}", weft_peer_id(peer));
  occasion += fmt::format(" {}", times[job::fingerprint(occasion)]++);
  Ref<Comm> comm = make<Comm>(group, nullptr, errhandler);
  comm->open(ContextIds(drawn_block(job::fingerprint(occasion))));
  return comm;
}

Ref<Comm> join(Group &group, int tag, Errhandler &errhandler) {
  errhandler.require_suits(Kind::comm);
  if (group.rank() == MPI_UNDEFINED) return nullptr;
  joining::await_peers(group.peers());
  if (std::ranges::any_of(group.peers(), weft_peer_is_guest))
    return join_across_jobs(group, tag, errhandler);
  Ref<Comm> comm = comm_create_group(Comm::bootstrap(), group, tag);
  if (comm) comm->errhandler = errhandler;
  return comm;
}

// If a member is dead, the result only fails, but its leader still answers the other group's.
Ref<Comm> join_even_if_broken(Group &group, int tag, Errhandler &errhandler) try {
  return join(group, tag, errhandler);
} catch (const Poisoned &) {
  Ref<Comm> comm = make<Comm>(group, nullptr, errhandler);
  comm->open(ContextIds(mint_block()));
  return comm;
}

// A communicator that holds both leaders.
Ref<Comm> comm_shared_with(weft_peer partner, int tag) {
  joining::await_peers({&partner, 1});
  if (!weft_peer_is_guest(partner)) return Comm::bootstrap();
  std::vector<weft_peer> leaders{weft_self(), partner};
  std::ranges::sort(leaders, {}, weft_peer_id);
  return join_across_jobs(*Group::of(std::move(leaders)), tag, Errhandler::initial());
}

} // namespace

Ref<Comm> comm_create_from_group(Group &group, std::string_view stringtag, Info *info,
                                 Errhandler &errhandler) {
  Ref<Comm> comm = join(group, tag_for(stringtag), errhandler);
  if (comm) comm_set_info(*comm, info);
  return comm;
}

Ref<Comm> intercomm_create_from_groups(Group &local_group, int local_leader,
                                       Later<Group> remote_group, int remote_leader,
                                       std::string_view stringtag, Info *info,
                                       Errhandler &errhandler) {
  const int tag = tag_for(stringtag);
  if (local_group.rank() == MPI_UNDEFINED || remote_group.handle == MPI_GROUP_EMPTY) return nullptr;
  require_rank(local_leader, local_group.size(), "local_leader");
  weft_peer partner = weft_self();
  if (local_group.rank() == local_leader) {
    require_rank(remote_leader, remote_group.get().size(), "remote_leader");
    partner = remote_group.get().peers()[remote_leader];
  }
  const Ref<Comm> local = join_even_if_broken(local_group, tag, errhandler);
  const Ref<Comm> shared = comm_shared_with(partner, tag);
  Ref<Comm> comm = intercomm_create(*local, local_leader, {shared->handle(), "peer_comm"},
                                    shared->group().rank_of(partner), tag);
  comm_set_info(*comm, info);
  return comm;
}

} // namespace weft::mpi
