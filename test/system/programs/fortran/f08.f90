! The module mpi_f08, on two ranks.
module cases
  use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_loc, c_ptr
  use checks
  use mpi_f08
  implicit none
  type(MPI_Comm), parameter :: world = MPI_COMM_WORLD
  integer :: rank, other
contains

  ! Each element tells its owner and its place.
  function numbered(owner) result(grid)
    integer, intent(in) :: owner
    integer :: grid(6, 5), i
    grid = reshape([(100 * owner + i, i = 1, 30)], shape(grid))
  end function

  subroutine messages_go_between_sections
    integer, asynchronous :: mine(6, 5), got(6, 5)
    integer :: theirs(6, 5), expected(6, 5), count
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)
    mine = numbered(rank)
    theirs = numbered(other)
    got = 0
    call MPI_Irecv(got(2:3, 5:1:-2), 6, MPI_INTEGER, other, 0, world, requests(1))
    call MPI_Isend(mine(::3, 2:4), 6, MPI_INTEGER, other, 0, world, requests(2))
    call MPI_Waitall(2, requests, statuses)
    expected = 0
    expected(2:3, 5:1:-2) = theirs(::3, 2:4)
    call check(all(got == expected) .and. all(requests == MPI_REQUEST_NULL), 'whole sections')
    call MPI_Get_count(statuses(1), MPI_INTEGER, count)
    call check(count == 6 .and. statuses(1)%MPI_SOURCE == other, 'the status')
  end subroutine

  subroutine datatypes_count_the_elements_of_a_section
    integer :: mine(6, 5), got(6, 5), theirs(6, 5), expected(6, 5)
    type(MPI_Datatype) :: ends
    mine = numbered(rank)
    theirs = numbered(other)
    got = 0
    call MPI_Type_indexed(2, [2, 1], [3, 0], MPI_INTEGER, ends)
    call MPI_Type_commit(ends)
    call MPI_Sendrecv(mine(2, :), 1, ends, other, 0, got(4, :), 3, MPI_INTEGER, other, 0, world, &
                      MPI_STATUS_IGNORE)
    expected = 0
    expected(4, :3) = theirs(2, [4, 5, 1])
    call check(all(got == expected), 'a derived type, and part of a section')
  end subroutine

  subroutine collectives_work_on_sections
    integer, asynchronous :: mine(6, 5), got(6, 5)
    integer :: both(6, 5), first(6, 5), second(6, 5), round
    type(MPI_Request) :: request
    first = numbered(0)
    second = numbered(1)
    both = first + second
    mine = numbered(rank)
    got = 0
    call MPI_Allgather(mine(1, :2), 2, MPI_INTEGER, got(1, :), 2, MPI_INTEGER, world)
    call check(all(got(1, :) == [first(1, :2), second(1, :2), 0]), 'blocking')

    call MPI_Iallreduce(mine(2, :), got(2, :), 4, MPI_INTEGER, MPI_SUM, world, request)
    got(2, 5) = -1
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(got(2, :) == [both(2, :4), -1]) .and. all(got(3:, :) == 0), 'nonblocking')

    call MPI_Allreduce_init(MPI_IN_PLACE, mine(3, :), 5, MPI_INTEGER, MPI_SUM, world, &
                            MPI_INFO_NULL, request)
    do round = 1, 2
      mine = round * numbered(rank)
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(mine(3, :) == round * both(3, :)), 'persistent')
    end do
    call MPI_Request_free(request)
  end subroutine

  subroutine windows_and_files_take_sections
    integer, asynchronous :: mine(6, 5), exposed(5), got(6, 5)
    integer :: theirs(6, 5)
    type(MPI_Win) :: window
    type(MPI_File) :: file
    mine = numbered(rank)
    theirs = numbered(other)
    exposed = 1
    got = 0
    call MPI_Win_create(exposed, 20_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, world, window)
    call MPI_Win_fence(0, window)
    call MPI_Accumulate(mine(2, :), 4, MPI_INTEGER, other, 0_MPI_ADDRESS_KIND, 4, MPI_INTEGER, &
                        MPI_SUM, window)
    call MPI_Win_fence(0, window)
    call MPI_Win_free(window)
    call check(all(exposed == [theirs(2, :4), 0] + 1), 'a window')

    call MPI_File_open(world, 'rows', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 20_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, &
                           'external32', MPI_INFO_NULL)
    call MPI_File_write_all(file, mine(1, :), 5, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at_all_begin(file, 0_MPI_OFFSET_KIND, got(6, :), 3, MPI_INTEGER)
    call MPI_File_read_at_all_end(file, got(6, :), MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call check(all(got(6, :) == [mine(1, :3), 0, 0]) .and. all(got(:5, :) == 0), 'a file')
  end subroutine

  subroutine pairs_in_part_of_a_section_accumulate
    integer, asynchronous :: mine(6, 5), exposed(2, 2)
    integer :: theirs(6, 5)
    type(MPI_Win) :: window
    mine = numbered(rank)
    theirs = numbered(other)
    exposed = 0
    call MPI_Win_create(exposed, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, world, window)
    call MPI_Win_fence(0, window)
    call MPI_Accumulate(mine(3:4, :), 2, MPI_2INTEGER, other, 0_MPI_ADDRESS_KIND, 2, MPI_2INTEGER, &
                        MPI_MAXLOC, window)
    call MPI_Win_fence(0, window)
    call MPI_Win_free(window)
    call check(all(exposed == theirs(3:4, :2)), 'MPI_MAXLOC')
  end subroutine

  subroutine a_buffer_that_goes_unused_need_not_be_allocated
    integer, allocatable :: all_ranks(:, :)
    allocate(all_ranks(2, 2))
    if (rank /= 0) deallocate(all_ranks)
    call MPI_Gather([rank, rank], 2, MPI_INTEGER, all_ranks, 2, MPI_INTEGER, 0, world)
    if (rank == 0) call check(all(all_ranks(2, :) == [0, 1]), 'the root has both')
  end subroutine

  subroutine an_unfit_section_leaves_no_rank_in_a_file_call
    integer :: grid(6, 5), code, class
    type(MPI_File) :: file
    grid = 0
    call MPI_File_open(world, 'a', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file)
    call MPI_File_write_all(file, grid(1, :), 5 + rank, MPI_INTEGER, MPI_STATUS_IGNORE, code)
    call MPI_Error_class(code, class)
    call check(class == merge(MPI_SUCCESS, MPI_ERR_BUFFER, rank == 0), 'only the rank that errs')
    call MPI_File_close(file)
  end subroutine

  subroutine unfit_sections_are_errors
    integer :: grid(6, 5), code, class
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Recv(grid(1, :), 6, MPI_INTEGER, other, 0, world, MPI_STATUS_IGNORE, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'a count that is too large')
    call MPI_Recv(grid(1, :), 2, MPI_INTEGER8, other, 0, world, MPI_STATUS_IGNORE, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_TYPE, 'items that a gap would split')
    call MPI_Comm_attach_buffer(world, grid(1, :), 20, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'memory that MPI keeps')
    grid = 0
    call MPI_Allreduce(MPI_IN_PLACE, grid(1, :), 6, MPI_INTEGER, MPI_SUM, world, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'too large a count in a collective')
    call MPI_Allgather(grid(:, 1), 3, MPI_INTEGER, grid(2, :), 3, MPI_INTEGER, world, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'room for one block of two')
    call MPI_Allgatherv(grid(:, 1), 1, MPI_INTEGER, grid(2, :), [1, 1], [5, 6], MPI_INTEGER, &
                        world, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'a displacement past the end')
    call MPI_Reduce_local(grid(:, 1), grid(2, :), 6, MPI_INTEGER, MPI_SUM, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'a local reduction')
  end subroutine

  subroutine counts_may_be_large
    integer(MPI_COUNT_KIND), parameter :: many = 3 * 2_MPI_COUNT_KIND**30
    integer(MPI_COUNT_KIND) :: bytes
    integer :: small, values(4)
    type(MPI_Datatype) :: type
    type(MPI_Op) :: op
    call MPI_Type_contiguous(many, MPI_INTEGER, type)
    call MPI_Type_size(type, bytes)
    call MPI_Type_size(type, small)
    call check(bytes == 4 * many .and. small == MPI_UNDEFINED, 'the kind chooses the form')
    call MPI_Op_create_c(append_digit, .false., op)
    values = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, values(::2), 2_MPI_COUNT_KIND, MPI_INTEGER, op, world)
    call check(all(values(::2) == 12) .and. all(values(2::2) == rank + 1), 'an operation')
  end subroutine

  subroutine addresses_are_c_pointers
    type(c_ptr) :: address
    real(8), pointer :: memory(:)
    integer :: bytes
    call MPI_Alloc_mem(8000_MPI_ADDRESS_KIND, MPI_INFO_NULL, address)
    call c_f_pointer(address, memory, [1000])
    call MPI_Sizeof(memory, bytes)
    call MPI_Buffer_attach(memory, 1000 * bytes)
    call MPI_Buffer_detach(address, bytes)
    call check(c_associated(address, c_loc(memory)) .and. bytes == 8000, 'a detached buffer')
    call MPI_F_sync_reg(memory)
    call MPI_Free_mem(memory)
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Buffer_detach(address, bytes)
    call check(c_associated(address, c_loc(MPI_BUFFER_AUTOMATIC)), 'MPI_BUFFER_AUTOMATIC')
  end subroutine

  subroutine lengths_leave_out_the_terminator
    type(MPI_Info) :: info
    type(MPI_Session) :: session
    character(len=MPI_MAX_PSET_NAME_LEN) :: text
    integer :: length
    logical :: found
    call MPI_Info_create(info)
    call MPI_Info_set(info, 'key', 'value')
    length = 4
    call MPI_Info_get_string(info, 'key', length, text, found)
    call check(text == 'valu' .and. length == 5, 'MPI_Info_get_string')
    call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
    length = len(text)
    call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, text)
    call check(text(:6) == 'mpi://' .and. length == len_trim(text), 'MPI_Session_get_nth_pset')
    call MPI_Session_finalize(session)
  end subroutine

  ! The children run this case too, and send their further arguments to the root.
  subroutine spawned_commands_get_their_own_arguments
    character(len=256) :: commands(2), arguments(2, 3), heard(2)
    type(MPI_Comm) :: others
    integer :: child
    call MPI_Comm_get_parent(others)
    if (others /= MPI_COMM_NULL) then
      call get_command_argument(2, heard(1))
      call MPI_Send(heard(1), len(heard), MPI_CHARACTER, 0, 0, others)
    else
      call get_command_argument(0, commands(1))
      commands(2) = commands(1)
      arguments = ''
      arguments(:, 1) = chosen_case()
      arguments(2, 2) = '  two words'
      ! Only the root's arguments count, so the others' need no blank at the end.
      if (rank /= 0) arguments = 'x'
      call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
                                   0, world, others, MPI_ERRCODES_IGNORE)
      do child = 1, merge(2, 0, rank == 0)
        call MPI_Recv(heard(child), len(heard), MPI_CHARACTER, child - 1, 0, others, &
                      MPI_STATUS_IGNORE)
      end do
      if (rank == 0) call check(heard(1) == '' .and. heard(2) == 'two words', 'their arguments')
    end if
    call MPI_Comm_disconnect(others)
  end subroutine

  subroutine statuses_convert_between_the_modules
    type(MPI_Status) :: typed, again
    integer :: plain(MPI_STATUS_SIZE), count
    call MPI_Status_set_elements(typed, MPI_INTEGER, 3)
    typed%MPI_TAG = 4
    call MPI_Status_f082f(typed, plain)
    call MPI_Status_f2f08(plain, again)
    call MPI_Get_count(again, MPI_INTEGER, count)
    call check(plain(MPI_TAG) == 4 .and. count == 3, 'there and back')
  end subroutine

  subroutine append_digit(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call c_f_pointer(invec, in, [len])
    call c_f_pointer(inoutvec, inout, [len])
    if (datatype == MPI_INTEGER) inout = 10 * in + inout
  end subroutine
end module

program f08
  use cases
  implicit none
  call MPI_Init()
  call MPI_Comm_rank(world, rank)
  other = 1 - rank
  select case (chosen_case())
  case ('messages_go_between_sections')
    call messages_go_between_sections
  case ('datatypes_count_the_elements_of_a_section')
    call datatypes_count_the_elements_of_a_section
  case ('collectives_work_on_sections')
    call collectives_work_on_sections
  case ('pairs_in_part_of_a_section_accumulate')
    call pairs_in_part_of_a_section_accumulate
  case ('a_buffer_that_goes_unused_need_not_be_allocated')
    call a_buffer_that_goes_unused_need_not_be_allocated
  case ('an_unfit_section_leaves_no_rank_in_a_file_call')
    call an_unfit_section_leaves_no_rank_in_a_file_call
  case ('unfit_sections_are_errors')
    call unfit_sections_are_errors
  case ('counts_may_be_large')
    call counts_may_be_large
  case ('addresses_are_c_pointers')
    call addresses_are_c_pointers
  case ('lengths_leave_out_the_terminator')
    call lengths_leave_out_the_terminator
  case ('statuses_convert_between_the_modules')
    call statuses_convert_between_the_modules
  case ('windows_and_files_take_sections')
    call windows_and_files_take_sections
  case ('spawned_commands_get_their_own_arguments')
    call spawned_commands_get_their_own_arguments
  case default
    error stop 'no such case'
  end select
  call MPI_Finalize()
end program
