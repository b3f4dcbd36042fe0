// CUDA, its contexts and its allocations come and go as the program pleases.
#include "buffers.h"

#include <pthread.h>

TEST(an_address_that_is_freed_and_reused_gives_its_new_data, .ranks = "2") {
  for (int round = 0; round < 6; ++round) {
    const struct ints ints = make_ints(round == 3 ? POOL : DEVICE, LONG << round % 2, 0, 0);
    pass(ints, round);
    free_ints(ints);
  }
}

TEST(more_allocations_than_mappings_stay_apart, .ranks = "2", .params = "mpi_device_mappings=2") {
  struct ints all[5];
  for (int index = 0; index < 5; ++index) all[index] = make_ints(DEVICE, LONG, 0, 0);
  for (int turn = 0; turn < 20; ++turn) pass(all[turn * turn % 5], turn);
}

TEST(cuda_may_be_loaded_long_after_mpi_init, .ranks = "2") {
  const struct ints on_host = make_ints(HOST, LONG, 0, 0);
  pass(on_host, 1);
  CHECK(!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
  CHECK(cuda_symbol("cuInit"));
  pass(on_host, 2); // It is loaded, but not initialised.
  pass(make_ints(DEVICE, LONG, 0, 0), 3);
  free_ints(on_host);
}

TEST(cuda_may_be_in_use_before_mpi_init, .ranks = "2", .manual_init = true) {
  const struct ints ints = make_ints(DEVICE, LONG, 0, 0);
  MPI_Init(NULL, NULL);
  pass(ints, 1);
  MPI_Finalize();
}

static void *swap_without_a_context(void *argument) {
  const struct ints *ints = argument;
  MPI_Sendrecv_replace(ints->at, ints->count, MPI_INT, 1 - world_rank, 0, 1 - world_rank, 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, ints->at, SHORT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  void *current = ints->at;
  CUDA(cuCtxGetCurrent, (void **), &current);
  CHECK(!current);
  return NULL;
}

TEST(a_thread_needs_no_context_and_gets_none, .ranks = "2", .thread_level = MPI_THREAD_SERIALIZED) {
  for (enum memory memory = DEVICE; memory < MEMORY_KINDS; ++memory) {
    struct ints ints = make_ints(memory, LONG, world_rank, 1);
    pthread_t thread = 0;
    pthread_create(&thread, NULL, swap_without_a_context, &ints);
    pthread_join(thread, NULL);
    expect(part_of(ints, 0, SHORT), 1, 2);
    expect(part_of(ints, SHORT, LONG - SHORT), 1 - world_rank + SHORT, 1);
  }
}

TEST(a_buffer_may_be_on_another_device_than_the_current_one, .ranks = "2") {
  use_device(0);
  const struct ints first = make_ints(DEVICE, 2 * LONG, 0, 1);
  use_device(1);
  const struct ints second = make_ints(DEVICE, LONG, 0, 0);
  void *before = cuda_context, *after = NULL;
  MPI_Sendrecv(first.at, 1, every_other_int(LONG), 1 - world_rank, 0, second.at, LONG, MPI_INT,
               1 - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CUDA(cuCtxGetCurrent, (void **), &after);
  CHECK_EQ(after, before);
  expect(second, 0, 2);
}

TEST(a_rank_sends_to_itself_from_one_device_to_another, .ranks = "1") {
  for (enum memory memory = DEVICE; memory <= POOL; ++memory) {
    use_device(0);
    const struct ints from = make_ints(memory, VERY_LONG, 5, 1);
    use_device(1);
    const struct ints to = make_ints(memory, VERY_LONG, 0, 0);
    MPI_Sendrecv(from.at, VERY_LONG, MPI_INT, 0, 0, to.at, VERY_LONG, MPI_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    expect(to, 5, 1);
    MPI_Pack(from.at + 1, LONG, MPI_INT, to.at, LONG * sizeof(int), &(int){0}, MPI_COMM_SELF);
    expect(part_of(to, 0, LONG), 6, 1);
  }
}

TEST(a_device_may_be_reset_between_messages, .ranks = "2") {
  MPI_Datatype type = every_other_int(SHORT);
  for (int round = 0; round < 3; ++round) {
    const int device = use_device(world_rank);
    const struct ints ints = make_ints(DEVICE, LONG, 0, 0);
    pass(ints, round);
    MPI_Sendrecv(ints.at, 1, type, 0, 0, ints.at + LONG - SHORT, SHORT, MPI_INT, 0, 0,
                 MPI_COMM_SELF, MPI_STATUS_IGNORE);
    expect(part_of(ints, LONG - SHORT, SHORT), round, 2);
    MPI_Barrier(MPI_COMM_WORLD);
    CUDA(cuDevicePrimaryCtxReset_v2, (int), device);
  }
}
