#include "tools/weft_info/listing.hpp"

#include "framework/base/loader/catalog.hpp"
#include "framework/base/params/installation.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <stdexcept>

namespace weft::info {
namespace {

using loader::Component;
using params::Parameter;
using params::Texts;

std::string kind_of(const std::string &name) { return name.substr(0, name.find('_')); }

bool has_words(const Filter &filter, const Texts &texts) {
  const std::string whole = params::lower_case(params::join(texts, "\n"));
  return std::ranges::all_of(
      filter.words, [&](const std::string &word) { return whole.find(word) != std::string::npos; });
}

bool is_within(const Filter &filter, const Component &component) {
  return (filter.kind.empty() || component.kind == filter.kind) &&
         (filter.component.empty() || params::contains(component.names(), filter.component));
}

bool passes(const Filter &filter, const Component &component) {
  return is_within(filter, component) &&
         has_words(filter, {component.kind + '_' + component.name, summary_of(component)});
}

bool passes(const Filter &filter, const auto &declared, const Texts &owners, const Texts &aliases) {
  if (!filter.kind.empty() && kind_of(declared.name) != filter.kind) return false;
  if (!filter.component.empty() && !params::contains(owners, declared.owner)) return false;
  return has_words(filter, {declared.name, params::join(aliases), declared.help});
}

void require_known(std::string_view what, const std::string &name, Texts known) {
  if (name.empty() || params::contains(known, name)) return;
  std::sort(known.begin(), known.end());
  known.erase(std::unique(known.begin(), known.end()), known.end());
  throw std::runtime_error(fmt::format("--param: there is no {} \"{}\"{}{}", what,
                                       params::excerpt(name), known.empty() ? "" : "; there are ",
                                       params::join(known, ", ")));
}

void validate(const Filter &filter, const std::vector<const Component *> &components) {
  Texts kinds;
  for (const auto &[name, parameter] : params::parameters()) kinds.push_back(kind_of(name));
  require_known("kind", filter.kind, kinds);

  Texts names;
  for (const Component *component : components)
    if (is_within({.kind = filter.kind}, *component))
      for (const std::string &name : component->names()) names.push_back(name);
  require_known(filter.kind.empty() ? "component" : filter.kind + " component", filter.component,
                names);
}

} // namespace

Listing make_listing(const Filter &filter) {
  const std::vector<const Component *> components = loader::survey();
  validate(filter, components);

  Listing listing;
  Texts owners;
  for (const Component *component : components) {
    if (is_within(filter, *component)) owners.push_back(component->kind + '_' + component->name);
    if (passes(filter, *component)) listing.components.push_back(component);
  }
  for (const auto &[name, parameter] : params::parameters())
    if ((!filter.changed || !parameter.origin.empty()) &&
        passes(filter, parameter, owners, parameter.aliases))
      listing.parameters.push_back(&parameter);
  std::ranges::stable_sort(listing.parameters, {}, &Parameter::owner);
  if (filter.changed) return listing;
  for (const auto &[name, meter] : instruments::meters())
    if (passes(filter, meter, owners, {})) listing.meters.push_back(&meter);
  for (const auto &[name, event] : instruments::event_types())
    if (passes(filter, event, owners, {})) listing.events.push_back(&event);
  return listing;
}

std::vector<Fact> installation_facts() {
  std::vector<Fact> facts{
      {"Weft", "weft:version:full", PACKAGE_VERSION},
      {"MPI standard", "mpi-api:version:full", fmt::format("{}.{}", MPI_VERSION, MPI_SUBVERSION)},
      {"Standard ABI", "mpi-abi:version:full",
       fmt::format("{}.{}", MPI_ABI_VERSION, MPI_ABI_SUBVERSION)},
      {"Prefix", "path:prefix", installation::prefix()},
      {"Libraries", "path:libdir", installation::library_folder()}};
  for (const std::string &file :
       {installation::site_parameter_file(), installation::user_parameter_file()})
    if (!file.empty()) facts.push_back({"Parameter files", "path:params", file});
  for (const std::string &folder : loader::search_path())
    facts.push_back({"Component path", "path:components", folder});
  return facts;
}

std::string version_of(const Component &component) {
  return params::or_empty(component.description.version);
}

std::string summary_of(const Component &component) {
  return params::or_empty(component.description.summary);
}

std::string source_of(const Parameter &parameter) {
  return parameter.origin.empty() ? "default" : parameter.origin;
}

} // namespace weft::info
