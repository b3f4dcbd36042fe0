#include "mpi/bindings/foreign/removed.hpp"

#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/named.hpp"

#include <algorithm>
#include <optional>

namespace weft::mpi {
namespace {

// A type without data, which only marks a place in a struct.
class BoundMarker final : public Datatype {
public:
  BoundMarker(std::intptr_t value, const char *name)
      : basic_{reinterpret_cast<MPI_Datatype>(value), name, no_family, layout::Scalar::uint8} {
    define({}, {}, &basic_);
    commit();
    predefine(basic_.handle);
  }

private:
  BasicType basic_;
};

const Datatype &lower_marker = *new BoundMarker(lower_bound_marker, "MPI_LB");
const Datatype &upper_marker = *new BoundMarker(upper_bound_marker, "MPI_UB");

template <class Number> Numbers numbers(std::span<const Number> values, const char *name) {
  return {values.data(), std::ssize(values), name};
}

} // namespace

Ref<Datatype> type_hindexed(std::span<const int> lengths, std::span<const Count> displacements,
                            Datatype &old) {
  return type_create_hindexed(numbers(lengths, "array_of_blocklengths"),
                              numbers(displacements, "array_of_displacements"), old, false);
}

// A struct with markers is the struct without them, resized.
Ref<Datatype> type_struct(std::span<const int> lengths, std::span<const Count> displacements,
                          Handles<Datatype> types) {
  Ref<Datatype> plain =
      type_create_struct(numbers(lengths, "array_of_blocklengths"),
                         numbers(displacements, "array_of_displacements"), types, false);
  std::optional<Count> lower, upper;
  for (Count index = 0; index < types.size(); ++index) {
    if (lengths[index] == 0) continue;
    const Count place = displacements[index];
    if (&types[index] == &lower_marker) lower = std::min(lower.value_or(place), place);
    if (&types[index] == &upper_marker) upper = std::max(upper.value_or(place), place);
  }
  if (!lower && !upper) return plain;

  // The markers that members bring along count too.
  const bool has_markers = plain->map().resized, is_empty = plain->size() == 0 && !has_markers;
  const Count own_lower = is_empty ? *(lower ? lower : upper) : type_lb(*plain);
  const Count own_upper = is_empty ? upper.value_or(own_lower) : type_ub(*plain);
  if (!lower || has_markers) lower = std::min(lower.value_or(own_lower), own_lower);
  if (!upper || has_markers) upper = std::max(upper.value_or(own_upper), own_upper);
  return type_create_resized(*plain, *lower, *upper - *lower, false);
}

} // namespace weft::mpi
