#include "mpi/datatypes/named.hpp"

#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/type_map.hpp"

#include <array>

namespace weft::mpi {
namespace {

using enum layout::Scalar;

static_assert(sizeof(long) == 8 && sizeof(void *) == 8 && sizeof(long double) == 16 &&
                  sizeof(wchar_t) == 4,
              "The table assumes the sizes of 64-bit Linux.");

constexpr layout::Scalar plain_char = std::is_signed_v<char> ? int8 : uint8;

#define NAMED(constant) constant, #constant

// Types that only the headers of Open MPI or MPICH name take values that the standard ABI keeps
// for datatypes. mpi/bindings/generator/values.py lists the same values.
MPI_Datatype extension(std::intptr_t value) { return reinterpret_cast<MPI_Datatype>(value); }

// Fortran's default kinds are those of gfortran, ifx and flang.
const BasicType basic_types[] = {
    {NAMED(MPI_AINT), integer, int64, 8, 8},
    {NAMED(MPI_COUNT), integer, int64, 8, 8},
    {NAMED(MPI_OFFSET), integer, int64, 8, 8},
    {NAMED(MPI_PACKED), no_family, uint8, 1, 1},
    {NAMED(MPI_BYTE), raw_byte, uint8, 1, 1},

    // The standard defines no arithmetic on MPI_CHAR, but other libraries do and programs use it.
    {NAMED(MPI_CHAR), integer, plain_char, 1, 1},
    {NAMED(MPI_WCHAR), no_family, uint32, 4, 2},
    {NAMED(MPI_SIGNED_CHAR), integer, int8, 1, 1},
    {NAMED(MPI_SHORT), integer, int16, 2, 2},
    {NAMED(MPI_INT), integer, int32, 4, 4},
    {NAMED(MPI_LONG), integer, int64, 8, 4},
    {NAMED(MPI_LONG_LONG_INT), integer, int64, 8, 8},
    {NAMED(MPI_UNSIGNED_CHAR), integer, uint8, 1, 1},
    {NAMED(MPI_UNSIGNED_SHORT), integer, uint16, 2, 2},
    {NAMED(MPI_UNSIGNED), integer, uint32, 4, 4},
    {NAMED(MPI_UNSIGNED_LONG), integer, uint64, 8, 4},
    {NAMED(MPI_UNSIGNED_LONG_LONG), integer, uint64, 8, 8},
    {NAMED(MPI_INT8_T), integer, int8, 1, 1},
    {NAMED(MPI_INT16_T), integer, int16, 2, 2},
    {NAMED(MPI_INT32_T), integer, int32, 4, 4},
    {NAMED(MPI_INT64_T), integer, int64, 8, 8},
    {NAMED(MPI_UINT8_T), integer, uint8, 1, 1},
    {NAMED(MPI_UINT16_T), integer, uint16, 2, 2},
    {NAMED(MPI_UINT32_T), integer, uint32, 4, 4},
    {NAMED(MPI_UINT64_T), integer, uint64, 8, 8},
    {NAMED(MPI_FLOAT), floating_point, float32, 4, 4},
    {NAMED(MPI_DOUBLE), floating_point, float64, 8, 8},
    {NAMED(MPI_LONG_DOUBLE), floating_point, long_double, 16, 16},
    {NAMED(MPI_C_BOOL), logical, uint8, 1, 1},
    {NAMED(MPI_C_COMPLEX), complex_number, complex_float32, 8, 8},
    {NAMED(MPI_C_DOUBLE_COMPLEX), complex_number, complex_float64, 16, 16},
    {NAMED(MPI_C_LONG_DOUBLE_COMPLEX), complex_number, complex_long_double, 32, 32},

    {NAMED(MPI_CXX_BOOL), logical, uint8, 1, 1},
    {NAMED(MPI_CXX_FLOAT_COMPLEX), complex_number, complex_float32, 8, 8},
    {NAMED(MPI_CXX_DOUBLE_COMPLEX), complex_number, complex_float64, 16, 16},
    {NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX), complex_number, complex_long_double, 32, 32},

    {NAMED(MPI_CHARACTER), no_family, uint8, 1, 1},
    {NAMED(MPI_LOGICAL), logical, int32, 4, 4},
    {NAMED(MPI_LOGICAL1), logical, int8, 1, 1},
    {NAMED(MPI_LOGICAL2), logical, int16, 2, 2},
    {NAMED(MPI_LOGICAL4), logical, int32, 4, 4},
    {NAMED(MPI_LOGICAL8), logical, int64, 8, 8},
    {NAMED(MPI_LOGICAL16), logical, int128, 16, 16},
    {NAMED(MPI_INTEGER), integer, int32, 4, 4},
    {NAMED(MPI_INTEGER1), integer, int8, 1, 1},
    {NAMED(MPI_INTEGER2), integer, int16, 2, 2},
    {NAMED(MPI_INTEGER4), integer, int32, 4, 4},
    {NAMED(MPI_INTEGER8), integer, int64, 8, 8},
    {NAMED(MPI_INTEGER16), integer, int128, 16, 16},
    {NAMED(MPI_REAL), floating_point, float32, 4, 4},
    {NAMED(MPI_DOUBLE_PRECISION), floating_point, float64, 8, 8},
    {NAMED(MPI_REAL2), floating_point, float16, 2, 2},
    {NAMED(MPI_REAL4), floating_point, float32, 4, 4},
    {NAMED(MPI_REAL8), floating_point, float64, 8, 8},
    {NAMED(MPI_REAL16), floating_point, float128, 16, 16},
    {NAMED(MPI_COMPLEX), complex_number, complex_float32, 8, 8},
    {NAMED(MPI_DOUBLE_COMPLEX), complex_number, complex_float64, 16, 16},
    {NAMED(MPI_COMPLEX4), complex_number, complex_float16, 4, 4},
    {NAMED(MPI_COMPLEX8), complex_number, complex_float32, 8, 8},
    {NAMED(MPI_COMPLEX16), complex_number, complex_float64, 16, 16},
    {NAMED(MPI_COMPLEX32), complex_number, complex_float128, 32, 32},

