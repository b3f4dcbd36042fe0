// Messages between kinds of memory, and the ways that they take. on_device.h covers MPI's forms.
#include "buffers.h"

static void pass_between_all_kinds(void) {
  for (enum memory from = 0; from < MEMORY_KINDS; ++from) {
    for (enum memory to = 0; to < MEMORY_KINDS; ++to) {
      const struct ints ints = make_ints(world_rank == 0 ? from : to, scaled(VERY_LONG), 0, 0);
      pass(part_of(ints, 1, SHORT), 7);
      pass(part_of(ints, 3, ints.count - 3), 9);
      free_ints(ints);
    }
  }
}

TEST(every_kind_of_memory_reaches_every_other, .ranks = "2") { pass_between_all_kinds(); }

TEST(staging_needs_no_more_than_one_chunk, .ranks = "2",
     .params = "mpi_device_staging=512K mpi_device_mappings=0") {
  pass_between_all_kinds();
}

TEST(more_long_messages_than_chunks_arrive_whole, .ranks = "2",
     .params = "mpi_device_staging=2M mpi_device_mappings=0") {
  enum { MESSAGES = 8 };
  const int length = VERY_LONG / 2, peer = 1 - world_rank;
  const struct ints out = make_ints(DEVICE, MESSAGES * length, world_rank, 2);
  const struct ints in = make_ints(DEVICE, MESSAGES * length, 0, 0);
  MPI_Request requests[2 * MESSAGES];
  for (int tag = 0, start = 0; tag < MESSAGES; ++tag, start += length) {
    MPI_Irecv(in.at + start, length, MPI_INT, peer, tag, MPI_COMM_WORLD, &requests[tag]);
    MPI_Isend(out.at + start, length, MPI_INT, peer, tag, MPI_COMM_WORLD,
              &requests[MESSAGES + tag]);
  }
  MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
  expect(in, peer, 2);
}

