// Everything that a tool can name by an index. It is made once, from the declarations of every
// component on the search path, and nothing in it ever changes.
#pragma once

#include "framework/base/instruments.hpp"
#include "framework/base/params/params.hpp"
#include "mpi/tools/arguments.hpp"

#include <algorithm>

namespace weft::mpi::tools {

struct ControlVariable {
  const params::Parameter *declared;
  MPI_T_enum enumeration; // For a boolean or a choice.
  int scope;
};

struct PerformanceVariable {
  const instruments::Meter *declared;
};

struct EventKind {
  const instruments::EventType *declared;
  MPI_T_enum fields;
};

// A kind of component, one component, or Weft itself.
struct Category {
  std::string name, description;
  std::vector<int> controls, meters, events, children;
};

// Each item's value is its index.
struct Enumeration {
  std::string name;
  params::Texts items;
};

class Catalog {
public:
  // Loads the components, and opens none. Throws std::runtime_error if the parameters are bad.
  Catalog();

  std::vector<ControlVariable> controls;
  std::vector<PerformanceVariable> meters;
  std::vector<EventKind> events;
  std::vector<Category> categories;
  HandleTable<MPI_T_enum, Enumeration> enumerations;

private:
  void list_categories();
  Category &category_of(const std::string &name, const std::string &owner);
  MPI_T_enum enumeration_of(const params::Parameter &parameter);
};

// Whether a new value could still take effect.
bool can_change(const params::Parameter &parameter);

inline const std::string &name_of(const Category &category) { return category.name; }
const std::string &name_of(const auto &entry) { return entry.declared->name; }

template <class Entry> int index_of(const std::vector<Entry> &list, std::string_view name) {
  const auto found = std::find_if(list.begin(), list.end(),
                                  [name](const Entry &entry) { return name_of(entry) == name; });
  if (found == list.end()) refuse(MPI_T_ERR_INVALID_NAME);
  return static_cast<int>(found - list.begin());
}

// Weft's own declarations are for users, and those of components for whoever tunes them.
inline int verbosity_of(const auto &declared) {
  return declared.owner.empty() ? MPI_T_VERBOSITY_USER_BASIC : MPI_T_VERBOSITY_TUNER_BASIC;
}

} // namespace weft::mpi::tools
