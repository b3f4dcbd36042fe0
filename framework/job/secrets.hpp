// Drawing and comparing secrets.
#pragma once

#include "framework/base/report/report.hpp"

#include <sys/random.h>

#include <cstddef>
#include <cstdint>

namespace weft::job {

// A value that nobody can guess.
template <class T> T draw() {
  T value{};
  report::checked(static_cast<int>(getrandom(&value, sizeof value, 0)), "draw random bytes");
  return value;
}

// The time that it takes says nothing of the secret.
inline bool is_same_secret(const void *shown, const void *secret, std::size_t size) {
  unsigned difference = 0;
  for (std::size_t index = 0; index < size; ++index)
    difference |= static_cast<const std::uint8_t *>(shown)[index] ^
                  static_cast<const std::uint8_t *>(secret)[index];
  return difference == 0;
}

} // namespace weft::job
