// A collective component as the first manual of SDK version 1 had it written. Never edit this file:
// it stands for the components of strangers.
#include <weft/coll.hpp>
#include <weft/component.h>
#include <weft/params.hpp>

#include <cstdio>

namespace {

using namespace weft;

const Param<Bytes> limit{"limit", 16_KiB, "Longest allreduce that is taken.", {.unanimous = true}};
Counter calls{"calls", "Collectives that were taken."};
Level running{"running", "Allreduces under way."};
const Event taken{"taken", "kind,ranks", "A call has been taken."};

Task barrier(Team team) {
  for (int distance = 1; distance < team.size(); distance *= 2)
    co_await all(team.send({}, team.ahead(distance)), team.receive({}, team.behind(distance)));
}

Task allreduce(Team team, const Call &call) {
  running += 1;
  const Buffer &sum = call.receive.buffer;
  if (team.rank() == 0) {
    const Scratch operands(sum, team.size());
    Batch receives(team.size());
    for (int rank = 1; rank < team.size(); ++rank)
      receives.add(team.receive(blocks(slice(operands, 0, sum.count), rank, 1), rank));
    co_await receives;
    copy(sum, call.send.buffer);
    for (int rank = 1; rank < team.size(); ++rank)
      combine(*call.reduction, sum, slice(operands, rank * sum.count, sum.count), sum);
  } else {
    co_await team.send(call.send.buffer, 0);
  }
  co_await team.bcast(sum, 0);
  running -= 1;
}

weft_result start(Call *call, void * /*state*/) {
  const bool is_short_allreduce =
      call->kind == WEFT_COLL_ALLREDUCE && size_of(call->send.buffer) <= *limit;
  if ((call->kind != WEFT_COLL_BARRIER && !is_short_allreduce) || call->team->own_side != nullptr)
    return WEFT_DECLINED;
  calls += 1;
  taken.raise(call->kind, call->team->size);
  if (is_short_allreduce) return serve(*call, allreduce(Team(*call), *call));
  return serve(*call, barrier(Team(*call)));
}

void report() { std::printf("coll frozen: %d calls\n", static_cast<int>(*calls)); }

const weft_coll coll{.struct_size = sizeof(weft_coll), .start = start};

const weft_component component{.struct_size = sizeof(weft_component),
                               .kind = "coll",
                               .name = "frozen",
                               .version = "1.0",
                               .summary = "Barriers and short allreduces",
                               .priority = 95,
                               .interface = &coll,
                               .declare = declare_all,
                               .close = report};

} // namespace

const weft_component *weft_component_v1() { return &component; }
