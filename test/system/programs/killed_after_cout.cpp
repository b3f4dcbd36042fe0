// Prints a line without flushing it, and is killed.
#include <mpi.h>

#include <csignal>
#include <iostream>

int main() {
  std::ios::sync_with_stdio(false);
  MPI_Init(nullptr, nullptr);
  std::cout << "step " << 1 << '\n';
  return std::raise(SIGKILL);
}
