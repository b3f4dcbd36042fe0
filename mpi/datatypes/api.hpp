// The procedures of the datatype chapter, and those that make and apply operations.
// `large` tells that the program called the _c form.
#pragma once

#include "mpi/data.hpp"
#include "mpi/datatypes/op.hpp"

#include <optional>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::mpi {

class Comm;

struct Bounds {
  Count lower, extent;
};

inline Count type_size(Datatype &type) { return type.size(); }
inline Bounds type_get_extent(Datatype &type) { return {type.map().lower, type.extent()}; }
inline Bounds type_get_true_extent(Datatype &type) {
  return {type.layout().true_lower, type.layout().true_extent};
}
inline void type_commit(Datatype &type) { type.commit(); }

inline MPI_Aint get_address(const void *location) { return reinterpret_cast<MPI_Aint>(location); }
// Addresses are unsigned, and their arithmetic wraps.
inline MPI_Aint aint_add(std::uintptr_t base, std::uintptr_t displacement) {
  return static_cast<MPI_Aint>(base + displacement);
}
inline MPI_Aint aint_diff(std::uintptr_t left, std::uintptr_t right) {
  return static_cast<MPI_Aint>(left - right);
}

// constructors.cpp
Ref<Datatype> type_contiguous(Count count, Datatype &old, bool large);
Ref<Datatype> type_vector(Count count, Count length, Count stride, Datatype &old, bool large);
Ref<Datatype> type_create_hvector(Count count, Count length, Count stride_bytes, Datatype &old,
                                  bool large);
Ref<Datatype> type_indexed(Numbers lengths, Numbers displacements, Datatype &old, bool large);
Ref<Datatype> type_create_hindexed(Numbers lengths, Numbers displacements, Datatype &old,
                                   bool large);
Ref<Datatype> type_create_indexed_block(Count length, Numbers displacements, Datatype &old,
                                        bool large);
Ref<Datatype> type_create_hindexed_block(Count length, Numbers displacements, Datatype &old,
                                         bool large);
Ref<Datatype> type_create_struct(Numbers lengths, Numbers displacements, Handles<Datatype> types,
                                 bool large);
Ref<Datatype> type_create_resized(Datatype &old, Count lower, Count extent, bool large);

// arrays.cpp
Ref<Datatype> type_create_subarray(Numbers sizes, Numbers subsizes, Numbers starts, int order,
                                   Datatype &old, bool large);
Ref<Datatype> type_create_darray(int size, int rank, Numbers sizes,
                                 std::span<const int> distributions, std::span<const int> arguments,
                                 std::span<const int> grid, int order, Datatype &old, bool large);

// fortran_kinds.cpp
Datatype &type_create_f90_real(int precision, int range);
Datatype &type_create_f90_complex(int precision, int range);
Datatype &type_create_f90_integer(int range);
Datatype &type_match_size(int type_class, int size);

// named.cpp
Datatype *type_get_value_index(Datatype &value_type, Datatype &index_type);

// derived.cpp
struct Envelope {
  Count integers, addresses, large_counts, types;
  int combiner;
};
Envelope type_get_envelope(Datatype &type, bool large);
std::vector<Ref<Datatype>> type_get_contents(Datatype &type, std::span<int> integers,
                                             std::span<MPI_Aint> addresses,
                                             std::span<Count> large_counts, bool large);

// datatype.cpp
Ref<Datatype> type_dup(Datatype &old);
void type_free(Datatype &type);
std::string_view type_get_name(Datatype *type);
void type_set_name(Datatype &type, std::string_view name);
int type_create_keyval(AttributeCopy copy, AttributeDelete remove, void *extra_state);
void type_free_keyval(int &keyval);
void type_set_attr(Datatype &type, int keyval, void *value);
std::optional<void *> type_get_attr(Datatype &type, int keyval);
void type_delete_attr(Datatype &type, int keyval);

// counts.cpp
Count get_count(const MPI_Status &status, Datatype &type);
Count get_elements(const MPI_Status &status, Datatype &type);
void status_set_elements(MPI_Status &status, Datatype &type, Count count);

// packing.cpp
Count pack_size(Count count, Datatype &type, Comm &comm);
void pack(const Data &data, void *to, Count capacity, Count &position, Comm &comm);
void unpack(const void *from, Count capacity, Count &position, const Data &data, Comm &comm);
Count pack_external_size(std::string_view representation, Count count, Datatype &type);
void pack_external(std::string_view representation, const Data &data, void *to, Count capacity,
                   Count &position);
void unpack_external(std::string_view representation, const void *from, Count capacity,
                     Count &position, const Data &data);

// op.cpp
inline Ref<Op> op_create(UserFunction function, bool commutative) {
  return make<Op>(function, commutative);
}
inline bool op_commutative(Op &op) { return op.commutative(); }
void op_free(Op &op);
void reduce_local(const void *in, void *inout, Count count, Datatype &type, Op &op);

} // namespace weft::mpi
#pragma GCC visibility pop
