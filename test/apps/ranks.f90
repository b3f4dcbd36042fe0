! Parallel HDF5 from Fortran: each rank writes its number, and rank 0 prints them all.
program ranks
  use hdf5
  use mpi
  implicit none
  integer(hid_t) :: access, file, whole, one, dataset
  integer(hsize_t) :: length(1)
  integer :: rank, size, error
  integer, allocatable :: numbers(:)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  length = size
  allocate (numbers(size))

  call h5open_f(error)
  call h5pcreate_f(H5P_FILE_ACCESS_F, access, error)
  call h5pset_fapl_mpio_f(access, MPI_COMM_WORLD, MPI_INFO_NULL, error)
  call h5fcreate_f('ranks.h5', H5F_ACC_TRUNC_F, file, error, access_prp=access)
  call h5screate_simple_f(1, length, whole, error)
  call h5screate_simple_f(1, [1_hsize_t], one, error)
  call h5dcreate_f(file, 'ranks', H5T_NATIVE_INTEGER, whole, dataset, error)
  call h5sselect_hyperslab_f(whole, H5S_SELECT_SET_F, [int(rank, hsize_t)], [1_hsize_t], error)
  call h5dwrite_f(dataset, H5T_NATIVE_INTEGER, [rank], [1_hsize_t], error, one, whole)
  call h5fflush_f(file, H5F_SCOPE_GLOBAL_F, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call h5dread_f(dataset, H5T_NATIVE_INTEGER, numbers, length, error)
  if (rank == 0) print *, numbers

  call h5dclose_f(dataset, error)
  call h5pclose_f(access, error)
  call h5fclose_f(file, error)
  call h5close_f(error)
  call MPI_Finalize(error)
end program
