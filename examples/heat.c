// The steady temperature of a square plate whose top edge is held at sin(pi x), and the others at
// 0. Each rank relaxes a band of rows, and the result is checked against the analytic answer.
//
//   mpicc -O2 heat.c -o heat -lm && mpiexec -n 4 ./heat [POINTS-PER-SIDE]
#include <mpi.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double converged_change = 1e-11;

// Rows 1 to `rows` are this rank's. Rows 0 and rows + 1 are a neighbour's halo or the plate's edge.
struct band {
  int points; // Interior points along each side of the plate.
  int rows;
  int rows_below;
  int rank_below;
  int rank_above;
  double spacing;
  double *values;
};

static double *row_of(const struct band *band, int row) {
  return band->values + (size_t)row * (band->points + 2);
}

static double analytic(const struct band *band, int row, int column) {
  double x = column * band->spacing;
  double y = (band->rows_below + row) * band->spacing;
  return sin(M_PI * x) * sinh(M_PI * y) / sinh(M_PI);
}

// With more ranks than rows, the last ranks get none.
static struct band make_band(int points, int rank, int size) {
  int share = points / size;
  int extra = points % size;
  struct band band = {.points = points,
                      .rows = share + (rank < extra),
                      .rows_below = rank * share + (rank < extra ? rank : extra),
                      .spacing = 1.0 / (points + 1)};
  int at_top = band.rows_below + band.rows == points;
  band.rank_below = rank > 0 && band.rows > 0 ? rank - 1 : MPI_PROC_NULL;
  band.rank_above = at_top ? MPI_PROC_NULL : rank + 1;
  band.values = calloc((size_t)(band.rows + 2) * (points + 2), sizeof(double));
  if (!band.values) {
    perror("heat");
    exit(EXIT_FAILURE);
  }
  for (int column = 1; at_top && column <= points; column++)
    row_of(&band, band.rows + 1)[column] = analytic(&band, band.rows + 1, column);
  return band;
}

static void exchange_halos(const struct band *band) {
  int width = band->points + 2;
  MPI_Sendrecv(row_of(band, band->rows), width, MPI_DOUBLE, band->rank_above, 0, row_of(band, 0),
               width, MPI_DOUBLE, band->rank_below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(row_of(band, 1), width, MPI_DOUBLE, band->rank_below, 0,
               row_of(band, band->rows + 1), width, MPI_DOUBLE, band->rank_above, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

// Over-relaxes one colour of the chessboard, and returns the largest change. A point's neighbours
// all have the other colour, so the result does not depend on the number of ranks.
static double relax(const struct band *band, int colour) {
  double weight = 2 / (1 + sin(M_PI * band->spacing));
  double largest = 0;
  for (int row = 1; row <= band->rows; row++) {
    const double *below = row_of(band, row - 1);
    const double *above = row_of(band, row + 1);
    double *here = row_of(band, row);
    for (int column = 1 + (band->rows_below + row + colour) % 2; column <= band->points;
         column += 2) {
      double mean = (below[column] + above[column] + here[column - 1] + here[column + 1]) / 4;
      double change = weight * (mean - here[column]);
      here[column] += change;
      if (fabs(change) > largest) largest = fabs(change);
    }
  }
  return largest;
}

static double largest_anywhere(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

static int solve(const struct band *band) {
  for (int sweeps = 1;; sweeps++) {
    double change = 0;
    for (int colour = 0; colour < 2; colour++) {
      exchange_halos(band);
      change = fmax(change, relax(band, colour));
    }
    if (largest_anywhere(change) < converged_change) return sweeps;
  }
}

static double largest_error(const struct band *band) {
  double error = 0;
  for (int row = 1; row <= band->rows; row++)
    for (int column = 1; column <= band->points; column++)
      error = fmax(error, fabs(row_of(band, row)[column] - analytic(band, row, column)));
  return largest_anywhere(error);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  long points = argc > 1 ? strtol(argv[1], NULL, 10) : 500;
  if (points < 1 || points > 10000) {
    if (rank == 0) fprintf(stderr, "heat: the points per side must be from 1 to 10000\n");
    MPI_Finalize();
    return EXIT_FAILURE;
  }

  struct band band = make_band((int)points, rank, size);
  double start_s = MPI_Wtime();
  int sweeps = solve(&band);
  double elapsed_s = MPI_Wtime() - start_s;
  double error = largest_error(&band);
  double tolerance = band.spacing * band.spacing; // The five-point stencil is of second order.
  if (rank == 0) {
    printf("Heat in a plate of %ld x %ld points, on %d ranks\n", points, points, size);
    printf("  converged after %d sweeps, in %.2f s\n", sweeps, elapsed_s);
    printf("  largest error %.3e, allowed %.3e: %s\n", error, tolerance,
           error <= tolerance ? "correct" : "WRONG");
  }
  free(band.values);
  MPI_Finalize();
  return error <= tolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}
