#include "mpi/communicators/context_uses.hpp"

#include <map>

namespace weft::mpi {
namespace {

std::uint64_t id_of(const ContextIds &communicator) {
  return communicator.id(ContextRole::point_to_point);
}

// Never destroyed, since a program may use MPI while it exits.
std::map<std::uint64_t, std::string> &names() {
  static auto *all = new std::map<std::uint64_t, std::string>;
  return *all;
}

} // namespace

status::ContextUse use_of_context(std::uint64_t context_id) {
  using status::Purpose;
  const auto role = static_cast<ContextRole>(context_id % roles_per_slot);
  const std::uint64_t id = context_id - context_id % roles_per_slot;
  if (id == id_of(ContextIds(Block::bootstrap))) return {.purpose = Purpose::collective};

  Purpose purpose = Purpose::collective;
  if (role == ContextRole::point_to_point) purpose = Purpose::messages;
  if (role == ContextRole::bridge) purpose = Purpose::leaders;
  if (role == ContextRole::partition_plans) purpose = Purpose::pairing;
  if (role == ContextRole::partitions) purpose = Purpose::partitions;
  const auto named = names().find(id);
  return {purpose, id, named != names().end() ? named->second.c_str() : nullptr};
}

void remember_name(const ContextIds &communicator, const std::string &name) {
  names()[id_of(communicator)] = name;
}

void forget_name(const ContextIds &communicator) {
  if (id_of(communicator) != id_of(ContextIds(Block::world))) names().erase(id_of(communicator));
}

} // namespace weft::mpi
