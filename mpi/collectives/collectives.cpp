#include "mpi/collectives/collectives.hpp"

#include "framework/job/instance.hpp"

namespace weft::mpi {

void Collectives::set_name(const char *name) {
  name_ = name;
  for (TeamContext *each : {&main_, &within_})
    if (each->context) each->context->name = name;
}

std::unique_ptr<StackedTeam> Collectives::subset(std::vector<std::int32_t> ranks) {
  return std::make_unique<StackedTeam>(*local_team().context, std::move(ranks));
}

StackedTeam &Collectives::open_main() {
  if (remote_.empty())
    open(main_, first_context_id_, local_, nullptr);
  else
    open(main_, first_context_id_, remote_, &local_team());
  return *main_.team;
}

StackedTeam &Collectives::local_team() {
  if (!within_.team) open(within_, first_context_id_ + 1, local_, nullptr);
  return *within_.team;
}

void Collectives::open(TeamContext &opened, std::uint64_t id, std::span<const weft_peer> peers,
                       weft_team *side) {
  opened.context.reset(
      instance::pml().open_context(id, peers.data(), static_cast<int>(peers.size()), rank_));
  opened.context->name = name_;
  opened.team = std::make_unique<StackedTeam>(*opened.context, side);
}

void wait_at_barrier(const Team &team) {
  wait_for([](Team members) -> Task { co_await members.barrier(); }(team));
}

} // namespace weft::mpi
