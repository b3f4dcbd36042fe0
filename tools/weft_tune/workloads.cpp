#include "tools/weft_tune/workloads.hpp"

#include <mpi.h>

#include <vector>

namespace weft::tune {
namespace {

std::vector<double> outgoing, incoming;

// Returns how many doubles fill `size` bytes, having made room for `blocks` times as many.
int prepare(std::size_t size, int blocks = 1) {
  const std::size_t count = size / sizeof(double);
  if (outgoing.size() < count * blocks) outgoing = incoming = std::vector<double>(count * blocks);
  return static_cast<int>(count);
}

// The root moves on with each call, since a fixed one would run ahead of the other ranks.
int next_root() {
  static int root = 0;
  return root = (root + 1) % rank_count();
}

} // namespace

int rank() {
  int own = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  return own;
}

int rank_count() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

Workload ping_pong(int partner) {
  if (rank() != 0 && rank() != partner) return [](std::size_t) {};
  return [other = partner - rank(), serves = rank() == 0](std::size_t size) {
    constexpr int doubles_per_line = 8;
    const int count = prepare(size);
    for (const bool sending : {serves, !serves}) {
      if (sending) {
        for (int index = 0; index < count; index += doubles_per_line)
          outgoing[index] = incoming[index];
        MPI_Send(outgoing.data(), count, MPI_DOUBLE, other, 0, MPI_COMM_WORLD);
      } else {
        MPI_Recv(incoming.data(), count, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    }
  };
}

void allreduce(std::size_t size) {
  const int count = prepare(size);
  MPI_Allreduce(outgoing.data(), incoming.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void reduce(std::size_t size) {
  const int count = prepare(size);
  MPI_Reduce(outgoing.data(), incoming.data(), count, MPI_DOUBLE, MPI_SUM, next_root(),
             MPI_COMM_WORLD);
}

void bcast(std::size_t size) {
  const int count = prepare(size);
  MPI_Bcast(incoming.data(), count, MPI_DOUBLE, next_root(), MPI_COMM_WORLD);
}

void allgather(std::size_t size) {
  const int count = prepare(size, rank_count());
  MPI_Allgather(outgoing.data(), count, MPI_DOUBLE, incoming.data(), count, MPI_DOUBLE,
                MPI_COMM_WORLD);
}

void alltoall(std::size_t size) {
  const int count = prepare(size, rank_count());
  MPI_Alltoall(outgoing.data(), count, MPI_DOUBLE, incoming.data(), count, MPI_DOUBLE,
               MPI_COMM_WORLD);
}

double seconds_to_repeat(const Workload &workload, std::size_t size, long times) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long time = 0; time < times; ++time) workload(size);
  return seconds_since(start);
}

double seconds_since(double start) {
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

} // namespace weft::tune
