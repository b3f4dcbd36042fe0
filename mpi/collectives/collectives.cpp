#include "mpi/collectives/collectives.hpp"

#include "framework/base/report/call_site.hpp"
#include "framework/failures/poison.hpp"
#include "framework/job/instance.hpp"
#include "framework/progress/lock.hpp"
#include "framework/teams/mismatches.hpp"

namespace weft::mpi {

Collectives::~Collectives() {
  if (main_.team) mismatches::remove_context(*main_.context);
}

void Collectives::set_name(const char *name) {
  name_ = name;
  for (TeamContext *each : {&main_, &within_})
    if (each->context) each->context->name = name;
}

std::unique_ptr<StackedTeam> Collectives::subset(std::vector<std::int32_t> ranks) {
  return std::make_unique<StackedTeam>(*local_team().context, std::move(ranks));
}

// Different procedures may share such an operation, so all are logged alike.
Team Collectives::reserve() {
  constexpr std::uint16_t kind = UINT16_MAX;
  const std::uint64_t context_id = team().context->id;
  const int tag = reserve_tag();
  if (mismatches::is_checking)
    call_log::place_for(context_id, tag) = {
        .context_id = context_id,
        .tag = tag,
        .fingerprint = call_log::bits::mark | (blocking_history & call_log::bits::history) |
                       call_log::bits::arguments,
        .call = progress::current_call(),
        .caller = call_site::noted(),
        .root = call_log::no_root,
        .kind = kind};
  return {team(), tag};
}

void Collectives::poison(weft_result fate) {
  failures::poison(first_context_id_, fate);
  team().poison();
  if (!remote_.empty()) failures::poison(first_context_id_ + 1, fate);
}

StackedTeam &Collectives::open_main() {
  if (remote_.empty())
    open(main_, first_context_id_, local_, nullptr);
  else
    open(main_, first_context_id_, remote_, &local_team());
  mismatches::add_context(*main_.context);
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
