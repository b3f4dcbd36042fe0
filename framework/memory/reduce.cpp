#include "framework/memory/reduce.hpp"

#include <bit>
#include <cmath>
#include <type_traits>

#ifdef __clang__ // Clang reports each loop that it cannot vectorise, as with long double.
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLLED
#else // GCC must be told to unroll, which pays for operands in the nearest cache.
#define UNROLLED [[gnu::optimize("unroll-loops")]]
#endif

namespace weft::layout {
namespace {

template <class Real> struct Complex { Real real, imaginary; };

// The upper half of a float. Arithmetic is done in float, and rounded to the nearest, ties to even.
class BFloat16 {
public:
  BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    constexpr uint32_t infinity = 0x7f800000, quiet = 0x00400000;
    const bool is_nan = (wide & INT32_MAX) > infinity;
    bits_ = (is_nan ? wide | quiet : wide + 0x7fff + (wide >> 16U & 1U)) >> 16U;
  }
  operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16U); }

private:
  uint16_t bits_;
};

// Of two NaNs the processor keeps the first, and a compiler may swap the operands in one part of a
// loop but not in another. So a NaN on the left is paired with itself, and always wins.
template <class T> T partner_of(T left, T right) {
  return left != left ? left : right; // NOLINT(misc-redundant-expression)
}

// Returns one fixed NaN for any NaN, since each step of a calculation may have chosen between NaNs.
template <class Real> Real with_plain_nan(Real value) {
  return value != value ? static_cast<Real>(NAN) : value; // NOLINT(misc-redundant-expression)
}

struct Sum {
  template <class T> static T of(T left, T right) { return left + partner_of(left, right); }
};

struct Product {
  // Without the 1U, narrow unsigned integers would be multiplied as signed ones, and overflow.
  template <class T> static T of(T left, T right) { return 1U * left * partner_of(left, right); }
  template <class Real> static Complex<Real> of(Complex<Real> left, Complex<Real> right) {
    return {with_plain_nan<Real>(left.real * right.real - left.imaginary * right.imaginary),
            with_plain_nan<Real>(left.real * right.imaginary + left.imaginary * right.real)};
  }
};

struct Minimum {
  template <class T> static bool prefers(T one, T other) { return one < other; }
  template <class T> static T of(T left, T right) { return left < right ? left : right; }
};

struct Maximum {
  template <class T> static bool prefers(T one, T other) { return one > other; }
  template <class T> static T of(T left, T right) { return left > right ? left : right; }
};

struct BitwiseAnd {
  template <class T> static T of(T left, T right) { return left & right; }
};

struct BitwiseOr {
  template <class T> static T of(T left, T right) { return left | right; }
};

struct BitwiseXor {
  template <class T> static T of(T left, T right) { return left ^ right; }
};

template <class Bitwise> struct Logical {
  template <class T> static T of(T left, T right) {
    return Bitwise::template of<T>(left != 0, right != 0);
  }
};

// An element is `Lanes` values of `T`, to each of which the operation applies by itself.
template <class Operation, class T, int Lanes> struct Loop {
  [[gnu::always_inline]] static void body(const void *left, const void *right, void *result,
                                          int64_t count) {
    const auto *lefts = static_cast<const T *>(left);
    const auto *rights = static_cast<const T *>(right);
    auto *results = static_cast<T *>(result);
    const int64_t length = count * Lanes;
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) results[i] = Operation::of(lefts[i], rights[i]);
  }

  static void portable(const weft_reduction *, const void *left, const void *right, void *result,
                       int64_t count) {
    body(left, right, result, count);
  }

#ifdef __x86_64__
  UNROLLED [[WEFT_TARGET_AVX2]] static void avx2(const weft_reduction *, const void *left,
                                                 const void *right, void *result, int64_t count) {
    body(left, right, result, count);
  }
  UNROLLED [[WEFT_TARGET_AVX512]] static void
  avx512(const weft_reduction *, const void *left, const void *right, void *result, int64_t count) {
    body(left, right, result, count);
  }
#endif
};

template <class Operation, class T, int Lanes = 1>
Kernel kernel([[maybe_unused]] InstructionSet instructions) {
  using Loops = Loop<Operation, T, Lanes>;
#ifdef __x86_64__
  if constexpr ((std::is_integral_v<T> || std::is_floating_point_v<T>)&&sizeof(T) <= 8) {
    if (instructions == InstructionSet::avx512) return Loops::avx512;
    if (instructions == InstructionSet::avx2) return Loops::avx2;
  }
#endif
  return Loops::portable;
}

// Only minimum and maximum depend on the sign. All else is done unsigned, where overflow is
// defined.
template <class T, class Unsigned = std::make_unsigned_t<T>>
Kernel integer_kernel(Operator operation, InstructionSet instructions) {
  switch (operation) {
  case Operator::sum: return kernel<Sum, Unsigned>(instructions);
  case Operator::product: return kernel<Product, Unsigned>(instructions);
  case Operator::minimum: return kernel<Minimum, T>(instructions);
  case Operator::maximum: return kernel<Maximum, T>(instructions);
  case Operator::bitwise_and: return kernel<BitwiseAnd, Unsigned>(instructions);
  case Operator::bitwise_or: return kernel<BitwiseOr, Unsigned>(instructions);
  case Operator::bitwise_xor: return kernel<BitwiseXor, Unsigned>(instructions);
  case Operator::logical_and: return kernel<Logical<BitwiseAnd>, Unsigned>(instructions);
  case Operator::logical_or: return kernel<Logical<BitwiseOr>, Unsigned>(instructions);
  case Operator::logical_xor: return kernel<Logical<BitwiseXor>, Unsigned>(instructions);
  default: return nullptr;
  }
}

