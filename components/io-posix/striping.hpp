// How Lustre spreads a file over its storage targets. A client locks ranges of each target, so
// writers that share one take the lock from each other all the time.
//
// Lustre shows and takes a file's layout as an extended attribute, which needs no library of its
// own.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace weft::posix {

// The file is cut into stripes of `unit` bytes, which are dealt in turn to `count` targets. Zero
// stands for unknown, or for the file system's choice.
struct Striping {
  std::int64_t unit = 0, count = 0;
};

// All zero except on Lustre. Where the layout changes along the file, it is that of the last part.
Striping striping_of(int fd);

// Returns whether it has created the file, which it does only on Lustre, and only if `striping`
// asks for something. Lustre uses its defaults in place of a layout that it refuses.
bool create_striped(const std::string &path, mode_t permissions, Striping striping);

} // namespace weft::posix
