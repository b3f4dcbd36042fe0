#pragma once

#include "mpi/point_to_point/request.hpp"

#include <weft/task.hpp>

namespace weft::mpi {

// A request that completes with `task`, and reports what it threw. It keeps `owner` alive.
Ref<Request> as_request(Ref<Object> owner, Task task);

} // namespace weft::mpi
