// Values between an ABI and the standard one, which the core speaks. "Inward" is towards the
// core. This folder is compiled for each ABI, with that ABI's values.hpp on the include path.
//
// A *rule* says how one sort of value is translated: its type `Outer` in this ABI and `Inner` in
// the standard one, `inward`, `outward`, and a value `untouched` that the core never stores.
#pragma once

#include "mpi/bindings/translation/handles.hpp"

#include <climits>
#include <span>

#pragma GCC visibility push(default)
namespace weft::mpi::abi {

// A family's pairs are a permutation, and other numbers stand for themselves. So no number is
// lost on its way in and out, and none passes for a constant of the standard ABI by accident.
using Family = std::span<const Pair>;
int inward(Family family, int value);
int outward(Family family, int standard);

// For a family of bits, which are combined. Unknown bits stay unknown.
int inward_flags(Family family, int flags);
int outward_flags(Family family, int standard);

int inward_failure(int code);
int outward_failure(int code);
inline int inward_code(int code) { return is_standard || code == 0 ? code : inward_failure(code); }
inline int outward_code(int code) {
  return is_standard || code == 0 ? code : outward_failure(code);
}
// For an ABI whose error codes are bare classes. Returns the detailed code of this thread's latest
// error of that class, so that MPI_Error_string can name the cause.
int with_latest_detail(int code);

// Translates the value of a predefined attribute, which may be a constant. The value of any other
// attribute is returned unread.
const int *outward_attribute(int standard_keyval, const int *value);

// These translate every field but MPI_ERROR, which is usually unset, and becomes MPI_SUCCESS.
MPI_Status inward_status(const Status &status);
Status outward_status(const MPI_Status &status);

} // namespace weft::mpi::abi
#pragma GCC visibility pop

namespace weft::mpi::abi {

template <const auto &family, class Number = int> struct AsNumber {
  using Outer = int;
  using Inner = Number;
  static constexpr auto untouched = static_cast<Number>(std::is_enum_v<Number> ? 0 : INT_MIN);
  static Inner inward(int value) { return static_cast<Inner>(abi::inward(family, value)); }
  static int outward(Inner value) { return abi::outward(family, value); }
};

// For ranks and tags, whose constants are all negative.
template <const auto &family> struct AsNatural : AsNumber<family> {
  static int inward(int value) { return value >= 0 ? value : abi::inward(family, value); }
  static int outward(int value) { return value >= 0 ? value : abi::outward(family, value); }
};

template <const auto &family> struct AsFlags : AsNumber<family> {
  static int inward(int flags) { return inward_flags(family, flags); }
  static int outward(int flags) { return outward_flags(family, flags); }
};

struct AsCode : AsNumber<family::code> {
  static int inward(int code) { return inward_code(code); }
  static int outward(int code) { return outward_code(code); }
};

struct AsAddress {
  using Outer = void *;
  using Inner = void *;
  static inline void *const untouched = MPI_IN_PLACE;

  template <class T> static T *inward(T *address) {
    if (address == in_place) return MPI_IN_PLACE;
    return address;
  }
};

// The buffer of MPI_Buffer_attach.
struct AsAttachment : AsAddress {
  static void *inward(void *base) { return base == buffer_automatic ? MPI_BUFFER_AUTOMATIC : base; }
  static void *outward(void *base) {
    return base == MPI_BUFFER_AUTOMATIC ? buffer_automatic : base;
  }
};

struct AsWeights {
  template <class T> static T *inward(T *weights) {
    if (weights == unweighted) return MPI_UNWEIGHTED;
    return weights == weights_empty ? MPI_WEIGHTS_EMPTY : weights;
  }
};

struct AsViewDisplacement {
  static MPI_Offset inward(MPI_Offset offset) {
    if (offset == displacement_current) return MPI_DISPLACEMENT_CURRENT;
    return offset == MPI_DISPLACEMENT_CURRENT ? displacement_current : offset;
  }
};

struct AsPvarHandle {
  static MPI_T_pvar_handle inward(MPI_T_pvar_handle handle) {
    return handle == t_pvar_all_handles ? MPI_T_PVAR_ALL_HANDLES : handle;
  }
};

} // namespace weft::mpi::abi
