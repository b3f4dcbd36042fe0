// Reductions on data that lie far apart need memory for the data, and none for the gaps.
#include "harness.h"

enum { LENGTH = 8 };

// An element is one int of a static array and one of a local array.
static MPI_Aint fields[2];

static int *field(void *base, int which, int index) {
  return (int *)MPI_Aint_add((MPI_Aint)base, fields[which] + index * (MPI_Aint)sizeof(int));
}

// The first field is summed. The second keeps the left operand, which shows the order of ranks.
static void combine(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)type;
  for (int index = 0; index < *count; ++index) {
    *field(inout, 0, index) += *field(in, 0, index);
    *field(inout, 1, index) = *field(in, 1, index);
  }
}

static int far[LENGTH];
static MPI_Datatype pair;
static MPI_Op op;

static void describe(int *near) {
  MPI_Datatype whole;
  MPI_Get_address(far, &fields[0]);
  MPI_Get_address(near, &fields[1]);
  MPI_Type_create_hindexed_block(2, 1, fields, MPI_INT, &whole);
  MPI_Type_create_resized(whole, 0, sizeof(int), &pair);
  MPI_Type_commit(&pair);
  MPI_Type_free(&whole);
  MPI_Op_create(combine, 0, &op);
}

static void fill(void) {
  for (int index = 0; index < LENGTH; ++index) {
    *field(MPI_BOTTOM, 0, index) = index + 1;
    *field(MPI_BOTTOM, 1, index) = world_rank + 100;
  }
}

// `count` results, which began as the elements from `first` on, each of `ranks` operands.
static void expect(int first, int count, int ranks) {
  for (int index = 0; index < count; ++index) {
    CHECK_EQ(*field(MPI_BOTTOM, 0, index), (first + index + 1) * ranks);
    CHECK_EQ(*field(MPI_BOTTOM, 1, index), 100);
  }
  fill();
}

static void reduce_in_every_way(void) {
  fill();
  MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, LENGTH, pair, op, MPI_COMM_WORLD);
  expect(0, LENGTH, world_size);
  const bool is_root = world_rank == 1;
  MPI_Reduce(is_root ? MPI_IN_PLACE : MPI_BOTTOM, MPI_BOTTOM, LENGTH, pair, op, 1, MPI_COMM_WORLD);
  expect(0, is_root ? LENGTH : 0, world_size);
  MPI_Scan(MPI_IN_PLACE, MPI_BOTTOM, LENGTH, pair, op, MPI_COMM_WORLD);
  expect(0, LENGTH, world_rank + 1);
  MPI_Exscan(MPI_IN_PLACE, MPI_BOTTOM, LENGTH, pair, op, MPI_COMM_WORLD);
  expect(0, world_rank > 0 ? LENGTH : 0, world_rank);
  const int share = LENGTH / world_size;
  MPI_Reduce_scatter_block(MPI_IN_PLACE, MPI_BOTTOM, share, pair, op, MPI_COMM_WORLD);
  expect(world_rank * share, share, world_size);

  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, MPI_BOTTOM, LENGTH, pair, op, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(0, LENGTH, world_size);
  MPI_Allreduce_init(MPI_IN_PLACE, MPI_BOTTOM, LENGTH, pair, op, MPI_COMM_WORLD, MPI_INFO_NULL,
                     &request);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(0, LENGTH, world_size);
  }
  MPI_Request_free(&request);
}

// There are enough rounds for the communicator to get shared memory.
static void reduce_with(int *near) {
  describe(near);
  for (int round = 0; round < 8; ++round) reduce_in_every_way();
  MPI_Op_free(&op);
  MPI_Type_free(&pair);
}

TEST(a_static_and_a_local_variable_are_reduced_together, .ranks = "2 5", .memory_mib = 256) {
  int local[LENGTH];
  reduce_with(local);
}

TEST(the_data_of_only_some_ranks_may_lie_far_apart, .ranks = "3", .memory_mib = 256) {
  static int beside[LENGTH];
  int local[LENGTH];
  reduce_with(world_rank == 1 ? beside : local);
}
