#include "framework/job/tools.hpp"

#include "framework/base/instruments.hpp"
#include "framework/base/loader/kinds.hpp"
#include "framework/base/loader/loader.hpp"
#include "framework/base/params/params.hpp"
#include "framework/base/report/crashes.hpp"
#include "framework/job/exchange.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/service.hpp"

#include <algorithm>

namespace weft::job::tools {

std::span<const weft_tool> in_use;
bool all_accept_shared_requests = false, all_ignore_vain_tests = false;
const TypeFunctions *types = nullptr;

namespace {

template <auto Function, class... Arguments> void call_each(Arguments... arguments) {
  for (const weft_tool &tool : in_use)
    if (tool.*Function != nullptr) (tool.*Function)(arguments...);
}

} // namespace

bool are_wanted() { return !(*loader::find_kind("tool")->selection).empty(); }

void open() {
  if (!are_wanted()) return;
  static auto &interfaces = *new std::vector<weft_tool>;
  interfaces.clear();
  for (const loader::Component *component : loader::open_all("tool"))
    interfaces.push_back(component->interface<weft_tool>());
  in_use = interfaces;
  all_accept_shared_requests = std::ranges::all_of(in_use, &weft_tool::accepts_shared_requests);
  all_ignore_vain_tests = std::ranges::all_of(in_use, &weft_tool::ignores_vain_tests);
  progress::Wait::stalled(); // The first call allocates, which no signal handler may.
  report::observe_crashes([] { abort(!progress::is_service_thread()); });
  if (std::ranges::any_of(in_use, [](const weft_tool &tool) { return tool.waiting != nullptr; }))
    progress::observe_idling(call_each<&weft_tool::waiting, weft_waiter *, bool>);
}

void close() {
  in_use = {};
  progress::observe_idling(nullptr);
  loader::close_all("tool");
}

void start() { call_each<&weft_tool::start>(&exchange::job()); }

void finish() { call_each<&weft_tool::finish>(); }

void control(int level) { call_each<&weft_tool::control>(level); }

void abort(bool may_wait) { call_each<&weft_tool::abort>(may_wait); }

} // namespace weft::job::tools

using weft::job::tools::types;

bool weft_is_in_call() { return weft::progress::current_call() != nullptr; }

bool weft_is_waiting() { return !weft::progress::Wait::stalled().empty(); }

bool weft_tell_algorithm(const weft_coll_call *call, const char *component, const char *name) {
  bool is_heard = false;
  for (const weft_tool &tool : weft::job::tools::in_use) {
    if (tool.algorithm == nullptr) continue;
    tool.algorithm(call, component, name);
    is_heard = true;
  }
  return is_heard;
}

void weft_visit_counters(weft_counter_visitor visit, void *context) {
  using Class = weft::instruments::Meter::Class;
  for (const auto &[name, meter] : weft::instruments::meters()) {
    if (meter.type == Class::level) continue;
    const bool is_peak = meter.type == Class::highwatermark;
    visit(context, name.c_str(), meter.help.c_str(), is_peak ? meter.level->peak : meter.read(),
          is_peak);
  }
}

const weft_param *weft_param_named(const char *name) {
  const auto found = weft::params::parameters().find(std::string_view(name));
  return found != weft::params::parameters().end() ? found->second.declaration : nullptr;
}

void weft_type_retain(weft_type *type) { types->retain(type); }

void weft_type_release(weft_type *type) { types->release(type); }

const char *weft_type_name(weft_type *type) { return types->name(type); }

uint64_t weft_type_signature(const weft_type *type, uint64_t size) {
  return types->signature(type, size);
}
