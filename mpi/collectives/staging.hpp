#pragma once

#include "mpi/collectives/operation.hpp"

namespace weft::mpi {

// If any of the operation's buffers is on a device, gives it a mirror and points its call there.
[[gnu::cold, gnu::noinline]] void stage_device_buffers(Operation &operation);

} // namespace weft::mpi
