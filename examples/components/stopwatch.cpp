// A collective component that wraps the others: it times their calls, and reports at the end.
//
//   c++ -std=c++20 -O2 -shared -fPIC stopwatch.cpp -o weft_coll_stopwatch.so
//       $(pkg-config --cflags --libs weft-sdk)
//   mpiexec -n 4 --mca component_path "$PWD" ./a.out
#include <weft/coll.hpp>
#include <weft/component.h>
#include <weft/params.hpp>
#include <weft/peers.h>

#include <cinttypes>
#include <cstdio>

namespace {

using namespace weft;

// Unanimous, because all ranks must agree on which component takes a call.
const Param<bool> barriers{"barriers", true, "Time barriers too.", {.unanimous = true}};
Counter calls{"calls", "Collectives that were timed."};
Counter total_ns{"total_ns", "Nanoseconds from their starts to their ends.",
                 WEFT_COUNTS_NANOSECONDS};

// One coroutine serves blocking, nonblocking and persistent calls.
Task timed(Team team, const Call &call) {
  const std::int64_t start_ns = weft_now();
  co_await team.perform(call); // By the components of lower priority.
  total_ns += weft_now() - start_ns;
  calls += 1;
}

weft_result start(Call *call, void * /*state*/) {
  if (call->kind == WEFT_COLL_BARRIER && !*barriers) return WEFT_DECLINED;
  return serve(*call, timed(Team(*call), *call));
}

void report() {
  std::printf("stopwatch: rank %d made %" PRIu64 " collectives in %.3f ms\n",
              weft_peer_rank(weft_self()), *calls, static_cast<double>(*total_ns) / 1e6);
}

const weft_coll coll{.struct_size = sizeof(weft_coll), .start = start, .tolerates_failures = true};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "coll",
    .name = "stopwatch",
    .version = "1.0",
    .summary = "An example: times the other collective components",
    .priority = 100, // Above all of Weft's own.
    .interface = &coll,
    .declare = declare_all,
    .close = report,
};

} // namespace

const weft_component *weft_component_v1() { return &component; }
