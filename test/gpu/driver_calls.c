// What Weft asks of the driver, and what it does when the driver fails. Only the stand-in can tell
// the one and cause the other.
#include "buffers.h"

#define NEEDS_THE_STAND_IN                                                                         \
  if (!cuda_symbol("stand_in_calls")) SKIP("it needs the stand-in for the driver")

static long calls_of(const char *name) {
  return ((long (*)(const char *))cuda_symbol("stand_in_calls"))(name);
}

static void fail_next(const char *name) {
  ((void (*)(const char *))cuda_symbol("stand_in_fail_next"))(name);
}

static void check_names(int error, const char *call) {
  char text[MPI_MAX_ERROR_STRING];
  CHECK_NE(error, MPI_SUCCESS);
  MPI_Error_string(error, text, &(int){0});
  CHECK_CONTAINS(text, call);
  CHECK_CONTAINS(text, "CUDA_ERROR_LAUNCH_FAILED");
}

#define CHECK_FAILS_IN(call, procedure) (fail_next(call), check_names(procedure, call))

TEST(cuda_is_never_initialised_for_a_program, .ranks = "2") {
  NEEDS_THE_STAND_IN;
  const struct ints ints = make_ints(HOST, LONG, 0, 0);
  pass(ints, 1);
  MPI_Allreduce(MPI_IN_PLACE, ints.at, LONG, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_GT(calls_of("cuPointerGetAttributes"), 0);
  CHECK_EQ(calls_of("cuInit"), 0);
  free_ints(ints);
}

TEST(messages_repeat_no_pinning_and_no_mapping, .ranks = "2") {
  NEEDS_THE_STAND_IN;
  const struct ints mapped = make_ints(DEVICE, LONG, 0, 0), staged = make_ints(POOL, LONG, 0, 0);
  for (int round = 0; round < 10; ++round) pass(round % 2 ? mapped : staged, round);
  CHECK_EQ(calls_of("cuMemHostRegister_v2"), 1);
  CHECK_EQ(calls_of("cuIpcOpenMemHandle_v2"), world_rank == 1);
}

TEST(a_refused_mapping_falls_back_to_staging, .ranks = "2") {
  NEEDS_THE_STAND_IN;
  const struct counter mapped =
      start_counting("mpi_device_mapped_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  fail_next("cuIpcGetMemHandle");
  pass(make_ints(DEVICE, LONG, 0, 0), 1);
  fail_next("cuIpcOpenMemHandle_v2");
  pass(make_ints(DEVICE, LONG, 0, 0), 2);
  CHECK_EQ(count_of(mapped), 0);
}

TEST(a_failed_copy_is_an_error_of_its_own_operation, .ranks = "2") {
  NEEDS_THE_STAND_IN;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const char *calls[] = {"cuMemcpyAsync", "cuEventRecord", "cuEventSynchronize"};
  for (int trial = 0; trial < 3 * 2 * 2; ++trial) {
    const int count = trial % 2 ? SHORT : VERY_LONG, failing = trial / 2 % 2;
    const struct ints ints = make_ints(POOL, count, 0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == failing) fail_next(calls[trial / 4]);
    MPI_Request request = MPI_REQUEST_NULL;
    int error = world_rank == 0
                    ? MPI_Isend(ints.at, count, MPI_INT, 1, 0, MPI_COMM_WORLD, &request)
                    : MPI_Irecv(ints.at, count, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    if (error == MPI_SUCCESS) error = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (world_rank == failing) check_names(error, calls[trial / 4]);
    if (world_rank != failing) OK(error);
    pass(ints, trial); // A later operation is not blamed.
    free_ints(ints);
  }
}

TEST(of_two_columns_of_a_matrix_the_one_that_fails_is_told_each_time, .ranks = "1") {
  NEEDS_THE_STAND_IN;
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const struct ints matrix = make_ints(DEVICE, 2 * SHORT, 0, 1);
  MPI_Datatype column = every_other_int(SHORT);
  MPI_Request good = MPI_REQUEST_NULL, bad = MPI_REQUEST_NULL;
  MPI_Isend(matrix.at, 1, column, 0, 0, MPI_COMM_SELF, &good);
  fail_next("cuLaunchKernel");
  MPI_Isend(matrix.at + 1, 1, column, 0, 0, MPI_COMM_SELF, &bad);
  for (int turn = 0; turn < 2; ++turn)
    MPI_Recv((int[SHORT]){0}, SHORT, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  OK(MPI_Wait(&good, MPI_STATUS_IGNORE));
  check_names(MPI_Request_get_status(bad, &(int){0}, MPI_STATUS_IGNORE), "cuLaunchKernel");
  check_names(MPI_Wait(&bad, MPI_STATUS_IGNORE), "cuLaunchKernel");
}

TEST(a_driver_that_fails_to_answer_or_to_pin_costs_no_message, .ranks = "2") {
  NEEDS_THE_STAND_IN;
  const enum memory kinds[] = {POOL, HOST, DEVICE};
  for (int trial = 0; trial < 3; ++trial) {
    const struct ints ints = make_ints(kinds[trial], LONG, 0, 0);
    fail_next(trial == 0 ? "cuMemHostRegister_v2" : "cuPointerGetAttributes");
    pass(ints, 1);
    free_ints(ints);
  }
}

TEST(every_chapter_names_the_call_that_has_failed, .ranks = "1") {
  NEEDS_THE_STAND_IN;
  MPI_Comm self = MPI_COMM_SELF;
  MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN);
  int *device = make_ints(DEVICE, 2 * SHORT, 0, 0).at, host[SHORT] = {0};
  MPI_Datatype strided = every_other_int(SHORT);
  CHECK_FAILS_IN("cuModuleLoadData",
                 MPI_Pack(device, 1, strided, host, sizeof host, &(int){0}, self));
  CHECK_FAILS_IN("cuLaunchKernel",
                 MPI_Unpack(host, sizeof host, &(int){0}, device, 1, strided, self));
  CHECK_FAILS_IN("cuMemcpyAsync", MPI_Allreduce(device, host, SHORT, MPI_INT, MPI_SUM, self));
  CHECK_FAILS_IN("cuMemcpyAsync",
                 MPI_Allgather(host, SHORT, MPI_INT, device, SHORT, MPI_INT, self));
  CHECK_FAILS_IN("cuMemcpyAsync", MPI_Reduce_local(device, host, SHORT, MPI_INT, MPI_SUM));

  MPI_File file = MPI_FILE_NULL;
  MPI_Offset size = -1;
  OK(MPI_File_open(self, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  CHECK_FAILS_IN("cuMemcpyAsync", MPI_File_write(file, device, SHORT, MPI_INT, MPI_STATUS_IGNORE));
  MPI_File_get_size(file, &size);
  CHECK_EQ(size, 0);
  MPI_File_close(&file);

  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create(device, sizeof host, 1, MPI_INFO_NULL, self, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_fence(0, win);
  fail_next("cuMemcpyAsync");
  MPI_Put(host, SHORT, MPI_INT, 0, 0, SHORT, MPI_INT, win);
  check_names(MPI_Win_fence(0, win), "cuMemcpyAsync");
  OK(MPI_Win_free(&win));
}
