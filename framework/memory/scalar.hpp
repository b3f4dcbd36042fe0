// The machine's own kinds of element, on which arithmetic is defined.
#pragma once

#include <cstdint>

namespace weft::layout {

enum class Scalar : uint8_t {
  none,
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  bfloat16,
  float16,
  float32,
  float64,
  long_double,
  float128,
  complex_float16,
  complex_float32,
  complex_float64,
  complex_long_double,
  complex_float128,
  // Each is an `Indexed` of the two types in its name.
  int16_int32,
  int32_int32,
  int64_int32,
  float32_int32,
  float64_int32,
  long_double_int32,
  float32_float32,
  float64_float64
};

template <class Value, class Index> struct Indexed {
  Value value;
  Index index;
};

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

#ifdef __SIZEOF_FLOAT128__
using Float128 = __float128;
#else
using Float128 = long double;
static_assert(__LDBL_MANT_DIG__ == 113, "long double must be IEEE binary128");
#endif

} // namespace weft::layout
