#include "mpi/io/file_types.hpp"

#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/bottom_up.hpp"
#include "mpi/datatypes/derived.hpp"

#include <unordered_map>

namespace weft::mpi {
namespace {

// Hands out a recipe's arguments in the order in which its constructor recorded them.
class Arguments {
public:
  explicit Arguments(const Recipe &recipe)
      : large_(recipe.large), integers_(recipe.integers), addresses_(recipe.addresses),
        large_counts_(recipe.large_counts) {}

  std::span<const int> integers(Count count) { return take(integers_, count); }
  Numbers counts(Count count) {
    return large_ ? numbers(large_counts_, count) : numbers(integers_, count);
  }
  Numbers addresses(Count count) { return numbers(large_ ? large_counts_ : addresses_, count); }

  int integer() { return integers(1)[0]; }
  Count count() { return counts(1)[0]; }
  Count address() { return addresses(1)[0]; }

private:
  template <class T> static std::span<const T> take(std::span<const T> &rest, Count count) {
    return std::exchange(rest, rest.subspan(count)).first(count);
  }
  template <class T> static Numbers numbers(std::span<const T> &rest, Count count) {
    return {take(rest, count).data(), count, "recipe"};
  }

  bool large_;
  std::span<const int> integers_;
  std::span<const Count> addresses_, large_counts_;
};

Ref<Datatype> vector_again(int combiner, Arguments &given, Datatype &old) {
  const Count count = given.count();
  const Count length = given.count();
  if (combiner == MPI_COMBINER_VECTOR) return type_vector(count, length, given.count(), old, true);
  return type_create_hvector(count, length, given.address(), old, true);
}

Ref<Datatype> list_again(int combiner, Arguments &given, Datatype &old) {
  const Count count = given.count();
  const Numbers lengths = given.counts(count);
  if (combiner == MPI_COMBINER_INDEXED)
    return type_indexed(lengths, given.counts(count), old, true);
  return type_create_hindexed(lengths, given.addresses(count), old, true);
}

Ref<Datatype> blocks_again(int combiner, Arguments &given, Datatype &old) {
  const Count count = given.count();
  const Count length = given.count();
  if (combiner == MPI_COMBINER_INDEXED_BLOCK)
    return type_create_indexed_block(length, given.counts(count), old, true);
  return type_create_hindexed_block(length, given.addresses(count), old, true);
}

Ref<Datatype> subarray_again(Arguments &given, Datatype &old) {
  const int dimensions = given.integer();
  const Numbers sizes = given.counts(dimensions);
  const Numbers subsizes = given.counts(dimensions);
  const Numbers starts = given.counts(dimensions);
  return type_create_subarray(sizes, subsizes, starts, given.integer(), old, true);
}

Ref<Datatype> darray_again(Arguments &given, Datatype &old) {
  const int size = given.integer();
  const int rank = given.integer();
  const int dimensions = given.integer();
  const Numbers sizes = given.counts(dimensions);
  const auto distributions = given.integers(dimensions);
  const auto arguments = given.integers(dimensions);
  const auto grid = given.integers(dimensions);
  return type_create_darray(size, rank, sizes, distributions, arguments, grid, given.integer(), old,
                            true);
}

using Remade = std::unordered_map<Datatype *, Ref<Datatype>>;

Ref<Datatype> struct_again(const Recipe &recipe, Arguments &given, const Remade &remade) {
  const Count count = given.count();
  const Numbers lengths = given.counts(count);
  std::vector<void *> fields;
  for (const Ref<Datatype> &field : recipe.types)
    fields.push_back(remade.at(field.get())->handle());
  return type_create_struct(lengths, given.addresses(count),
                            Handles<Datatype>(fields.data(), count, "recipe"), true);
}

// Calls a recipe's constructor again, with the remade types in place of its own.
Ref<Datatype> again(const Recipe &recipe, const Remade &remade) {
  Arguments given(recipe);
  if (recipe.combiner == MPI_COMBINER_STRUCT) return struct_again(recipe, given, remade);
  Datatype &old = *remade.at(recipe.types.front().get());
  switch (recipe.combiner) {
  case MPI_COMBINER_CONTIGUOUS: return type_contiguous(given.count(), old, true);
  case MPI_COMBINER_VECTOR:
  case MPI_COMBINER_HVECTOR: return vector_again(recipe.combiner, given, old);
  case MPI_COMBINER_INDEXED:
  case MPI_COMBINER_HINDEXED: return list_again(recipe.combiner, given, old);
  case MPI_COMBINER_INDEXED_BLOCK:
  case MPI_COMBINER_HINDEXED_BLOCK: return blocks_again(recipe.combiner, given, old);
  case MPI_COMBINER_SUBARRAY: return subarray_again(given, old);
  case MPI_COMBINER_DARRAY: return darray_again(given, old);
  case MPI_COMBINER_RESIZED: {
    const Count lower = given.address();
    return type_create_resized(old, lower, given.address(), true);
  }
  default: return old; // A duplicate.
  }
}

} // namespace

Ref<Datatype> as_in_file(Datatype &type, Representation &representation) {
  if (representation.form() == Representation::Form::native) return type;
  return bottom_up<Ref<Datatype>>(
      type,
      [&](Datatype &each, auto visit) {
        if (each.basic() != nullptr) return;
        for (const Ref<Datatype> &part : each.recipe()->types) visit(*part);
      },
      [&](Datatype &each, const Remade &remade) -> Ref<Datatype> {
        if (each.basic() == nullptr) return again(*each.recipe(), remade);
        return type_contiguous(representation.size_of(each), named(MPI_BYTE), true);
      });
}

} // namespace weft::mpi
