/* The constants that MPICH's mpi.h leaves to the library. These have the standard ABI's values. */
#pragma GCC visibility push(default)

int *const MPI_UNWEIGHTED = (int *)10;
int *const MPI_WEIGHTS_EMPTY = (int *)11;
void *const MPI_T_PVAR_ALL_HANDLES = (void *)1;

/* MPI_COMM_DUP_FN and its kin. */
int MPIR_Dup_fn(int owner, int keyval, void *extra_state, void *value, void **copy, int *flag) {
  (void)owner, (void)keyval, (void)extra_state;
  *copy = value;
  *flag = 1;
  return 0;
}
