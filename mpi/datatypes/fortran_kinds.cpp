// Fortran's numeric types, chosen by precision and range or by size.
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/derived.hpp"
#include "mpi/datatypes/named.hpp"

#include <cfloat>

namespace weft::mpi {
namespace {

// What selected_real_kind and selected_int_kind choose from, the least first.
struct RealKind {
  int precision, range;
  MPI_Datatype real, complex;
};

struct IntegerKind {
  int range;
  MPI_Datatype integer;
};

const RealKind real_kinds[] = {{6, 37, MPI_REAL4, MPI_COMPLEX8},
                               {15, 307, MPI_REAL8, MPI_COMPLEX16},
                               {LDBL_DIG, 4931, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
                               {33, 4931, MPI_REAL16, MPI_COMPLEX32}};

const IntegerKind integer_kinds[] = {{2, MPI_INTEGER1},
                                     {4, MPI_INTEGER2},
                                     {9, MPI_INTEGER4},
                                     {18, MPI_INTEGER8},
                                     {38, MPI_INTEGER16}};

// MPI_UNDEFINED is negative, so every kind satisfies it.
const RealKind &real_kind(int precision, int range) {
  if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED)
    fail(MPI_ERR_ARG, "p and r are both MPI_UNDEFINED");
  for (const RealKind &kind : real_kinds)
    if (precision <= kind.precision && range <= kind.range) return kind;
  fail(MPI_ERR_ARG, "no kind of real has precision p = {} and range r = {}", precision, range);
}

// The program cannot free these, so a repeated request gets the same one.
Datatype &parameterised(const Recipe &recipe, MPI_Datatype representation) {
  static auto *const made = new std::vector<Ref<Datatype>>;
  for (const Ref<Datatype> &type : *made)
    if (type->recipe()->combiner == recipe.combiner && type->recipe()->integers == recipe.integers)
      return *type;
  return *made->emplace_back(make<EquivalentType>(named(representation), recipe));
}

Datatype &with_size(int size, std::initializer_list<MPI_Datatype> candidates) {
  for (MPI_Datatype candidate : candidates)
    if (named(candidate).size() == size) return named(candidate);
  fail(MPI_ERR_ARG, "size is {}, but no type of this class has that size", size);
}

} // namespace

Datatype &type_create_f90_real(int precision, int range) {
  return parameterised(Recipe(MPI_COMBINER_F90_REAL).add_integer(precision).add_integer(range),
                       real_kind(precision, range).real);
}

Datatype &type_create_f90_complex(int precision, int range) {
  return parameterised(Recipe(MPI_COMBINER_F90_COMPLEX).add_integer(precision).add_integer(range),
                       real_kind(precision, range).complex);
}

Datatype &type_create_f90_integer(int range) {
  for (const IntegerKind &kind : integer_kinds)
    if (range <= kind.range)
      return parameterised(Recipe(MPI_COMBINER_F90_INTEGER).add_integer(range), kind.integer);
  fail(MPI_ERR_ARG, "no kind of integer has range r = {}", range);
}

Datatype &type_match_size(int type_class, int size) {
  switch (type_class) {
  case MPI_TYPECLASS_INTEGER:
    return with_size(size, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16});
  case MPI_TYPECLASS_REAL: return with_size(size, {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16});
  case MPI_TYPECLASS_COMPLEX:
    return with_size(size, {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32});
  default: fail(MPI_ERR_ARG, "typeclass is {}, which is no MPI_TYPECLASS_ constant", type_class);
  }
}

} // namespace weft::mpi