template <class Real> Kernel real_kernel(Operator operation, InstructionSet instructions) {
  switch (operation) {
  case Operator::sum: return kernel<Sum, Real>(instructions);
  case Operator::product: return kernel<Product, Real>(instructions);
  case Operator::minimum: return kernel<Minimum, Real>(instructions);
  case Operator::maximum: return kernel<Maximum, Real>(instructions);
  default: return nullptr;
  }
}

// A product has one kernel, so that no host fuses a multiply and an add where another does not.
template <class Real> Kernel complex_kernel(Operator operation, InstructionSet instructions) {
  switch (operation) {
  case Operator::sum: return kernel<Sum, Real, 2>(instructions);
  case Operator::product: return Loop<Product, Complex<Real>, 1>::portable;
  default: return nullptr;
  }
}

// Member by member, because the last element's padding may lie outside its buffer.
template <class Order, class Pair>
void select_with_index(const weft_reduction *, const void *left, const void *right, void *result,
                       int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Pair &one = static_cast<const Pair *>(left)[i];
    const Pair &other = static_cast<const Pair *>(right)[i];
    const bool first_wins =
        one.value == other.value ? one.index < other.index : Order::prefers(one.value, other.value);
    const Pair &winner = first_wins ? one : other;
    static_cast<Pair *>(result)[i].value = winner.value;
    static_cast<Pair *>(result)[i].index = winner.index;
  }
}

template <class Value, class Index> Kernel indexed_kernel(Operator operation) {
  switch (operation) {
  case Operator::minimum_with_index: return select_with_index<Minimum, Indexed<Value, Index>>;
  case Operator::maximum_with_index: return select_with_index<Maximum, Indexed<Value, Index>>;
  default: return nullptr;
  }
}

} // namespace

Kernel find_kernel(Operator operation, Scalar scalar, InstructionSet instructions) {
  switch (scalar) {
  case Scalar::int8: return integer_kernel<int8_t>(operation, instructions);
  case Scalar::int16: return integer_kernel<int16_t>(operation, instructions);
  case Scalar::int32: return integer_kernel<int32_t>(operation, instructions);
  case Scalar::int64: return integer_kernel<int64_t>(operation, instructions);
  case Scalar::int128: return integer_kernel<Int128, Uint128>(operation, instructions);
  case Scalar::uint8: return integer_kernel<uint8_t>(operation, instructions);
  case Scalar::uint16: return integer_kernel<uint16_t>(operation, instructions);
  case Scalar::uint32: return integer_kernel<uint32_t>(operation, instructions);
  case Scalar::uint64: return integer_kernel<uint64_t>(operation, instructions);
  case Scalar::bfloat16: return real_kernel<BFloat16>(operation, instructions);
#if defined(__aarch64__)
  case Scalar::float16: return real_kernel<__fp16>(operation, instructions);
  case Scalar::complex_float16: return complex_kernel<__fp16>(operation, instructions);
#elif defined(__FLT16_MAX__)
  case Scalar::float16: return real_kernel<_Float16>(operation, InstructionSet::portable);
  case Scalar::complex_float16:
    return complex_kernel<_Float16>(operation, InstructionSet::portable);
#endif
  case Scalar::float32: return real_kernel<float>(operation, instructions);
  case Scalar::float64: return real_kernel<double>(operation, instructions);
  case Scalar::long_double: return real_kernel<long double>(operation, instructions);
  case Scalar::float128: return real_kernel<Float128>(operation, instructions);
  case Scalar::complex_float32: return complex_kernel<float>(operation, instructions);
  case Scalar::complex_float64: return complex_kernel<double>(operation, instructions);
  case Scalar::complex_long_double: return complex_kernel<long double>(operation, instructions);
  case Scalar::complex_float128: return complex_kernel<Float128>(operation, instructions);
  case Scalar::int16_int32: return indexed_kernel<int16_t, int32_t>(operation);
  case Scalar::int32_int32: return indexed_kernel<int32_t, int32_t>(operation);
  case Scalar::int64_int32: return indexed_kernel<int64_t, int32_t>(operation);
  case Scalar::float32_int32: return indexed_kernel<float, int32_t>(operation);
  case Scalar::float64_int32: return indexed_kernel<double, int32_t>(operation);
  case Scalar::long_double_int32: return indexed_kernel<long double, int32_t>(operation);
  case Scalar::float32_float32: return indexed_kernel<float, float>(operation);
  case Scalar::float64_float64: return indexed_kernel<double, double>(operation);
  default: return nullptr;
  }
}

} // namespace weft::layout