TEST(devices_of_one_host_copy_straight_from_each_other, .ranks = "2") {
  const struct counter mapped =
      start_counting("mpi_device_mapped_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  const struct counter copies = start_counting("mpi_device_copies", MPI_T_PVAR_CLASS_COUNTER);
  const struct ints ints = make_ints(DEVICE, VERY_LONG + 5, 0, 0);
  pass(part_of(ints, 5, VERY_LONG), 1);
  CHECK_EQ(count_of(mapped), world_rank == 1 ? VERY_LONG * sizeof(int) : 0);
  CHECK_EQ(count_of(copies), world_rank == 1);
}

TEST(a_short_buffer_on_a_device_is_not_overrun, .ranks = "2") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (enum memory memory = DEVICE; memory <= POOL; ++memory) {
    const struct ints ints = make_ints(memory, VERY_LONG, -1, world_rank == 0);
    if (world_rank == 0) {
      OK(MPI_Send(ints.at, VERY_LONG, MPI_INT, 1, 0, MPI_COMM_WORLD));
      continue;
    }
    CHECK_ERROR(MPI_Recv(ints.at, LONG, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                MPI_ERR_TRUNCATE);
    expect(part_of(ints, 0, LONG), -1, 1);
    expect(part_of(ints, LONG, VERY_LONG - LONG), -1, 0);
  }
}

TEST(a_datatype_takes_no_copy_for_each_block, .ranks = "2") {
  enum { BLOCKS = 200000 };
  const struct counter copies = start_counting("mpi_device_copies", MPI_T_PVAR_CLASS_COUNTER);
  MPI_Datatype type = every_other_int(BLOCKS);
  const struct ints ints = make_ints(DEVICE, 2 * BLOCKS, -1, world_rank == 0);
  if (world_rank == 0) MPI_Send(ints.at, 1, type, 1, 0, MPI_COMM_WORLD);
  if (world_rank == 1) MPI_Recv(ints.at, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK_GT(count_of(copies), 0);
  CHECK_LE(count_of(copies), 4);
  int *image = image_of(ints);
  for (int index = 0; world_rank == 1 && index < 2 * BLOCKS; ++index)
    CHECK_EQ(image[index], index % 2 == 0 ? index - 1 : -1);
  free(image);
}

TEST(a_message_moves_while_its_receiver_computes, .ranks = "2") {
  for (enum memory memory = DEVICE; memory <= POOL; ++memory) {
    const struct ints ints = make_ints(memory, VERY_LONG, 3, world_rank == 0);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
      MPI_Ssend(ints.at, VERY_LONG, MPI_INT, 1, 0, MPI_COMM_WORLD);
      signal_event(numbered("sent", memory));
    } else {
      MPI_Irecv(ints.at, VERY_LONG, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
      await_event(numbered("sent", memory));
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(ints, 3, 1);
  }
}

TEST(partitions_carry_new_data_at_each_start, .ranks = "2") {
  enum { PARTITIONS = 4 };
  const struct ints ints = make_ints(DEVICE, PARTITIONS * LONG, 0, 0);
  MPI_Request request = MPI_REQUEST_NULL;
  if (world_rank == 0)
    MPI_Psend_init(ints.at, PARTITIONS, LONG, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &request);
  else
    MPI_Precv_init(ints.at, PARTITIONS / 2, 2L * LONG, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &request);
  for (int round = 1; round <= 2; ++round) {
    MPI_Start(&request);
    for (int partition = PARTITIONS - 1; world_rank == 0 && partition >= 0; --partition) {
      fill(part_of(ints, partition * LONG, LONG), round + partition * LONG, 1);
      MPI_Pready(partition, request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(ints, round, 1);
  }
  MPI_Request_free(&request);
}

TEST(nonblocking_exchanges_swap_data, .ranks = "2") {
  const int peer = 1 - world_rank;
  const struct ints out = make_ints(DEVICE, LONG, world_rank, 2), in = make_ints(POOL, LONG, 0, 0);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isendrecv(out.at, LONG, MPI_INT, peer, 0, in.at, LONG, MPI_INT, peer, 0, MPI_COMM_WORLD,
                &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(in, peer, 2);
  MPI_Isendrecv_replace(out.at, LONG, MPI_INT, peer, 0, peer, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(out, peer, 2);
}

TEST(neighbours_exchange_blocks, .ranks = "3") {
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, (int[]){true}, false, &ring);
  const struct ints out = make_ints(next_kind_of_memory(), 2 * LONG, world_rank, 3);
  const struct ints in = make_ints(DEVICE, 2 * LONG, 0, 0);
  MPI_Neighbor_alltoall(out.at, LONG, MPI_INT, in.at, LONG, MPI_INT, ring);
  expect(part_of(in, 0, LONG), (world_rank + 2) % 3 + 3 * LONG, 3);
  expect(part_of(in, LONG, LONG), (world_rank + 1) % 3, 3);
  MPI_Neighbor_allgatherv(out.at, SHORT, MPI_INT, in.at, (int[]){SHORT, SHORT}, (int[]){LONG, 0},
                          MPI_INT, ring);
  expect(part_of(in, LONG, SHORT), (world_rank + 2) % 3, 3);
  expect(part_of(in, 0, SHORT), (world_rank + 1) % 3, 3);
}

TEST(a_broadcast_takes_no_host_memory_for_a_datatype_s_gaps, .ranks = "2") {
  const struct ints ints = make_ints(DEVICE, 2, world_rank == 0 ? 7 : 0, 0);
  MPI_Datatype spread = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 1, MPI_INT, &spread);
  MPI_Type_create_resized(spread, 0, 1L << 40, &spread);
  MPI_Type_commit(&spread);
  OK(MPI_Bcast(ints.at, 1, spread, 0, MPI_COMM_WORLD));
  expect(ints, 7, 0);
}

TEST(reduce_local_and_external32_take_any_mix_of_memory, .ranks = "1") {
  for (int mix = 0; mix < MEMORY_KINDS * MEMORY_KINDS; ++mix) {
    const struct ints left = make_ints(mix / MEMORY_KINDS, LONG, 1, 2);
    const struct ints right = make_ints(mix % MEMORY_KINDS, LONG, 10, 3);
    MPI_Reduce_local(left.at, right.at, LONG, MPI_INT, MPI_SUM);
    expect(right, 11, 5);
    const MPI_Aint size = LONG * sizeof(int);
    MPI_Pack_external("external32", right.at, LONG, MPI_INT, left.at, size, &(MPI_Aint){0});
    expect(part_of(left, 0, 1), __builtin_bswap32(11), 0);
    fill(right, 0, 0);
    MPI_Unpack_external("external32", left.at, size, &(MPI_Aint){0}, right.at, LONG, MPI_INT);
    expect(right, 11, 5);
    free_ints(left);
    free_ints(right);
  }
}
