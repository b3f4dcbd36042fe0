#include "mpi/tools/catalog.hpp"

#include "framework/base/loader/catalog.hpp"
#include "framework/base/loader/kinds.hpp"
#include "framework/base/params/declarations.hpp"
#include "mpi/environment/clients.hpp"
#include "mpi/tools/api.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::mpi::tools {
namespace {

constexpr const char *own_category = "mpi";

void load_components() {
  for (loader::Candidate *candidate : loader::candidates()) try {
      candidate->load();
    } catch (const std::runtime_error &) { // NOLINT(bugprone-empty-catch)
      // A bad setting. Start-up reports it if the job uses this component.
    }
}

// The standard lets no scope change. So a tool that comes before start-up sees what it could
// write then, and one that comes later sees only what it still can.
int scope_of(const params::Parameter &parameter) {
  if (!can_change(parameter)) return MPI_T_SCOPE_READONLY;
  return parameter.unanimous ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_LOCAL;
}

template <class Entry> void append(std::vector<Entry> &list, Entry entry, std::vector<int> &group) {
  group.push_back(static_cast<int>(list.size()));
  list.push_back(std::move(entry));
}

} // namespace

bool can_change(const params::Parameter &parameter) {
  // The catalog has been made from that path already, and never changes.
  if (parameter.name == "component_path") return false;
  const bool start_up_has_begun = own_rank() >= 0 || !loader::in_use("boot").empty();
  return parameter.live || !start_up_has_begun;
}

Catalog::Catalog() {
  load_components();
  list_categories();
  for (const auto &[name, parameter] : params::parameters())
    append(controls, {&parameter, enumeration_of(parameter), scope_of(parameter)},
           category_of(name, parameter.owner).controls);
  for (const auto &[name, meter] : instruments::meters())
    append(meters, {&meter}, category_of(name, meter.owner).meters);
  for (const auto &[name, event] : instruments::event_types())
    append(events, {&event, enumerations.add(Enumeration{name + "_fields", event.fields})},
           category_of(name, event.owner).events);
}

void Catalog::list_categories() {
  categories.push_back({own_category, "Weft itself"});
  for (const loader::Kind &kind : loader::kinds()) {
    std::vector<int> children;
    for (const loader::Candidate *component : loader::candidates(kind.name))
      if (component->is_loaded())
        append(categories,
               {component->kind + '_' + component->name,
                params::or_empty(component->description.summary)},
               children);
    categories.push_back({.name = std::string(kind.name),
                          .description = fmt::format("The components of kind {}", kind.name),
                          .children = children});
  }
}

// The category of a variable or event: that of its component, or else of the kind that its name
// begins with, or else Weft's own.
Category &Catalog::category_of(const std::string &name, const std::string &owner) {
  for (const std::string &wanted : {owner, name.substr(0, name.find('_'))})
    for (Category &category : categories)
      if (category.name == wanted) return category;
  return categories.front();
}

MPI_T_enum Catalog::enumeration_of(const params::Parameter &parameter) {
  const params::Domain &domain = parameter.domain;
  if (domain.type() == WEFT_PARAM_BOOL)
    return enumerations.add(Enumeration{parameter.name, {"false", "true"}});
  if (domain.type() == WEFT_PARAM_TEXT && params::contains(domain.choices(), parameter.value.text))
    return enumerations.add(Enumeration{parameter.name, domain.choices()});
  return MPI_T_ENUM_NULL;
}

void enum_get_info(MPI_T_enum enumtype, int *num, char *name, int *name_len) {
  const Enumeration &enumeration = the<Catalog>().enumerations[enumtype];
  set_output(num, enumeration.items.size());
  set_text_output(name, name_len, enumeration.name);
}

void enum_get_item(MPI_T_enum enumtype, int index, int *value, char *name, int *name_len) {
  set_text_output(name, name_len, at(the<Catalog>().enumerations[enumtype].items, index));
  set_output(value, index);
}

} // namespace weft::mpi::tools
