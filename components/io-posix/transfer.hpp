// The two ways to carry out a transfer. Both set its `moved` and its `error`.
#pragma once

#include "file.hpp"

namespace weft::posix {

inline File &file_of(const weft_io_transfer &transfer) {
  return *static_cast<File *>(transfer.file);
}

// Makes the system calls for this member's own data.
Task transfer_independently(weft_io_transfer &transfer, BlockingCaller *caller);

// Aggregates the members' data if that helps. An error is every member's.
Task transfer_collectively(weft_io_transfer &transfer, BlockingCaller *caller);

} // namespace weft::posix
