! ULFM through each of Fortran's three bindings. Rank 1 of three dies.
program ulfm
#if defined F08
  use mpi_f08
  use mpi_f08_ext
  implicit none
  type(MPI_Comm) :: shrunk
  type(MPI_Group) :: failed
  type(MPI_Request) :: request
#elif defined MODULE
  use mpi
  use mpi_ext
  implicit none
  integer :: shrunk, failed, request
#else
  implicit none
  include 'mpif.h'
  include 'mpif-ext.h'
  integer :: shrunk, failed, request
#endif
  integer :: rank, flag, count, error
  integer(kind=MPI_ADDRESS_KIND) :: is_tolerant
  logical :: holds

  call MPI_Init(error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, is_tolerant, holds, error)
  if (.not. holds .or. is_tolerant /= 1) error stop 'MPIX_FT'
  if (rank == 1) call kill(getpid(), 9)

  flag = 6 + rank
  call MPIX_Comm_agree(MPI_COMM_WORLD, flag, error)
  if (error /= MPIX_ERR_PROC_FAILED .or. flag /= 0) error stop 'agree'
  call MPIX_Comm_get_failed(MPI_COMM_WORLD, failed, error)
  call MPI_Group_size(failed, count, error)
  if (count /= 1) error stop 'get_failed'
  call MPIX_Comm_ack_failed(MPI_COMM_WORLD, 3, count, error)
  if (count /= 1) error stop 'ack_failed'
  call MPIX_Comm_revoke(MPI_COMM_WORLD, error)
  call MPIX_Comm_is_revoked(MPI_COMM_WORLD, holds, error)
  if (.not. holds) error stop 'is_revoked'
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (error /= MPI_ERR_REVOKED) error stop 'barrier'
  call MPIX_Comm_ishrink(MPI_COMM_WORLD, shrunk, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Comm_size(shrunk, count, error)
  if (count /= 2) error stop 'ishrink'
  call MPI_Finalize(error)
  print '(a)', 'done'
end program
