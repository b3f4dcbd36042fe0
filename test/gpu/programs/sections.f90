! Asks for GPU support as MPICH's programs do, and reduces a strided section of a device's array.
program sections
#ifdef SECTIONS
  use mpi_f08
#else
  use mpi
#endif
  use iso_c_binding
  implicit none
  interface
    type(c_ptr) function dlopen(name, flags) bind(c)
      import
      character(c_char) :: name(*)
      integer(c_int), value :: flags
    end function
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(c_char) :: name(*)
    end function
    integer(c_int) function driver_call(first, second, third) bind(c)
      import
      integer(c_intptr_t), value :: first, second, third
    end function
  end interface
  logical :: is_supported
  integer :: error

  call MPI_Init(error)
  call MPIX_GPU_query_support(0, is_supported, error)
#ifdef SECTIONS
  call reduce_a_section()
#endif
  if (.not. is_supported .or. error /= 0) error stop 'the query says no'
  call MPI_Finalize(error)

#ifdef SECTIONS
contains

  subroutine cuda(name, first, second, third)
    character(*) :: name
    integer(c_intptr_t) :: first, second, third
    procedure(driver_call), pointer :: found
    call c_f_procpointer(dlsym(dlopen('libcuda.so.1' // c_null_char, 1), name // c_null_char), found)
    if (found(first, second, third) /= 0) error stop name
  end subroutine

  subroutine reduce_a_section()
    integer(c_intptr_t), parameter :: zero = 0, bytes = 32
    integer(c_intptr_t), volatile :: context, address
    integer, volatile :: on_host(8)
    integer, pointer :: on_device(:)
    type(MPI_Request) :: request
    call cuda('cuInit', zero, zero, zero)
    call cuda('cuDevicePrimaryCtxRetain', loc(context), zero, zero)
    call cuda('cuCtxSetCurrent', context, zero, zero)
    call cuda('cuMemAlloc_v2', loc(address), bytes, zero)
    call c_f_pointer(transfer(address, c_null_ptr), on_device, [8])
    on_host = [1, 2, 3, 4, 5, 6, 7, 8]
    call cuda('cuMemcpy', address, loc(on_host), bytes)
    call MPI_Allreduce(MPI_IN_PLACE, on_device(1:8:2), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call MPI_Iallreduce(MPI_IN_PLACE, on_device(7:1:-4), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
                        request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call cuda('cuMemcpy', loc(on_host), address, bytes)
    if (any(on_host /= [2, 2, 12, 4, 10, 6, 28, 8])) error stop 'wrong sums'
  end subroutine
#endif
end program
