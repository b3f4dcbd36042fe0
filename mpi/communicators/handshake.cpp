#include "mpi/communicators/handshake.hpp"

#include "framework/base/params/text.hpp"
#include "framework/endpoint/transports.hpp"
#include "framework/job/fields.hpp"
#include "framework/job/guests.hpp"
#include "mpi/communicators/api.hpp"
#include "mpi/communicators/creation.hpp"

#include <numeric>

namespace weft::mpi {
namespace {

using job::Fields;
using job::pack;
using job::unpack;

struct Outcome {
  std::int64_t code = MPI_SUCCESS;
  std::uint64_t size = 0;
};

Task spread(Team team, int root, Outcome &outcome, std::string &text) {
  outcome.size = text.size();
  co_await team.bcast(bytes_of(outcome), root);
  text.resize(outcome.size);
  co_await team.bcast(bytes(text.data(), text.size()), root);
}

Task collect(Team team, int root, const std::string &own, std::string &all) {
  const std::uint64_t own_size = own.size();
  std::vector<std::uint64_t> sizes(team.rank() == root ? team.size() : 1);
  co_await team.gather(bytes_of(own_size), bytes_of(sizes.front()), root);

  all.resize(std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}));
  std::vector<Buffer> parts;
  const char *next = all.data();
  for (const std::uint64_t size : sizes)
    parts.push_back(bytes(std::exchange(next, next + size), size));
  const Call gather{.kind = WEFT_COLL_GATHERV,
                    .root = root,
                    .send = {bytes(own.data(), own.size())},
                    .receive = {.each = parts.data()}};
  co_await team.perform(gather);
}

// What each member of the two groups has contributed to a round of the handshake, by rank.
struct Contributions {
  Fields ours, theirs;
};

struct Handshake {
  Comm &local;
  int leader;
  const LeaderExchange &exchange;
  int code;
  mutable bool other_leader_waits = true; // For a further round.

  // An empty text says that its group has given up.
  std::string swap(const std::string &ours, bool is_last) const {
    other_leader_waits = false;
    std::string theirs = exchange(ours);
    if (theirs.empty() && weft_tolerates_failures())
      fail(MPIX_ERR_PROC_FAILED, "a process of the other group has failed");
    other_leader_waits = !is_last;
    return theirs;
  }

  void give_up() const try {
    if (local.rank() == leader && other_leader_waits) exchange("");
  } catch (const std::runtime_error &) {
    // The other leader has gone too.
  }

  // Gives every member the text of every other. Nobody returns before all of both groups have
  // called.
  Contributions allgather(const std::string &text, bool is_last = false) const {
    std::string ours;
    wait_for(collect(local.collectives().reserve(), leader, pack({text}), ours));
    const Fields both = unpack(from_root(local, leader, code, [&] {
      return pack({ours, swap(ours, is_last)});
    }));
    Contributions all{unpack(both.at(0)), unpack(both.at(1))};
    if (all.theirs.empty()) throw std::runtime_error("the other group is empty");
    return all;
  }
};

// The hosts and jobs of both groups, and the transports that all members have. Every member gets
// the same result.
struct Reachability {
  explicit Reachability(const Handshake &handshake) {
    const std::string job = std::to_string(weft_peer_id(weft_self()) - weft_self());
    const Fields own{job::guests::own_memory_domain(), job, pack(common_transports)};
    const Contributions all = handshake.allgather(pack(own));
    for (const Fields &group : {all.ours, all.theirs})
      for (const std::string &text : group) {
        const Fields member = unpack(text);
        if (member.size() != own.size()) throw std::runtime_error("the other job is not Weft's");
        spans_hosts |= member[0] != own[0];
        spans_jobs |= member[1] != own[1];
        const Fields transports = unpack(member[2]);
        std::erase_if(common_transports, [&transports](const std::string &name) {
          return std::ranges::find(transports, name) == transports.end();
        });
      }
  }

  bool lacks_transport() const { return spans_jobs && common_transports.empty(); }

  bool spans_hosts = false, spans_jobs = false;
  Fields common_transports = endpoint::transports::open_to_guests();
};

// Fails unless the groups share a transport. A job on one host opens its network transports here,
// and only if the others will not do.
void find_common_transport(const Handshake &handshake) {
  if (const Reachability before(handshake); !before.spans_hosts && !before.lacks_transport())
    return;
  endpoint::transports::face_other_hosts();
  if (Reachability(handshake).lacks_transport())
    throw std::runtime_error(fmt::format(
        "the jobs have no transport in common; this one offers [{}], by its btl parameter",
        params::join(endpoint::transports::open_to_guests())));
}

Ref<Comm> connect(const Handshake &handshake) {
  Comm &local = handshake.local;
  find_common_transport(handshake);

  std::vector<weft_peer> remote;
  for (const std::string &credentials : handshake.allgather(job::guests::own_credentials()).theirs)
    remote.push_back(job::guests::admit(credentials));
  const Ref<Group> named = Group::of(remote); // Or the guests might be forgotten meanwhile.

  // This round also keeps a member from sending to one that has not admitted it yet.
  const Contributions blocks = handshake.allgather(
      local.rank() == 0 ? std::to_string(static_cast<std::uint64_t>(draw_block())) : "", true);
  const Block block{std::stoull(std::max(blocks.ours.front(), blocks.theirs.front()))};
  return make_intercomm(local, std::move(remote), block);
}

} // namespace

std::string from_root(Comm &comm, int root, int code, const std::function<std::string()> &work) {
  Outcome outcome;
  std::string text;
  try {
    if (comm.rank() == root) text = work();
  } catch (const std::runtime_error &failure) {
    const auto *error = dynamic_cast<const Error *>(&failure);
    outcome.code = error != nullptr ? error->code() : code;
    text = failure.what();
  }
  wait_for(spread(comm.collectives().reserve(), root, outcome, text));
  if (outcome.code != MPI_SUCCESS) throw Error(static_cast<int>(outcome.code), text);
  return text;
}

Ref<Comm> connect_groups(Comm &local, int leader, const LeaderExchange &exchange, int code) {
  const Handshake handshake{local, leader, exchange, code};
  try {
    return connect(handshake);
  } catch (const Poisoned &) {
    handshake.give_up();
    throw;
  } catch (const Error &) {
    throw;
  } catch (const std::runtime_error &error) {
    throw Error(code, error.what());
  }
}

Ref<Comm> make_intercomm(Comm &local, std::vector<weft_peer> remote, Block block) {
  const Ref<Group> group = Group::of(std::move(remote), local.group().session());
  if (const int shared = group_intersection(*group, local.group())->size(); shared != 0)
    fail(MPI_ERR_COMM, "{} members of the local group are in the remote group too", shared);
  return make_child(local, ContextIds(block), local.group(), group);
}

} // namespace weft::mpi
