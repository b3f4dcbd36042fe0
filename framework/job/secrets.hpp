// Drawing secrets, comparing them, and proving that one knows them.
#pragma once

#include "framework/base/report/report.hpp"

#include <sys/random.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::job {

// A value that nobody can guess.
template <class T> T draw() {
  T value{};
  report::checked(static_cast<int>(getrandom(&value, sizeof value, 0)), "draw random bytes");
  return value;
}

// The time that it takes says nothing of the secret.
bool is_same_secret(const void *shown, const void *secret, std::size_t size);

using Mac = std::array<char, 32>;

// HMAC-SHA-256 of the parts, one after the other.
Mac mac_of(std::string_view key, std::initializer_list<std::string_view> parts);

template <class T> std::string_view bytes_of(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

} // namespace weft::job
