// The constructors that repeat, list and resize.
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/derived.hpp"

namespace weft::mpi {
namespace {

using layout::checked_multiply;

// Strides and displacements come in elements of the old type or, in the "h" forms, in bytes.
// Those can leave an extent that is no multiple of the alignment, and the standard rounds it up.
Ref<Datatype> strided(Recipe &recipe, Count count, Count length, Count stride, Count unit_bytes,
                      Datatype &old) {
  return make<DerivedType>(recipe.add_type(old), [&](TypeMapStorage &storage) {
    const Count stride_bytes = count > 1 ? checked_multiply(stride, unit_bytes) : 0;
    return pad(repeat(storage.keep(block(old.map(), length)), count, stride_bytes));
  });
}

template <class LengthOf>
Ref<Datatype> listed(Recipe &recipe, LengthOf length_of, const Numbers &displacements,
                     Count unit_bytes, Datatype &old) {
  return make<DerivedType>(recipe.add_type(old), [&](TypeMapStorage &storage) {
    Concatenation &blocks = storage.concatenation();
    for (Count i = 0; i < displacements.size(); ++i)
      if (const Count length = length_of(i); length > 0)
        blocks.append(block(old.map(), length, checked_multiply(displacements[i], unit_bytes)));
    return pad(blocks.finish());
  });
}

auto each_of(const Numbers &lengths) {
  return [&lengths](Count index) { return lengths.count(index); };
}

auto always(Count length) {
  return [length](Count) { return length; };
}

} // namespace

Ref<Datatype> type_contiguous(Count count, Datatype &old, bool large) {
  Recipe recipe(MPI_COMBINER_CONTIGUOUS, large);
  recipe.add_count(count).add_type(old);
  return make<DerivedType>(recipe, [&](TypeMapStorage &) { return block(old.map(), count); });
}

Ref<Datatype> type_vector(Count count, Count length, Count stride, Datatype &old, bool large) {
  Recipe recipe(MPI_COMBINER_VECTOR, large);
  recipe.add_count(count).add_count(length).add_count(stride);
  return strided(recipe, count, length, stride, old.extent(), old);
}

Ref<Datatype> type_create_hvector(Count count, Count length, Count stride_bytes, Datatype &old,
                                  bool large) {
  Recipe recipe(MPI_COMBINER_HVECTOR, large);
  recipe.add_count(count).add_count(length).add_address(stride_bytes);
  return strided(recipe, count, length, stride_bytes, 1, old);
}

Ref<Datatype> type_indexed(Numbers lengths, Numbers displacements, Datatype &old, bool large) {
  Recipe recipe(MPI_COMBINER_INDEXED, large);
  recipe.add_count(lengths.size()).add_counts(lengths).add_counts(displacements);
  return listed(recipe, each_of(lengths), displacements, old.extent(), old);
}

Ref<Datatype> type_create_hindexed(Numbers lengths, Numbers displacements, Datatype &old,
                                   bool large) {
  Recipe recipe(MPI_COMBINER_HINDEXED, large);
  recipe.add_count(lengths.size()).add_counts(lengths).add_addresses(displacements);
  return listed(recipe, each_of(lengths), displacements, 1, old);
}

Ref<Datatype> type_create_indexed_block(Count length, Numbers displacements, Datatype &old,
                                        bool large) {
  Recipe recipe(MPI_COMBINER_INDEXED_BLOCK, large);
  recipe.add_count(displacements.size()).add_count(length).add_counts(displacements);
  return listed(recipe, always(length), displacements, old.extent(), old);
}

Ref<Datatype> type_create_hindexed_block(Count length, Numbers displacements, Datatype &old,
                                         bool large) {
  Recipe recipe(MPI_COMBINER_HINDEXED_BLOCK, large);
  recipe.add_count(displacements.size()).add_count(length).add_addresses(displacements);
  return listed(recipe, always(length), displacements, 1, old);
}

Ref<Datatype> type_create_struct(Numbers lengths, Numbers displacements, Handles<Datatype> types,
                                 bool large) {
  Recipe recipe(MPI_COMBINER_STRUCT, large);
  recipe.add_count(lengths.size()).add_counts(lengths).add_addresses(displacements);
  std::vector<Member> members;
  for (Count i = 0; i < types.size(); ++i) {
    recipe.add_type(types[i]);
    members.push_back({&types[i], lengths.count(i)});
  }
  const auto compose = [&](TypeMapStorage &storage) {
    Concatenation &fields = storage.concatenation();
    for (Count i = 0; i < types.size(); ++i)
      fields.append(block(types[i].map(), lengths[i], displacements[i]));
    return pad(fields.finish());
  };
  return make<DerivedType>(recipe, compose, members);
}

Ref<Datatype> type_create_resized(Datatype &old, Count lower, Count extent, bool large) {
  Recipe recipe(MPI_COMBINER_RESIZED, large);
  recipe.add_address(lower).add_address(extent).add_type(old);
  return make<DerivedType>(recipe,
                           [&](TypeMapStorage &) { return resize(old.map(), lower, extent); });
}

} // namespace weft::mpi
