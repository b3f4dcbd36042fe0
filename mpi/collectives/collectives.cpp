#include "mpi/collectives/collectives.hpp"

#include "framework/instance.hpp"

namespace weft::mpi {

void Collectives::set_name(const char *name) {
  name_ = name;
  for (Channel *channel : {&main_, &within_})
    if (channel->context) channel->context->name = name;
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

void Collectives::open(Channel &channel, std::uint64_t id, std::span<const weft_peer> peers,
                       weft_team *side) {
  channel.context.reset(
      instance::pml().open_context(id, peers.data(), static_cast<int>(peers.size()), rank_));
  channel.context->name = name_;
  channel.team = std::make_unique<StackedTeam>(*channel.context, side);
}

void wait_for(const Task &task) {
  struct Waiter : weft_waiter {
    const Task *task;
  };
  Waiter waiter{
      {.done = [](weft_waiter *self) { return static_cast<Waiter *>(self)->task->done(); },
       .needs =
           [](weft_waiter *self, weft_need_visitor visit, void *context) {
             static_cast<Waiter *>(self)->task->list_needs(visit, context);
           }},
      &task};
  if (!task.done()) weft_wait(&waiter);
  task.rethrow();
}

} // namespace weft::mpi
