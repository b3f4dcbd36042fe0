// Copies to and from devices happen deep inside transfers, where nothing can return an error. So a
// failure is noted by the address that it concerns, and the operation that owns that address raises
// it when it ends.
#pragma once

#include <weft/layout.h>

#include <cstdint>
#include <optional>
#include <string>

#pragma GCC visibility push(default)
namespace weft::device {

// The addresses from `start` up to, but not including, `end`.
struct Span {
  std::uintptr_t start = 0, end = 0;

  // All that a buffer's data reach, gaps included.
  static Span of(const weft_buffer &buffer);
  bool empty() const { return start == end; }
  void include(Span other);
};

// Notes weft_last_error().
void note_failure(std::uintptr_t address);

// Forgets the failures within the span, and returns the cause of the first.
std::optional<std::string> take_failure(Span span);

} // namespace weft::device
#pragma GCC visibility pop
