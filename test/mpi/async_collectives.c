// Collectives and files advance while all ranks but one are outside MPI, and the program's own code
// still runs only on its own thread.
#include "harness.h"

#include "busy_rank.h"
#include "collective_model.h"

#include <fenv.h>

#define WORLD MPI_COMM_WORLD

static void run_every_kind(enum form form) {
  for (int kind = 0; kind < KIND_COUNT; ++kind) {
    for (int words = 1; words <= 40000; words *= 40000) {
      struct call *call =
          prepare((struct trial){kind, form, PREDEFINED, false, words, kind + words}, WORLD);
      if (form == PERSISTENT) issue(call), fill(call);
      let_others_start_first();
      form == PERSISTENT ? MPI_Start(&call->request) : issue(call);
      say_started();
      finish_while_others_compute(1, &call->request);
      verify(call);
      release(call);
    }
  }
}

TEST(every_nonblocking_collective_advances, .ranks = "2 4") { run_every_kind(NONBLOCKING); }

TEST(every_persistent_collective_advances, .ranks = "3", .params = "coll_sm_warm_up_starts=0") {
  run_every_kind(PERSISTENT);
}

TEST(a_duplicate_is_made, .ranks = "3") {
  // Often enough for a new block of context ids to be needed, which takes messages.
  MPI_Comm comm = WORLD;
  for (int depth = 0; depth < 12; ++depth) {
    MPI_Request request;
    MPI_Comm_idup(comm, &comm, &request);
    finish_while_others_compute(1, &request);
  }
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm);
  CHECK_EQ(ranks, world_size);
}

enum { count = 100000 };
static double terms[count], sums[count];

TEST(a_reduction_rounds_as_the_program_has_asked, .ranks = "2") {
  for (int index = 0; index < count; ++index) terms[index] = world_rank == 0 ? 1 : 0x1p-60;
  MPI_Request request;
  fesetround(FE_UPWARD);
  MPI_Iallreduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
  finish_while_others_compute(1, &request);
  for (int index = 0; index < count; ++index) CHECK(sums[index] == 1 + 0x1p-52);
}

static int calls_of_own_code;

static void note_own_code(void) {
  CHECK_EQ(gettid(), getpid());
  ++calls_of_own_code;
}

static void add_on_own_thread(void *in, void *in_out, int *length, MPI_Datatype *type) {
  (void)type;
  note_own_code();
  for (int index = 0; index < *length; ++index) ((double *)in_out)[index] += ((double *)in)[index];
}

// A transfer beside the reduction makes sure that the service thread does take over.
TEST(the_programs_operation_waits_for_the_program, .ranks = "2") {
  static char message[1 << 20];
  MPI_Op operation;
  MPI_Op_create(add_on_own_thread, true, &operation);
  for (int index = 0; index < count; ++index) terms[index] = index;
  MPI_Request reduction, transfer;
  let_others_start_first();
  MPI_Iallreduce(terms, sums, count, MPI_DOUBLE, operation, WORLD, &reduction);
  if (world_rank == waiter)
    MPI_Issend(message, sizeof message, MPI_BYTE, 1, 0, WORLD, &transfer);
  else
    MPI_Irecv(message, sizeof message, MPI_BYTE, waiter, 0, WORLD, &transfer);
  say_started();
  finish_while_others_compute(1, &transfer);
  MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  CHECK_GT(calls_of_own_code, 0);
  for (int index = 0; index < count; ++index) CHECK_EQ(sums[index], 2 * index);

  MPI_Iallreduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, WORLD, &reduction);
  finish_while_others_compute(1, &reduction);
}

// ---- Files ----

// The ranks' blocks alternate, so that a collective access passes them between the ranks.
static MPI_File open_interleaved(const char *representation) {
  enum { block = 100 };
  char path[PATH_MAX];
  event_path(path, "data");
  MPI_File file;
  MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_Datatype blocks;
  MPI_Type_vector(count / block, block, block * world_size, MPI_DOUBLE, &blocks);
  MPI_Type_commit(&blocks);
  MPI_File_set_view(file, (MPI_Offset)sizeof(double) * block * world_rank, MPI_DOUBLE, blocks,
                    representation, MPI_INFO_NULL);
  MPI_Type_free(&blocks);
  for (int index = 0; index < count; ++index) terms[index] = index + world_rank;
  return file;
}

TEST(a_collective_write_and_read_advance, .ranks = "3", .params = "mpi_conversion_size=100000") {
  for (int converts = 0; converts < 2; ++converts) {
    MPI_File file = open_interleaved(converts ? "external32" : "native");
    MPI_Request request;
    MPI_File_iwrite_at_all(file, 0, terms, count, MPI_DOUBLE, &request);
    finish_while_others_compute(1, &request);
    MPI_File_sync(file);
    memset(sums, 0, sizeof sums);
    MPI_File_iread_at_all(file, 0, sums, count, MPI_DOUBLE, &request);
    finish_while_others_compute(1, &request);
    for (int index = 0; index < count; ++index) CHECK_EQ(sums[index], terms[index]);
    MPI_File_close(&file);
  }
}

static int write_on_own_thread(void *from, MPI_Datatype type, int length, void *to,
                               MPI_Offset position, void *extra) {
  (void)type, (void)extra;
  note_own_code();
  memcpy(to, (double *)from + position, length * sizeof(double));
  return MPI_SUCCESS;
}

static int extent_of_double(MPI_Datatype type, MPI_Aint *extent, void *extra) {
  (void)type, (void)extra;
  *extent = sizeof(double);
  return MPI_SUCCESS;
}

TEST(the_programs_conversion_waits_for_the_program, .ranks = "2", .transports = "sm",
     .params = "mpi_conversion_size=100000") {
  MPI_Register_datarep("own", MPI_CONVERSION_FN_NULL, write_on_own_thread, extent_of_double, NULL);
  MPI_File file = open_interleaved("own");
  MPI_Request request;
  MPI_File_iwrite_at(file, 0, terms, count, MPI_DOUBLE, &request);
  usleep(200000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_GE(calls_of_own_code, 8);
  MPI_File_close(&file);
}
