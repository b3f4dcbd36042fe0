// Solves Laplace's equation on a square by Jacobi's method, on GPUs. Each rank holds a band of
// rows, and exchanges its halos straight from device memory.
//
//   nvcc -ccbin mpicxx jacobi.cu -o jacobi
//   mpiexec -n 2 ./jacobi [POINTS-PER-SIDE]
#include <mpi-ext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void require(bool holds, const char *problem) {
  if (holds) return;
  std::fprintf(stderr, "jacobi: %s\n", problem);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void check(cudaError_t result) { require(result == cudaSuccess, cudaGetErrorString(result)); }

// One rank's rows, with a halo or the boundary above and below, and the boundary at each side.
struct Band {
  int width, rows, first_row;

  int points() const { return (rows + 2) * width; }
  // The boundary is taken from this harmonic function, which is thus the solution.
  double exact(int point) const {
    const double x = point % width, y = first_row + point / width;
    return (x * x - y * y) / (width * width);
  }
  bool is_boundary(int point) const {
    const int column = point % width, row = first_row + point / width;
    return column == 0 || column == width - 1 || row == 0 || row == width - 1;
  }
};

// One thread for each point. `*is_moving` becomes 1 if any point has not settled.
__global__ void sweep(Band band, const double *old, double *next, int *is_moving) {
  const int point = band.width + blockIdx.x * blockDim.x + threadIdx.x;
  const int column = point % band.width;
  if (point >= (band.rows + 1) * band.width || column == 0 || column == band.width - 1) return;
  next[point] =
      (old[point - 1] + old[point + 1] + old[point - band.width] + old[point + band.width]) / 4;
  if (fabs(next[point] - old[point]) > 1e-4 / (band.width * band.width)) *is_moving = 1;
}

void exchange_halos(Band band, double *grid, int above, int below) {
  const auto row = [=](int number) { return grid + number * band.width; };
  MPI_Sendrecv(row(1), band.width, MPI_DOUBLE, above, 0, row(band.rows + 1), band.width, MPI_DOUBLE,
               below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(row(band.rows), band.width, MPI_DOUBLE, below, 0, row(0), band.width, MPI_DOUBLE,
               above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The ranks of a host take its GPUs in turn.
void choose_device() {
  MPI_Comm host;
  int rank = 0, devices = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &rank);
  MPI_Comm_free(&host);
  check(cudaGetDeviceCount(&devices));
  check(cudaSetDevice(rank % devices));
}

} // namespace

int main(int argc, char **argv) {
  int rank = 0, size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(MPIX_Query_cuda_support(), "this host has no CUDA driver");
  choose_device();

  const int inner = argc > 1 ? std::atoi(argv[1]) : 64;
  require(inner >= size && inner <= 40000, "give a side of at most 40000 points, and one per rank");
  const int first_row = inner * rank / size;
  const Band band{inner + 2, inner * (rank + 1) / size - first_row, first_row};
  std::vector<double> on_host(band.points());
  for (int point = 0; point < band.points(); ++point)
    on_host[point] = band.is_boundary(point) ? band.exact(point) : 0;

  const size_t bytes = on_host.size() * sizeof(double);
  double *old = nullptr, *next = nullptr;
  int *is_moving = nullptr;
  check(cudaMalloc(&is_moving, sizeof(int)));
  for (double **grid : {&old, &next}) {
    check(cudaMalloc(grid, bytes));
    check(cudaMemcpy(*grid, on_host.data(), bytes, cudaMemcpyHostToDevice));
  }

  int sweeps = 0;
  for (int any_is_moving = 1; any_is_moving != 0; ++sweeps) {
    check(cudaMemset(is_moving, 0, sizeof(int)));
    sweep<<<(band.rows * band.width + 255) / 256, 256>>>(band, old, next, is_moving);
    check(cudaDeviceSynchronize()); // MPI knows nothing of kernels.
    exchange_halos(band, next, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                   rank + 1 < size ? rank + 1 : MPI_PROC_NULL);
    MPI_Allreduce(is_moving, &any_is_moving, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    std::swap(old, next);
  }

  check(cudaMemcpy(on_host.data(), old, bytes, cudaMemcpyDeviceToHost));
  double error = 0;
  for (int point = 0; point < band.points(); ++point)
    error = std::max(error, std::fabs(on_host[point] - band.exact(point)));
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  const bool is_correct = error < 1e-4;
  if (rank == 0)
    std::printf("%d sweeps, largest error %.1e: %s\n", sweeps, error,
                is_correct ? "correct" : "WRONG");
  MPI_Finalize();
  return is_correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
