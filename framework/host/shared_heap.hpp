// Memory for the program that the host's other ranks can map, and so copy with no system call.
//
// Blocks are cut from a few large segments, which last as long as the process. So a peer maps each
// segment once, and its mapping never goes stale. A forked child gets a copy of each block, as it
// would of private memory.
#pragma once

#include <cstddef>

namespace weft::host::shared_heap {

// Null if such a block is better private, or cannot be had.
void *allocate(std::size_t size, std::size_t alignment);

// Returns false if the block is not from `allocate`.
bool release(void *block);

} // namespace weft::host::shared_heap
