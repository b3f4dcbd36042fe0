// A hash of a type signature, which composes: that of a derived type follows from its members'.
#pragma once

#include <cstdint>

namespace weft::mpi {

// The scalars' codes, as the digits of a number modulo 2^64.
class SignatureHash {
public:
  SignatureHash() = default;
  static SignatureHash of_scalar(std::uint64_t code) { return {code, 0x9e37'79b9'7f4a'7c15}; }

  std::uint64_t value() const { return value_; }

  void append(SignatureHash tail, std::uint64_t times) {
    for (; times != 0; times /= 2, tail = tail.followed_by(tail))
      if (times % 2 != 0) *this = followed_by(tail);
  }

private:
  SignatureHash(std::uint64_t value, std::uint64_t scale) : value_(value), scale_(scale) {}
  SignatureHash followed_by(SignatureHash tail) const {
    return {value_ * tail.scale_ + tail.value_, scale_ * tail.scale_};
  }

  std::uint64_t value_ = 0;
  std::uint64_t scale_ = 1; // The base, to the power of the number of scalars.
};

} // namespace weft::mpi
