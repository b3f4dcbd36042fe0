// Reporting that memory has run out takes some memory, so a little is set aside from the start.
#pragma once

namespace weft::report {

// Gives the reserve back to the heap, if that has not been done yet. Any thread may call it.
[[gnu::visibility("default")]] void release_reserve();

} // namespace weft::report
