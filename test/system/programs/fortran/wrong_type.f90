! Rank 0 sends integers, which rank 1 receives as reals.
program wrong_type
  use mpi_f08
  implicit none
  integer :: rank, numbers(4) = 0
  real :: reals(4)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) call MPI_Send(numbers, 4, MPI_INTEGER, 1, 0, MPI_COMM_WORLD)
  if (rank == 1) call MPI_Recv(reals, 4, MPI_REAL, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
