// Copies to and from devices happen deep inside transfers, where nothing can return an error. So a
// failure is logged with the address that it concerns. When an operation ends, it looks for one
// that has happened in its buffer during its lifetime.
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

// How many failures have been noted. An operation saves this as it starts, to pass as `since`.
extern std::uint64_t failure_count;

// Notes weft_last_error().
void note_failure(std::uintptr_t address);

// The cause of a failure there since `failure_count` was `since`.
std::optional<std::string> failure_in(Span span, std::uint64_t since);
std::optional<std::string> failure_in(const weft_buffer &buffer, std::uint64_t since);

} // namespace weft::device
#pragma GCC visibility pop
