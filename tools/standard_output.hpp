#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <system_error>

namespace weft::tools {

// A tool's last step. Throws if any of what it has printed could not be written.
inline void finish_standard_output() {
  // NFS reports a full disk only when a descriptor of the file is closed.
  const auto closes_well = [] {
    const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || close(copy) == 0;
  };
  if (std::fflush(stdout) == EOF || !closes_well())
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  if (std::ferror(stdout) != 0)
    throw std::runtime_error("cannot write all of the output; check that the disk has room");
}

} // namespace weft::tools
