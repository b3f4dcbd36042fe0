#include "tools/weft_info/for_programs.hpp"

#include "framework/params/yaml.hpp"

#include <fmt/core.h>

namespace weft::info {
namespace {

using loader::Component;
using params::Parameter;
using params::quote;
using params::Texts;
using params::Value;

std::string yaml_value(const params::Domain &domain, const Value &value) {
  if (domain.type() != WEFT_PARAM_LIST)
    return domain.is_textual() ? quote(value.text) : domain.format(value);
  Texts items = params::split(value.text);
  for (std::string &item : items) item = quote(item);
  return '[' + params::join(items, ", ") + ']';
}

// Sizes are bytes, and durations nanoseconds.
std::string json_value(const params::Domain &domain, const Value &value) {
  if (domain.is_textual() || domain.type() == WEFT_PARAM_BOOL) return yaml_value(domain, value);
  return std::to_string(value.number);
}

std::string json_array(const Texts &items) {
  return items.empty() ? "[]" : "[\n    " + params::join(items, ",\n    ") + "\n  ]";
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

std::string parsable_parameter(const Parameter &parameter) {
  const std::string kind = parameter.name.substr(0, parameter.name.find('_'));
  const std::string component =
      parameter.owner.empty() ? "base" : parameter.owner.substr(kind.size() + 1);
  const std::string key = fmt::format("mca:{}:{}:param:{}:", kind, component, parameter.name);
  const params::Domain &domain = parameter.domain;
  const auto written = [&](const Value &value) {
    return domain.type() == WEFT_PARAM_BYTES ? std::to_string(value.number) : domain.format(value);
  };
  std::string text = parsable_line(key + "value", written(parameter.value)) +
                     parsable_line(key + "source", source_of(parameter)) +
                     parsable_line(key + "default", written(parameter.initial)) +
                     parsable_line(key + "type", domain.summary()) +
                     parsable_line(key + "scope", parameter.unanimous ? "all_eq" : "local") +
                     parsable_line(key + "help", parameter.help);
  for (const std::string &alias : parameter.aliases)
    text += parsable_line(key + "synonym:name", alias);
  return text;
}

} // namespace

std::string as_json(const Listing &listing) {
  Texts components;
  for (const Component *each : listing.components)
    components.push_back(fmt::format(
        R"({{"kind": {}, "name": {}, "path": {}, "priority": {}, "usable": {}, "reason": {}}})",
        quote(each->kind), quote(each->name), quote(each->path), each->priority, each->usable,
        quote(each->reason)));
  Texts parameters;
  for (const Parameter *each : listing.parameters)
    parameters.push_back(fmt::format(
        R"({{"name": {}, "value": {}, "default": {}, "source": {}, "help": {}}})",
        quote(each->name), json_value(each->domain, each->value),
        json_value(each->domain, each->initial), quote(source_of(*each)), quote(each->help)));
  return fmt::format("{{\n  \"components\": {},\n  \"parameters\": {}\n}}\n",
                     json_array(components), json_array(parameters));
}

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
  if (filter.all || filter.narrows())
    for (const Parameter *parameter : listing.parameters) text += parsable_parameter(*parameter);
  return text;
}

} // namespace weft::info
