// One plain algorithm for every call. They are the reference that faster ones are tested against.
#pragma once

#include <weft/coll.hpp>

namespace weft::basic {

// For teams of one side.
Task barrier(Team team);
Task bcast(Team team, Buffer data, int root);
Task alltoall_in_place(Team team, const weft_blocks &data);
Task reduce(Team team, Buffer from, Buffer to, const weft_reduction &reduction, int root);
Task allreduce(Team team, const Call &call);
Task reduce_scatter(Team team, const Call &call);
Task scan(Team team, const Call &call);

// Rank 0 deals out `whole`, cut as the parts of a reduce-scatter are.
Task scatter_parts(Team team, Buffer whole, const Call &call);

// For teams of one side or two.
Task gather(Team team, const Call &call);
Task scatter(Team team, const Call &call);
Task exchange(Team team, const Call &call);
Task neighbours(Team team, const Call &call);

// For teams of two sides. Each side's rank 0 speaks for it.
namespace across {
Task barrier(Team team);
Task bcast(Team team, Buffer data, int root);
Task reduce(Team team, const Call &call);
Task allreduce(Team team, const Call &call);
Task reduce_scatter(Team team, const Call &call);
} // namespace across

} // namespace weft::basic
