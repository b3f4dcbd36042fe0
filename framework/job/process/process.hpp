#pragma once

namespace weft::launch {

// Readies a process that a launcher has started, directly or not, for joining its job. It comes
// before a boot component is chosen. Only the first call does anything.
void prepare_process();

} // namespace weft::launch
