// One plain algorithm for every call. They are the reference that faster ones are tested against.
#pragma once

#include <weft/coll.hpp>

namespace weft::basic {

// For intracommunicators.
Task barrier(Team team);
Task bcast(Team team, Buffer data, int root);
Task alltoall_in_place(Team team, const weft_blocks &data);
Task reduce(Team team, Buffer from, Buffer to, const weft_reduction &reduction, int root);
Task allreduce(Team team, const Call &call);
Task reduce_scatter(Team team, const Call &call);
Task scan(Team team, const Call &call);

// Rank 0 scatters `whole`, cut into the parts of the reduce-scatter `call`.
Task scatter_parts(Team team, Buffer whole, const Call &call);

// For both kinds of communicator.
Task gather(Team team, const Call &call);
Task scatter(Team team, const Call &call);
Task exchange(Team team, const Call &call);
Task neighbours(Team team, const Call &call);

// For intercommunicators. Only the two groups' ranks 0 send messages between the groups.
namespace inter {
Task barrier(Team team);
Task bcast(Team team, Buffer data, int root);
Task reduce(Team team, const Call &call);
Task allreduce(Team team, const Call &call);
Task reduce_scatter(Team team, const Call &call);
} // namespace inter

} // namespace weft::basic
