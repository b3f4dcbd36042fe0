// Adds a barrier to every Nth collective, so that no rank runs far ahead of the others.
#include <weft/coll.hpp>
#include <weft/component.h>
#include <weft/params.hpp>

namespace weft::sync {
namespace {

const Param<std::int64_t> barrier_before{
    "barrier_before",
    0,
    "Add a barrier before every Nth blocking collective; 0 for never.",
    {.unanimous = true}};
const Param<std::int64_t> barrier_after{
    "barrier_after",
    0,
    "Add a barrier after every Nth blocking collective; 0 for never.",
    {.unanimous = true}};
const Param<bool> nonblocking_too{"nonblocking",
                                  false,
                                  "Add those barriers to every Nth nonblocking collective as well.",
                                  {.unanimous = true}};

// Ranks need not agree on how the two kinds of call interleave, so each has its own count.
struct Counts {
  std::int64_t blocking = 0, nonblocking = 0;
};

Task between_barriers(Team team, const Call &call, bool before, bool after) {
  if (before) co_await team.barrier();
  co_await team.perform(call);
  if (after) co_await team.barrier();
}

weft_result start(Call *call, void *state) {
  const bool is_blocking = (call->flags & WEFT_COLL_BLOCKING) != 0;
  const bool is_counted =
      is_blocking || (*nonblocking_too && (call->flags & WEFT_COLL_ORDERED) != 0);
  if (!is_counted || call->kind == WEFT_COLL_BARRIER) return WEFT_DECLINED;
  auto &[blocking, nonblocking] = *static_cast<Counts *>(state);
  const std::int64_t calls = ++(is_blocking ? blocking : nonblocking);
  const auto is_due = [calls](std::int64_t period) { return period != 0 && calls % period == 0; };
  const bool before = is_due(*barrier_before);
  const bool after = is_due(*barrier_after);
  if (!before && !after) return WEFT_DECLINED;
  return serve(*call, between_barriers(Team(*call), *call, before, after));
}

weft_result join(weft_team * /*team*/, void **state) {
  *state = new Counts;
  return WEFT_OK;
}

void leave(void *state) { delete static_cast<Counts *>(state); }

weft_result query() {
  if (*barrier_before != 0 || *barrier_after != 0) return WEFT_OK;
  return weft_because(WEFT_DECLINED, "coll_sync_barrier_before and _after are both 0");
}

const weft_coll functions{.struct_size = sizeof(weft_coll),
                          .join = join,
                          .leave = leave,
                          .start = start,
                          .tolerates_failures = true};

} // namespace
} // namespace weft::sync

const weft_component *weft_component_v1() {
  static const weft_component component{.struct_size = sizeof component,
                                        .kind = "coll",
                                        .name = "sync",
                                        .version = PACKAGE_VERSION,
                                        .summary = "A barrier before or after every Nth collective",
                                        .priority = 90,
                                        .interface = &weft::sync::functions,
                                        .declare = weft::declare_all,
                                        .query = weft::sync::query};
  return &component;
}
