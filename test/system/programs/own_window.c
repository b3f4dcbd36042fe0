// Makes each kind of access to a window of one rank, and checks what it does.
#include <mpi.h>

#include <assert.h>
#include <stddef.h>

int main(void) {
  int memory[4] = {0};
  int value = 5;
  MPI_Win win;
  MPI_Datatype every_other;
  MPI_Init(NULL, NULL);
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, MPI_COMM_SELF, &win);

  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
  MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
  MPI_Win_flush(0, win);
  const int operands[2] = {1, 2};
  MPI_Accumulate(operands, 2, MPI_INT, 0, 0, 1, every_other, MPI_SUM, win);
  MPI_Compare_and_swap(&operands[0], &value, &value, MPI_INT, 0, 0, win); // 6 is not 5.
  MPI_Win_unlock(0, win);
  assert(memory[0] == 6 && memory[1] == 0 && memory[2] == 2 && value == 6);

  MPI_Win_free(&win);
  MPI_Type_free(&every_other);
  return MPI_Finalize();
}
