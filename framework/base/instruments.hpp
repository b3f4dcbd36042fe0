// The counters, levels and events that have been declared. Callers hold the lock, or have only one
// thread.
#pragma once

#include "framework/base/params/text.hpp"

#include <weft/events.h>

#include <map>
#include <span>

#pragma GCC visibility push(default)
namespace weft::instruments {

// Something that a tool can read. A level makes two: itself and its peak.
struct Meter {
  enum class Class { counter, aggregate, timer, level, highwatermark };

  std::string name;
  std::string owner; // "btl_x", or empty.
  std::string help;
  Class type;
  const weft_counter *counter = nullptr;
  weft_level *level = nullptr;

  std::string_view class_name() const;

  // A counter's total, or how high a level stands now.
  std::uint64_t read() const;
  // The highest that the level has stood since the last call.
  std::uint64_t take_peak() const;
};

struct EventType {
  std::string name, owner, help;
  params::Texts fields;
  weft_event *declaration;

  bool concerns_context() const { return !fields.empty() && fields.front() == "context"; }
};

// By name. These stay in place until the process ends.
const std::map<std::string, Meter> &meters();
const std::map<std::string, EventType> &event_types();

// Sets the function that gets each event which is raised while its declaration is `heard`.
using EventCallback = void (*)(const weft_event &event, std::span<const std::int64_t> values);
void listen(EventCallback callback);

} // namespace weft::instruments
#pragma GCC visibility pop
