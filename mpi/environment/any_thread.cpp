#include "mpi/environment/any_thread.hpp"

namespace weft::mpi {

std::mutex AnyThread::mutex_;

} // namespace weft::mpi
