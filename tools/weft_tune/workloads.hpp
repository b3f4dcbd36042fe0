// The traffic by which settings are judged. All ranks run each together.
#pragma once

#include <cstddef>
#include <functional>

namespace weft::tune {

int rank();
int rank_count();

// One operation on `size` bytes.
using Workload = std::function<void(std::size_t size)>;

// Between rank 0 and `partner`. As in a real program, each cache line is written before it is sent,
// and read after it is received.
Workload ping_pong(int partner);

void allreduce(std::size_t size);
void reduce(std::size_t size);
void bcast(std::size_t size);
void allgather(std::size_t size);
void alltoall(std::size_t size);

// Both return the slowest rank's time, so that all ranks draw the same conclusions.
double seconds_to_repeat(const Workload &workload, std::size_t size, long times);
double seconds_since(double start);

} // namespace weft::tune
