// Solves a linear system by Jacobi's method, and gets the right answer although ranks die.
//
//   mpicc resilient_solver.c -o resilient_solver -lm
//   mpiexec --with-ft ulfm -n 6 ./resilient_solver 0 3 4
//
// The ranks that the arguments name kill themselves, one after the other. You can kill others.
//
// Each rank improves a share of the unknowns, and all then gather the new vector. So every survivor
// has a whole iterate, from which the rest can go on with new shares.
#include <mpi.h>

#include <mpi-ext.h>

#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { unknowns = 400, sweeps_between_deaths = 20 };
static const double tolerance = 1e-11;

// The system is dense and diagonally dominant. Its right side is made from a known solution.
static double entry(int row, int column) { return row == column ? 14 : 1.0 / abs(row - column); }
static double solution(int row) { return sin(row); }

static double product(int row, const double *vector) {
  double sum = 0;
  for (int column = 0; column < unknowns; ++column) sum += entry(row, column) * vector[column];
  return sum;
}

struct solver {
  double right_side[unknowns];
  // The state, which changes only when a whole sweep has succeeded.
  struct {
    double x[unknowns];
    double change;
    int sweeps;
  } state;
};

// Returns false if a rank has died, or another has noticed that and revoked the communicator.
static bool sweep(struct solver *solver, MPI_Comm comm) {
  int rank = 0, size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  int starts[size], counts[size];
  for (int each = 0; each < size; ++each) {
    starts[each] = unknowns * each / size;
    counts[each] = unknowns * (each + 1) / size - starts[each];
  }

  double *x = solver->state.x, next[unknowns];
  for (int row = starts[rank]; row < starts[rank] + counts[rank]; ++row)
    next[row] = x[row] + (solver->right_side[row] - product(row, x)) / entry(row, row);
  if (MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, next, counts, starts, MPI_DOUBLE, comm) !=
      MPI_SUCCESS)
    return false;

  solver->state.change = 0;
  for (int row = 0; row < unknowns; ++row)
    solver->state.change = fmax(solver->state.change, fabs(next[row] - x[row]));
  memcpy(x, next, sizeof next);
  ++solver->state.sweeps;
  return true;
}

// A sweep may have failed on some ranks only, so all go on from the state of the first.
static bool share_state(struct solver *solver, MPI_Comm comm) {
  struct solver copy = *solver;
  if (MPI_Bcast(&copy.state, sizeof copy.state, MPI_BYTE, 0, comm) != MPI_SUCCESS) return false;
  *solver = copy;
  return true;
}

static int sweep_of_death(int rank, int argc, char **argv) {
  for (int index = 1; index < argc; ++index)
    if (atoi(argv[index]) == rank) return index * sweeps_between_deaths;
  return -1;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int rank = 0, size = 0;
  MPI_Comm_rank(comm, &rank);
  const int last_sweep = sweep_of_death(rank, argc, argv);

  struct solver solver = {.state.change = INFINITY};
  double exact[unknowns];
  for (int row = 0; row < unknowns; ++row) exact[row] = solution(row);
  for (int row = 0; row < unknowns; ++row) solver.right_side[row] = product(row, exact);

  for (;;) {
    int is_well = share_state(&solver, comm);
    while (is_well && solver.state.change > tolerance) {
      if (solver.state.sweeps == last_sweep) raise(SIGKILL);
      is_well = sweep(&solver, comm);
    }
    // The revocation frees those who wait for this rank. The agreement tells all the same: that all
    // have finished, or that all must recover.
    if (!is_well) MPIX_Comm_revoke(comm);
    if (MPIX_Comm_agree(comm, &is_well) == MPI_SUCCESS && is_well) break;
    MPI_Comm survivors;
    MPIX_Comm_shrink(comm, &survivors);
    if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
    comm = survivors;
  }

  double error = 0;
  for (int row = 0; row < unknowns; ++row)
    error = fmax(error, fabs(solver.state.x[row] - exact[row]));
  const bool is_correct = error < 100 * tolerance;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (rank == 0)
    printf("%d sweeps, %d ranks left, error %.1e: %s\n", solver.state.sweeps, size, error,
           is_correct ? "correct" : "WRONG");
  MPI_Finalize();
  return is_correct ? 0 : 1;
}
