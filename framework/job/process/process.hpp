#pragma once

namespace weft::job {

// Readies a process that a launcher has started, directly or not, for joining its job. Call it
// before a boot component is chosen. Only the first call does anything.
void prepare_process();

} // namespace weft::job
