// Messages whose bytes follow their envelope in fragments.
#include "harness.h"

#include "large_messages.h"

// Eager; led whole; and longer than any lead.
static const int sizes[] = {30000, 200000, 5 << 19};
enum { size_count = sizeof sizes / sizeof *sizes, longest = 5 << 19, guard = 0x5a };

static unsigned char out[longest], in[2 * longest + 1];

// Rank 0's send is in the transport when rank 1 goes on.
static MPI_Request start_from_rank_0(int size, int round) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 1) {
    signal_event(numbered("ready", round));
    await_event(numbered("sent", round));
    return request;
  }
  await_event(numbered("ready", round));
  fill(out, size, round);
  MPI_Isend(out, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  signal_event(numbered("sent", round));
  return request;
}

// Rank 1 polls so many times between the probe and the receive. With none, the fragments are still
// in the transport; with more, they have been stored or dropped.
static void probe_and_receive(int size, int polls, int round) {
  MPI_Request request = start_from_rank_0(size, round);
  if (world_rank == 1) {
    MPI_Message message;
    MPI_Mprobe(0, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    for (int flag = 0; polls > 0; --polls)
      MPI_Iprobe(0, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    verify(in, size, round);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST(a_late_receive_gets_all_of_its_message, .ranks = "2", .transports = "sm tcp") {
  for (int round = 0; round < 2 * size_count; ++round)
    probe_and_receive(sizes[round / 2], round % 2, round);
}

TEST(a_short_buffer_is_not_overrun, .ranks = "2", .transports = "sm tcp") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int round = 0; round < 3 * size_count; ++round) {
    const int size = sizes[round / 3], rooms[] = {0, 10001, size - 1}, room = rooms[round % 3];
    MPI_Request request = start_from_rank_0(size, round);
    if (world_rank == 1) {
      in[room] = guard;
      CHECK_ERROR(MPI_Recv(in, room, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                  MPI_ERR_TRUNCATE);
      verify(in, room, round);
      CHECK_EQ(in[room], guard);
    }
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
  }
}

TEST(a_strided_receive_gets_the_lead_and_the_rest_in_place, .ranks = "2", .transports = "sm tcp") {
  for (int round = 0; round < size_count; ++round) {
    MPI_Datatype every_other;
    MPI_Type_vector(sizes[round], 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Request request = start_from_rank_0(sizes[round], round);
    if (world_rank == 1) {
      memset(in, guard, sizeof in);
      MPI_Recv(in, 1, every_other, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      for (int index = 0; index < 2 * sizes[round]; ++index)
        CHECK_EQ(in[index], index % 2 ? guard : pattern(index / 2, round));
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&every_other);
  }
}

// Without the kernel's copies, only a lead can bring the bytes.
TEST(a_led_message_is_received_while_its_sender_computes, .ranks = "2", .transports = "sm") {
  deny_cross_process_copies();
  MPI_Request request = start_from_rank_0(sizes[1], 0);
  if (world_rank == 1) {
    MPI_Recv(in, sizes[1], MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    verify(in, sizes[1], 0);
    signal_event("received");
  }
  await_event("received");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST(a_send_with_a_lead_stays_pending_until_matched_and_can_be_cancelled, .ranks = "2",
     .transports = "sm tcp") {
  MPI_Request request = start_from_rank_0(sizes[1], 0);
  MPI_Barrier(MPI_COMM_WORLD);
  int flag = 0;
  if (world_rank == 0) {
    MPI_Status status;
    MPI_Test(&request, &flag, &status);
    CHECK(!flag);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
  }
  probe_and_receive(sizes[1], 0, 1);
}

TEST(leads_without_receives_take_none_of_the_receivers_memory, .ranks = "2",
     .transports = "sm tcp") {
  enum { count = 200 };
  MPI_Request requests[count];
  fill(out, sizes[1], 0);
  memset(in, 0, sizeof in);
  const long before_kib = peak_resident_kib();
  for (int index = 0; index < count; ++index) {
    if (world_rank == 0) MPI_Isend(out, sizes[1], MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[index]);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  CHECK_LE(peak_resident_kib() - before_kib, 4096); // The ring and the cells.
  for (int index = 0; index < count && world_rank == 1; ++index)
    MPI_Recv(in, sizes[1], MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (world_rank == 0) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  if (world_rank == 1) verify(in, sizes[1], 0);
}

// Whatever a lead has taken, the link has room for more. Each length cuts its fragments anew.
static void send_small_behind_large(void) {
  for (int round = 0, size = 340000; size < longest; ++round, size += size / 12) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
      await_event(numbered("ready", round));
      fill(out, size, round);
      MPI_Isend(out, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
      MPI_Send(out, 16000, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
      signal_event(numbered("sent", round));
    } else {
      signal_event(numbered("ready", round));
      await_event(numbered("sent", round));
      MPI_Recv(in, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      verify(in, size, round);
      MPI_Recv(in, 16000, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST(a_small_send_behind_a_lead_needs_no_receiver, .ranks = "2", .transports = "sm tcp",
     .params = "mpi_trait_clustered_cache=true") {
  send_small_behind_large();
}

TEST(a_small_send_behind_a_lead_needs_no_receiver_on_short_laps, .ranks = "2", .transports = "sm",
     .params = "mpi_trait_clustered_cache=false mpi_far_latency=1s") {
  send_small_behind_large();
}

// The receiver copies while the sender writes. Now and then it is late, or takes every other byte,
// which changes how the next messages are cut.
static void converse_in_long_messages(void) {
  for (int round = 0; round < scaled(600); ++round) {
    const int size = 8000 + (int)((unsigned)round * 2654435761U >> 8U) % 150000;
    unsigned char *from = out + round % 67, *to = in + round % 61;
    if (round % 2 == world_rank) {
      fill(from, size, round);
      MPI_Send(from, size, MPI_BYTE, 1 - world_rank, 0, MPI_COMM_WORLD);
      continue;
    }
    const int stride = round % 151 == 0 ? 2 : 1;
    MPI_Datatype type;
    MPI_Type_vector(size, 1, stride, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    to[size * stride] = guard;
    if (round % 47 == 0) MPI_Probe(1 - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(to, 1, type, 1 - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    CHECK_EQ(to[size * stride], guard);
    for (int index = 0; index < size; ++index) to[index] = to[index * stride];
    verify(to, size, round);
  }
}

TEST(long_replies_arrive_whole_between_near_cores, .ranks = "2", .transports = "sm",
     .params = "mpi_trait_clustered_cache=true mpi_far_latency=1s") {
  converse_in_long_messages();
}

TEST(long_replies_arrive_whole_between_far_cores, .ranks = "2", .transports = "sm",
     .params = "mpi_trait_clustered_cache=true mpi_trait_string_copy=false mpi_far_latency=1ns") {
  converse_in_long_messages();
}

static int size_between(int from, int to, int round) {
  const unsigned mixed = (unsigned)((from * 31 + to) * 1009 + round) * 2654435761U;
  return (int)(mixed >> 8U) % (round % 4 == 0 ? 200000 : 20000);
}

// Uneven traffic leaves the cells in runs of every length, and some ranks without any.
TEST(all_ranks_exchange_uneven_messages_from_odd_addresses, .ranks = "3 10 18",
     .transports = "sm tcp") {
  for (int round = 0; round < scaled(60); ++round) {
    const int step = 1 + round % (world_size - 1);
    const int to = (world_rank + step) % world_size;
    const int from = (world_rank + world_size - step) % world_size;
    const int size = size_between(world_rank, to, round);
    fill(out + round, size, round + world_rank);
    MPI_Sendrecv(out + round, size, MPI_BYTE, to, 0, in + round / 2, longest, MPI_BYTE, from, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    verify(in + round / 2, size_between(from, world_rank, round), round + from);
  }
}
