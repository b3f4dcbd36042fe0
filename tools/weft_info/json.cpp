// weft_info --json. This is the tool's only user of nlohmann/json, whose header is slow to compile.
#include "framework/host/traits.hpp"
#include "tools/weft_info/for_programs.hpp"

#include <nlohmann/json.hpp>

namespace weft::info {
namespace {

using Json = nlohmann::ordered_json;

// Sizes are bytes, and durations nanoseconds.
Json json_of(const params::Domain &domain, const params::Value &value) {
  switch (domain.type()) {
  case WEFT_PARAM_BOOL: return value.number != 0;
  case WEFT_PARAM_TEXT: return value.text;
  case WEFT_PARAM_LIST: return params::split(value.text);
  default: return value.number;
  }
}

Json json_of(const loader::Component &component) {
  return {{"kind", component.kind},     {"name", component.name},
          {"path", component.path},     {"priority", component.priority},
          {"usable", component.usable}, {"reason", component.reason}};
}

Json json_of(const params::Parameter &parameter) {
  return {{"name", parameter.name},
          {"value", json_of(parameter.domain, parameter.value)},
          {"default", json_of(parameter.domain, parameter.initial)},
          {"source", source_of(parameter)},
          {"help", parameter.help}};
}

Json json_of(const instruments::Meter &meter) {
  return {{"name", meter.name}, {"class", meter.class_name()}, {"help", meter.help}};
}

Json json_of(const instruments::EventType &event) {
  return {{"name", event.name}, {"fields", event.fields}, {"help", event.help}};
}

template <class Item> Json array_of(const std::vector<const Item *> &items) {
  Json array = Json::array();
  for (const Item *item : items) array.push_back(json_of(*item));
  return array;
}

Json machine_traits() {
  Json traits = Json::object();
  for (const auto &[name, value] : host::named_traits()) traits[name] = Json::parse(value);
  return traits;
}

} // namespace

std::string as_json(const Listing &listing) {
  const Json json{{"components", array_of(listing.components)},
                  {"parameters", array_of(listing.parameters)},
                  {"counters", array_of(listing.meters)},
                  {"events", array_of(listing.events)},
                  {"traits", machine_traits()}};
  // Paths and values can hold any bytes. Those that are not UTF-8 become U+FFFD.
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

} // namespace weft::info
