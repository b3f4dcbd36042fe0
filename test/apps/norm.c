// PETSc: the length of a vector of 100 twos, which is spread over the ranks.
#include <petscvec.h>

int main(int argc, char **argv) {
  Vec vector = NULL;
  PetscReal length = 0;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(VecCreateMPI(MPI_COMM_WORLD, PETSC_DECIDE, 100, &vector));
  PetscCall(VecSet(vector, 2));
  PetscCall(VecNorm(vector, NORM_2, &length));
  PetscCall(PetscPrintf(MPI_COMM_WORLD, "%g\n", (double)length));
  PetscCall(VecDestroy(&vector));
  return PetscFinalize();
}
