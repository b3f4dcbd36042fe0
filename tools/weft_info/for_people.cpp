#include "tools/weft_info/for_people.hpp"

#include "framework/host/traits.hpp"

#include <fmt/core.h>

namespace weft::info {
namespace {

using loader::Component;
using params::wrap;

std::string describe_installation() {
  std::string text;
  std::string previous_label;
  for (const Fact &fact : installation_facts()) {
    const bool repeated = fact.label == previous_label;
    text += wrap(fmt::format("{:<17}", repeated ? "" : fact.label + ':'), fact.text);
    previous_label = fact.label;
  }
  return text;
}

std::string describe_traits() {
  std::string text = "Machine traits, which the parameters mpi_trait_NAME override:\n";
  for (const auto &[name, value] : host::named_traits())
    text += fmt::format("  {:<19}{}\n", name, value);
  return text;
}

std::string describe_components(const std::vector<const Component *> &components) {
  std::size_t kind_width = 4;
  std::size_t name_width = 4;
  std::size_t version_width = 7;
  for (const Component *component : components) {
    kind_width = std::max(kind_width, component->kind.size());
    name_width = std::max(name_width, component->name.size());
    version_width = std::max(version_width, version_of(*component).size());
  }
  const auto columns = [&](const params::Texts &cells) {
    return fmt::format("{:<{}}  {:<{}}  {:<{}}  {:>8}  {:<6}  ", cells[0], kind_width, cells[1],
                       name_width, cells[2], version_width, cells[3], cells[4]);
  };
  std::string text =
      wrap(columns({"Kind", "Name", "Version", "Priority", "Usable"}), "What it is, or why not");
  for (const Component *component : components) {
    const bool loaded = component->description.interface != nullptr;
    const std::string lead = columns(
        {component->kind, component->name, loaded ? version_of(*component) : "-",
         loaded ? std::to_string(component->priority) : "-", component->usable ? "yes" : "no"});
    text += wrap(lead, component->usable ? summary_of(*component) : component->reason);
    if (component->usable && !component->reason.empty())
      text += wrap(std::string(lead.size(), ' '), '(' + component->reason + ')');
  }
  return text;
}

std::string describe_parameter(const params::Parameter &parameter) {
  const auto shown = [&](const params::Value &value) {
    const std::string written = parameter.domain.format(value);
    if (written.empty()) return std::string("(empty)");
    return parameter.domain.type() == WEFT_PARAM_LIST ? params::join(params::split(written), ", ")
                                                      : written;
  };
  std::string text = wrap(parameter.name + " = ", shown(parameter.value));
  text += wrap("    ", parameter.help);
  text +=
      wrap("    type:    ", parameter.domain.summary() +
                                (parameter.unanimous ? "; the same on every rank" : "") +
                                (parameter.live ? "; a tool may change it in a running job" : ""));
  text += wrap("    default: ", shown(parameter.initial));
  text += wrap("    source:  ", source_of(parameter));
  if (!parameter.aliases.empty())
    text += wrap("    also:    ", params::join(parameter.aliases, ", "));
  return text;
}

} // namespace

std::string as_text(const Listing &listing, const Filter &filter) {
  params::Texts paragraphs;
  if (!filter.narrows()) paragraphs = {describe_installation(), describe_traits()};
  if (!filter.changed && !listing.components.empty())
    paragraphs.push_back(describe_components(listing.components));

  if (filter.all || filter.narrows()) {
    for (const params::Parameter *parameter : listing.parameters)
      paragraphs.push_back(describe_parameter(*parameter));
    for (const instruments::Meter *meter : listing.meters)
      paragraphs.push_back(
          fmt::format("{} ({})\n{}", meter->name, meter->class_name(), wrap("    ", meter->help)));
    for (const instruments::EventType *event : listing.events)
      paragraphs.push_back(event->name + " (event)\n" + wrap("    ", event->help) +
                           wrap("    fields:  ", params::join(event->fields, ", ")));
  } else {
    paragraphs.push_back(fmt::format(
        "There are {} parameters: see weft_info WORD, --param KIND, --changed or --all.\n",
        listing.parameters.size()));
  }
  if (paragraphs.empty()) return "None of these parameters has been set.\n";
  return params::join(paragraphs, "\n");
}

} // namespace weft::info
