#include "mpi/environment/any_thread.hpp"

namespace weft::mpi {

std::mutex AnyThreadLock::mutex_;

} // namespace weft::mpi
