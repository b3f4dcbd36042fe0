// A one-sided component on the first headers of SDK version 1, for windows of one rank. Never edit
// this file: it stands for the components of strangers.
#include <weft/component.h>
#include <weft/osc.hpp>

#include <mutex>

namespace {

std::mutex mutex;

weft_result open(const weft_window *window, weft_team *, std::int32_t, void **state) {
  if (window->size > 1 || window->kind != WEFT_WINDOW_GIVEN)
    return weft_because(WEFT_DECLINED, "it serves one rank's own memory");
  *state = window->bases[0];
  return WEFT_OK;
}

weft_result start(void *base, const weft_rma *rma) {
  weft::osc::perform(*rma, base, mutex);
  return WEFT_OK;
}

const weft_osc osc{.struct_size = sizeof(weft_osc),
                   .open = open,
                   .close = [](void *) {},
                   .start = start,
                   .flush = [](void *, std::int32_t, bool) { return WEFT_OK; },
                   .lock = [](void *, std::int32_t, bool) {},
                   .unlock = [](void *, std::int32_t) { return WEFT_OK; }};

const weft_component component{.struct_size = sizeof(weft_component),
                               .kind = "osc",
                               .name = "frozen",
                               .version = "1.0",
                               .summary = "Windows of one rank",
                               .priority = 95,
                               .interface = &osc};

} // namespace

const weft_component *weft_component_v1() { return &component; }
