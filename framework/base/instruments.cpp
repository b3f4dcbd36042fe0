#include "framework/base/instruments.hpp"

#include "framework/base/params/declarations.hpp"
#include "framework/base/params/params.hpp"

#include <fmt/core.h>

#include <utility>

namespace weft::instruments {
namespace {

using Class = Meter::Class;

EventCallback event_callback = nullptr;

// Never destroyed, since programs call MPI from their exit handlers.
template <class Entry> std::map<std::string, Entry> &registry() {
  static auto &only = *new std::map<std::string, Entry>;
  return only;
}

template <class Declaration>
bool is_whole(weft_scope &scope, const Declaration &declaration, std::size_t last_offset,
              std::string_view what) {
  if (declaration.struct_size > last_offset && declaration.name != nullptr) return true;
  scope.bad_declaration = fmt::format("it declares {} that lacks its struct_size or name", what);
  return false;
}

// Completes the entry's name and owner.
template <class Entry> void add(weft_scope &scope, Entry entry) {
  entry.owner = scope.owner();
  if (!entry.owner.empty()) entry.name = entry.owner + '_' + entry.name;
  if (!registry<Entry>().emplace(entry.name, entry).second)
    scope.bad_declaration = fmt::format("it declares {}, which is declared already", entry.name);
}

Class class_of(weft_counter_unit unit) {
  switch (unit) {
  case WEFT_COUNTS_OCCURRENCES: return Class::counter;
  case WEFT_COUNTS_NANOSECONDS: return Class::timer;
  default: return Class::aggregate;
  }
}

} // namespace

std::string_view Meter::class_name() const {
  constexpr std::string_view names[] = {"counter", "aggregate", "timer", "level", "highwatermark"};
  return names[static_cast<int>(type)];
}

std::uint64_t Meter::read() const {
  if (level != nullptr) return weft_level_now(level);
  const weft_counter whole = params::extended(*counter);
  return whole.value + (whole.rest != nullptr ? whole.rest() : 0);
}

std::uint64_t Meter::take_peak() const {
  return std::exchange(level->peak, level->peak - std::exchange(level->below_peak, 0));
}

const std::map<std::string, Meter> &meters() { return registry<Meter>(); }
const std::map<std::string, EventType> &event_types() { return registry<EventType>(); }

void listen(EventCallback callback) { event_callback = callback; }

} // namespace weft::instruments

using namespace weft::instruments;
namespace params = weft::params;

void weft_declare_counter(weft_scope *scope, weft_counter *counter) {
  if (!is_whole(*scope, *counter, offsetof(weft_counter, value), "a counter")) return;
  add(*scope, Meter{.name = counter->name,
                    .help = params::or_empty(counter->help),
                    .type = class_of(params::extended(*counter).unit),
                    .counter = counter});
}

void weft_declare_level(weft_scope *scope, weft_level *level) {
  if (!is_whole(*scope, *level, offsetof(weft_level, below_peak), "a level")) return;
  const std::string name = level->name;
  const std::string help = params::or_empty(level->help);
  add(*scope, Meter{.name = name, .help = help, .type = Class::level, .level = level});
  add(*scope, Meter{.name = name + "_peak",
                    .help = "The most at one time. " + help,
                    .type = Class::highwatermark,
                    .level = level});
}

void weft_declare_event(weft_scope *scope, weft_event *event) {
  if (!is_whole(*scope, *event, offsetof(weft_event, heard), "an event")) return;
  const params::Texts fields = params::split(params::or_empty(event->fields));
  if (fields.empty() || fields.size() > WEFT_MAX_EVENT_FIELDS) {
    scope->bad_declaration = fmt::format("its event {} has {} fields, but must have 1 to {}",
                                         event->name, fields.size(), WEFT_MAX_EVENT_FIELDS);
    return;
  }
  add(*scope, EventType{.name = event->name,
                        .help = params::or_empty(event->help),
                        .fields = fields,
                        .declaration = event});
}

void weft_raise(const weft_event *event, const int64_t *values, size_t count) {
  if (event->heard) event_callback(*event, {values, count});
}
