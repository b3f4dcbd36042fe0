#include "tools/weft_info/for_programs.hpp"

#include "framework/base/params/yaml.hpp"

#include <fmt/core.h>

namespace weft::info {
namespace {

using loader::Component;
using params::Parameter;
using params::quote;
using params::Texts;
using params::Value;

std::string quoted_list(Texts items) {
  for (std::string &item : items) item = quote(item);
  return '[' + params::join(items, ", ") + ']';
}

std::string yaml_value(const params::Domain &domain, const Value &value) {
  if (domain.type() != WEFT_PARAM_LIST)
    return domain.is_textual() ? quote(value.text) : domain.format(value);
  return quoted_list(params::split(value.text));
}

// In quotes if it could pass for more than one field or line.
std::string parsable_line(const std::string &key, const std::string &value) {
  const bool plain = value.find_first_of(":\"\n\r") == std::string::npos;
  return fmt::format("{}:{}\n", key, plain ? value : quote(value));
}

std::string parsable_component(const Component &component) {
  const std::string key = fmt::format("mca:{}:{}:", component.kind, component.name);
  return parsable_line(key + "version", "component:" + version_of(component)) +
         parsable_line(key + "summary", summary_of(component)) +
         parsable_line(key + "path", component.path) +
         parsable_line(key + "usable", component.usable ? "true" : "false") +
         parsable_line(key + "reason", component.reason);
}

std::string parsable_key(const auto &declared, std::string_view topic) {
  const std::string kind = declared.name.substr(0, declared.name.find('_'));
  const std::string component =
      declared.owner.empty() ? "base" : declared.owner.substr(kind.size() + 1);
  return fmt::format("mca:{}:{}:{}:{}:", kind, component, topic, declared.name);
}

std::string parsable_meter(const instruments::Meter &meter) {
  const std::string key = parsable_key(meter, "pvar");
  return parsable_line(key + "class", std::string(meter.class_name())) +
         parsable_line(key + "help", meter.help);
}

std::string parsable_event(const instruments::EventType &event) {
  const std::string key = parsable_key(event, "event");
  return parsable_line(key + "fields", params::join(event.fields)) +
         parsable_line(key + "help", event.help);
}

std::string parsable_parameter(const Parameter &parameter) {
  const std::string key = parsable_key(parameter, "param");
  const params::Domain &domain = parameter.domain;
  const auto written = [&](const Value &value) {
    return domain.type() == WEFT_PARAM_BYTES ? std::to_string(value.number) : domain.format(value);
  };
  std::string text = parsable_line(key + "value", written(parameter.value)) +
                     parsable_line(key + "source", source_of(parameter)) +
                     parsable_line(key + "default", written(parameter.initial)) +
                     parsable_line(key + "type", domain.summary()) +
                     parsable_line(key + "scope", parameter.unanimous ? "all_eq" : "local") +
                     parsable_line(key + "live", parameter.live ? "true" : "false") +
                     parsable_line(key + "help", parameter.help);
  for (const std::string &alias : parameter.aliases)
    text += parsable_line(key + "synonym:name", alias);
  return text;
}

} // namespace

std::string as_yaml(const Listing &listing) {
  Texts entries;
  for (const Parameter *each : listing.parameters)
    entries.push_back(fmt::format("{}{}: {}\n", params::wrap("# ", each->help, "# "), each->name,
                                  yaml_value(each->domain, each->value)));
  return params::join(entries, "\n");
}

std::string as_parsable(const Listing &listing, const Filter &filter) {
  std::string text;
  if (!filter.narrows())
    for (const Fact &fact : installation_facts())
      text += parsable_line(fact.parsable_key, fact.text);
  if (!filter.changed)
    for (const Component *component : listing.components) text += parsable_component(*component);
  if (!filter.all && !filter.narrows()) return text;
  for (const Parameter *parameter : listing.parameters) text += parsable_parameter(*parameter);
  for (const instruments::Meter *meter : listing.meters) text += parsable_meter(*meter);
  for (const instruments::EventType *event : listing.events) text += parsable_event(*event);
  return text;
}

} // namespace weft::info
