#include "framework/job/fields.hpp"
#include "framework/job/guests.hpp"
#include "mpi/communicators/api.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/environment/hardware.hpp"
#include "mpi/sessions/process_sets.hpp"

#include <weft/peers.h>

namespace weft::mpi {
namespace {

constexpr std::string_view resource_key = "mpi_hw_resource_type";

// What each member tells the others in a split. A new communicator uses its first rank's block.
struct Choice {
  Block block;
  std::uint64_t scope; // Colours match only where this does too.
  std::int32_t color, key;
};

// Everybody's choice, by rank. `remote` is empty but for an intercommunicator.
struct Choices {
  Choice own;
  std::vector<Choice> local, remote;
};

Task exchange(Comm &comm, Choices &choices) {
  const Team team = comm.collectives().reserve();
  const Team own_side = comm.is_inter() ? team.own_side() : team;
  choices.local.resize(comm.size());
  co_await own_side.allgather(bytes_of(choices.own), bytes_of(choices.local.front()));
  if (comm.is_inter()) {
    choices.remote.resize(comm.addressed_size());
    co_await team.allgather(bytes_of(choices.own), bytes_of(choices.remote.front()));
  }
}

Choices choose(Comm &comm, std::uint64_t scope, int color, int key) {
  Choices choices{{mint_block(), scope, color, key}, {}, {}};
  wait_for(exchange(comm, choices));
  return choices;
}

// Chooses this process's instance of the resource, or no part if it is confined to none.
Choices choose_instance(Comm &comm, const Resource *resource, int key) {
  const auto instance = resource != nullptr ? resource->own_instance() : std::nullopt;
  // Each job numbers hosts in its own way.
  const std::uint64_t host = comm.spans_jobs() ? job::fingerprint(job::guests::own_memory_domain())
                                               : weft_peer_host(weft_self());
  return choose(comm, host, instance.value_or(MPI_UNDEFINED), key);
}

// The ranks that chose as `own` did, in their new order.
std::vector<int> companions(const std::vector<Choice> &choices, const Choice &own) {
  std::vector<int> ranks;
  for (int rank = 0; rank < std::ssize(choices); ++rank)
    if (choices[rank].color == own.color && choices[rank].scope == own.scope) ranks.push_back(rank);
  std::stable_sort(ranks.begin(), ranks.end(), [&choices](int one, int other) {
    return choices[one].key < choices[other].key;
  });
  return ranks;
}

bool unanimous(const Choices &choices) {
  return companions(choices.local, choices.own).size() == choices.local.size() &&
         companions(choices.remote, choices.own).size() == choices.remote.size();
}

Ref<Comm> own_part(Comm &comm, const Choices &choices) {
  if (choices.own.color == MPI_UNDEFINED) return nullptr;
  const std::vector<int> local = companions(choices.local, choices.own);
  const Block block = choices.local[local.front()].block;
  if (!comm.is_inter()) return make_child(comm, ContextIds(block), subgroup(comm.group(), local));

  const std::vector<int> remote = companions(choices.remote, choices.own);
  if (remote.empty()) return nullptr;
  return make_child(comm, ContextIds(std::min(block, choices.remote[remote.front()].block)),
                    subgroup(comm.group(), local), subgroup(comm.addressed_group(), remote));
}

// The resource that `split_type` and `info` ask for. Null if they name none that Weft knows.
const Resource *resource_asked_for(int split_type, const Info *info) {
  switch (split_type) {
  case MPI_UNDEFINED: return nullptr;
  case MPI_COMM_TYPE_SHARED: return resource_named("mpi_shared_memory");
  case MPI_COMM_TYPE_HW_GUIDED:
  case MPI_COMM_TYPE_RESOURCE_GUIDED:
    return info != nullptr ? resource_named(info->get(resource_key).value_or("")) : nullptr;
  default: fail(MPI_ERR_ARG, "split_type is {}, which is no MPI_COMM_TYPE_ constant", split_type);
  }
}

Choices choose_guided(Comm &comm, int split_type, int key, const Info *info) {
  const auto set_name = split_type == MPI_COMM_TYPE_RESOURCE_GUIDED && info != nullptr
                            ? info->get("mpi_pset_name")
                            : std::nullopt;
  if (!set_name) return choose_instance(comm, resource_asked_for(split_type, info), key);
  const ProcessSet *set =
      comm.group().session() != nullptr ? process_set_named(*set_name) : nullptr;
  if (set == nullptr) return choose(comm, 0, MPI_UNDEFINED, key);
  return choose(comm, weft_peer_id(set->members().front()),
                static_cast<int>(set - process_sets().data()), key);
}

// Splits by the largest resource that tells some members from others. A member that passed
// MPI_UNDEFINED is told apart in the first round, and so is not missed in later ones.
Ref<Comm> split_unguided(Comm &comm, int key, Info *info) {
  for (const Resource &resource : resources()) {
    const Choices choices = choose_instance(comm, &resource, key);
    if (unanimous(choices)) continue;
    Ref<Comm> part = own_part(comm, choices);
    if (part && info != nullptr) info->set(resource_key, resource.name);
    return part;
  }
  return nullptr;
}

} // namespace

Ref<Comm> comm_split(Comm &comm, int color, int key) {
  if (color != MPI_UNDEFINED) not_negative(color, "color", MPI_ERR_ARG);
  return own_part(comm, choose(comm, 0, color, key));
}

Ref<Comm> comm_split_type(Comm &comm, int split_type, int key, Info *info) {
  Ref<Comm> part = split_type == MPI_COMM_TYPE_HW_UNGUIDED
                       ? split_unguided(comm, key, info)
                       : own_part(comm, choose_guided(comm, split_type, key, info));
  if (part) comm_set_info(*part, info);
  return part;
}

} // namespace weft::mpi