    {extension(0x3f0), "MPIX_C_FLOAT16", floating_point, float16, 2, 2},
    {extension(0x3f1), "MPIX_BFLOAT16", floating_point, bfloat16, 2, 2},
    {extension(0x3f2), "MPI_SHORT_FLOAT", floating_point, float16, 2, 2},
    {extension(0x3f3), "MPI_C_SHORT_FLOAT_COMPLEX", complex_number, complex_float16, 4, 4},
    {extension(0x3f4), "MPI_CXX_SHORT_FLOAT_COMPLEX", complex_number, complex_float16, 4, 4},

    // Pairs come after the types that they are made of.
    {NAMED(MPI_SHORT_INT), value_and_index, int16_int32, 0, 0, MPI_SHORT, MPI_INT},
    {NAMED(MPI_2INT), value_and_index, int32_int32, 0, 0, MPI_INT, MPI_INT},
    {NAMED(MPI_LONG_INT), value_and_index, int64_int32, 0, 0, MPI_LONG, MPI_INT},
    {NAMED(MPI_FLOAT_INT), value_and_index, float32_int32, 0, 0, MPI_FLOAT, MPI_INT},
    {NAMED(MPI_DOUBLE_INT), value_and_index, float64_int32, 0, 0, MPI_DOUBLE, MPI_INT},
    {NAMED(MPI_LONG_DOUBLE_INT), value_and_index, long_double_int32, 0, 0, MPI_LONG_DOUBLE,
     MPI_INT},
    {NAMED(MPI_2INTEGER), value_and_index, int32_int32, 0, 0, MPI_INTEGER, MPI_INTEGER},
    {NAMED(MPI_2REAL), value_and_index, float32_float32, 0, 0, MPI_REAL, MPI_REAL},
    {NAMED(MPI_2DOUBLE_PRECISION), value_and_index, float64_float64, 0, 0, MPI_DOUBLE_PRECISION,
     MPI_DOUBLE_PRECISION},
    // Complex numbers have no order, so no operation is defined on these.
    {extension(0x3f5), "MPI_2COMPLEX", no_family, none, 0, 0, MPI_COMPLEX, MPI_COMPLEX},
    {extension(0x3f6), "MPI_2DOUBLE_COMPLEX", no_family, none, 0, 0, MPI_DOUBLE_COMPLEX,
     MPI_DOUBLE_COMPLEX},
};

#undef NAMED

class ScalarType final : public Datatype {
public:
  explicit ScalarType(const BasicType &basic) {
    const Count alignment = basic.family == complex_number ? basic.size / 2 : basic.size;
    define({.layout = layout::run(basic.size), .alignment = alignment}, {}, &basic);
  }
};

class PairType final : public Datatype {
public:
  explicit PairType(const BasicType &basic)
      : halves_{{{&named(basic.value), 1}, {&named(basic.index), 1}}} {
    const TypeMap &value = named(basic.value).map();
    const TypeMap &index = named(basic.index).map();
    both_.append(value);
    both_.append(shift(index, std::max(value.layout.size, index.alignment)));
    define(pad(both_.finish()), halves_, &basic);
  }

private:
  std::array<Member, 2> halves_;
  Concatenation both_;
};

bool predefine_types() {
  for (const BasicType &basic : basic_types) {
    const Ref<Datatype> type = basic.value != nullptr ? Ref<Datatype>(make<PairType>(basic))
                                                      : Ref<Datatype>(make<ScalarType>(basic));
    type->commit();
    type->predefine(basic.handle);
    if (type->layout().dense)
      detail::plain_sizes[type->id()] = static_cast<std::uint8_t>(type->size());
  }
  return true;
}

[[maybe_unused]] const bool types_are_predefined = predefine_types();

} // namespace

Datatype *type_get_value_index(Datatype &value_type, Datatype &index_type) {
  for (const BasicType &basic : basic_types)
    if (basic.family == value_and_index && basic.value == value_type.handle() &&
        basic.index == index_type.handle())
      return &named(basic.handle);
  return nullptr;
}

} // namespace weft::mpi
