#include "mpi/datatypes/derived.hpp"

#include "mpi/datatypes/api.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

// An `int` form cannot show the large counts of a type that a _c form made.
void check_form(const Recipe &recipe, bool large) {
  if (recipe.large && !large)
    fail(MPI_ERR_TYPE, "datatype was made with large counts: use this procedure's _c form");
}

template <class Value>
void hand_over(const std::vector<Value> &values, std::span<Value> to, const char *name) {
  if (values.size() > to.size())
    fail(MPI_ERR_ARG, "{} has room for {} values, but {} are due", name, to.size(), values.size());
  std::copy(values.begin(), values.end(), to.begin());
}

// Drops a dying type's references to its parts, which may die in turn. Only the outermost call
// destroys any, one after the other, so that a long chain of types takes no stack.
void release_parts(std::span<Ref<Datatype>> parts) noexcept {
  static std::vector<Ref<Datatype>> *outermost = nullptr;
  std::vector<Ref<Datatype>> own;
  std::vector<Ref<Datatype>> &waiting = outermost != nullptr ? *outermost : own;
  try {
    for (Ref<Datatype> &part : parts)
      if (!part->is_predefined()) waiting.push_back(std::move(part));
  } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): their owner drops the rest.
  }
  if (outermost != nullptr) return;
  outermost = &own;
  while (!own.empty()) {
    const Ref<Datatype> last = std::move(own.back());
    own.pop_back();
  }
  outermost = nullptr;
}

} // namespace

Recipe &Recipe::add_integers(std::span<const int> values) {
  integers.insert(integers.end(), values.begin(), values.end());
  return *this;
}

Recipe &Recipe::add_count(Count value) {
  if (large)
    large_counts.push_back(value);
  else
    integers.push_back(static_cast<int>(value));
  return *this;
}

Recipe &Recipe::add_counts(const Numbers &values) {
  for (Count i = 0; i < values.size(); ++i) add_count(values[i]);
  return *this;
}

Recipe &Recipe::add_address(Count value) {
  (large ? large_counts : addresses).push_back(value);
  return *this;
}

Recipe &Recipe::add_addresses(const Numbers &values) {
  for (Count i = 0; i < values.size(); ++i) add_address(values[i]);
  return *this;
}

Recipe &Recipe::add_type(Datatype &type) {
  types.emplace_back(type);
  return *this;
}

DerivedType::~DerivedType() { release_parts(recipe_.types); }

void DerivedType::finish(TypeMap map, std::span<const Member> members) {
  for (const Member &member : members) add_member(member);
  if (members.empty() && map.layout.size > 0) {
    const Datatype &only = *recipe_.types.front();
    add_member({&only, map.layout.size / only.size()});
  }
  define(map, members_, nullptr);
}

// However deeply a type of one scalar is nested, its signature ends up as one member.
void DerivedType::add_member(Member member) {
  if (member.count == 0 || member.type->size() == 0) return;
  if (const auto inner = member.type->members(); inner.size() == 1)
    member = {inner.front().type, inner.front().count * member.count};
  if (!members_.empty() && members_.back().type == member.type)
    members_.back().count += member.count;
  else
    members_.push_back(member);
}

EquivalentType::EquivalentType(Datatype &original, std::optional<Recipe> recipe)
    : original_(original), own_recipe_(std::move(recipe)),
      recipe_(own_recipe_ ? &*own_recipe_ : original.recipe()) {
  define(original.map(), original.members(), original.basic());
  if (original.committed()) commit();
}

// Only the original needs `release_parts`, since this type's own recipe names no other.
EquivalentType::~EquivalentType() {
  own_recipe_.reset();
  release_parts({&original_, 1});
}

bool is_permanent(const Datatype &type) {
  const Recipe *recipe = type.recipe();
  return recipe == nullptr || recipe->combiner == MPI_COMBINER_F90_INTEGER ||
         recipe->combiner == MPI_COMBINER_F90_REAL || recipe->combiner == MPI_COMBINER_F90_COMPLEX;
}

Ref<Datatype> handed_out(Datatype &type) {
  if (is_permanent(type)) return type;
  return make<EquivalentType>(type);
}

Envelope type_get_envelope(Datatype &type, bool large) {
  const Recipe *recipe = type.recipe();
  if (recipe == nullptr) return {0, 0, 0, 0, MPI_COMBINER_NAMED};
  check_form(*recipe, large);
  return {std::ssize(recipe->integers), std::ssize(recipe->addresses),
          std::ssize(recipe->large_counts), std::ssize(recipe->types), recipe->combiner};
}

std::vector<Ref<Datatype>> type_get_contents(Datatype &type, std::span<int> integers,
                                             std::span<MPI_Aint> addresses,
                                             std::span<Count> large_counts, bool large) {
  const Recipe *recipe = type.recipe();
  if (recipe == nullptr) fail(MPI_ERR_TYPE, "datatype is a named type, which has no contents");
  check_form(*recipe, large);
  hand_over(recipe->integers, integers, "array_of_integers");
  hand_over(recipe->addresses, addresses, "array_of_addresses");
  hand_over(recipe->large_counts, large_counts, "array_of_large_counts");

  std::vector<Ref<Datatype>> types = recipe->types;
  for (Ref<Datatype> &part : types) part = handed_out(*part);
  return types;
}

} // namespace weft::mpi
