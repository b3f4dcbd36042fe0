// Where a Python script has made a call. To the machine, all such calls come from mpi4py, so the
// interpreter is asked instead. Each line of a script then gets an address of its own, which stands
// in for a return address.
#pragma once

#include <weft/report.h>

#include <cstdint>
#include <optional>

namespace weft::call_site::script {

// Whether the process is a Python interpreter.
bool is_interpreted();

// The address of the line that this thread is running, or null. The caller must not hold a lock
// that another thread may want while it has the interpreter's.
const void *current_line();

// Empty unless `current_line` has given this address.
std::optional<weft_place> place_of(const void *address);

// Marks the `offset` of a place as the number of a line, and its `module` as a script.
constexpr std::uint64_t line_mark = 1ULL << 63U;

} // namespace weft::call_site::script
