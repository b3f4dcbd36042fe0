// Either a cancel succeeds and the message is never received, or it fails and the message arrives.
#include "harness.h"

#include "messages.h"

#define WORLD MPI_COMM_WORLD

static bool cancel_and_wait(MPI_Request *request) {
  MPI_Status status;
  int cancelled = -1;
  MPI_Cancel(request);
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

TEST(a_cancelled_receive_leaves_the_message_to_the_next, .ranks = "1 2",
     .mistakes = "overlapping-buffers") {
  const int other = world_size - 1 - world_rank;
  MPI_Request requests[3];
  MPI_Irecv(incoming, 1, MPI_INT, other, 1, WORLD, &requests[0]);
  MPI_Irecv(incoming, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
  MPI_Recv_init(room(), LONG, MPI_INT, other, 1, WORLD, &requests[2]);
  MPI_Start(&requests[2]);
  for (int index = 0; index < 3; ++index) CHECK(cancel_and_wait(&requests[index]));
  MPI_Start(&requests[2]);
  MPI_Barrier(WORLD);
  MPI_Ssend(message(LONG, 1), LONG, MPI_INT, other, 1, WORLD);
  MPI_Barrier(WORLD);
  CHECK(!cancel_and_wait(&requests[2]));
  check_incoming(LONG, 1);
  MPI_Request_free(&requests[2]);
}

TEST(a_send_that_awaits_its_receive_is_cancelled, .ranks = "1 2") {
  const int last = world_size - 1;
  MPI_Request request;
  for (int index = 0; index < LENGTH_COUNT && world_rank == 0; ++index) {
    MPI_Issend(outgoing, lengths[index], MPI_INT, last, 0, WORLD, &request);
    CHECK(cancel_and_wait(&request));
  }
  if (world_rank == 0) {
    MPI_Isend(outgoing, LONG, MPI_INT, last, 0, WORLD, &request);
    MPI_Cancel(&request); // A second cancel changes nothing.
    CHECK(cancel_and_wait(&request));
    send_to(last, 1, TINY);
  }
  MPI_Barrier(WORLD);
  if (world_rank == last) expect_from(0, 1, TINY);
}

TEST(a_cancelled_persistent_send_can_start_again, .ranks = "2") {
  MPI_Request request;
  if (world_rank == 0) {
    MPI_Send_init(message(LONG, 7), LONG, MPI_INT, 1, 0, WORLD, &request);
    MPI_Start(&request);
    CHECK(cancel_and_wait(&request));
    message(LONG, 0);
    MPI_Start(&request);
  }
  MPI_Barrier(WORLD);
  if (world_rank == 1) expect_from(0, 0, LONG);
  MPI_Barrier(WORLD);
  if (world_rank == 1) return;
  CHECK(!cancel_and_wait(&request));
  MPI_Request_free(&request);
}

// Until the ranks are connected, even the first send queues.
static void connect_and_leave_mpi(void) {
  MPI_Barrier(WORLD);
  if (world_rank == 1) signal_event("left");
  await_event("left");
}

// Each rank stays out of MPI for as long as the other is in it.
TEST(an_eager_send_completes_instead_with_no_help_from_either_side, .ranks = "2") {
  enum { COUNT = 9 };
  connect_and_leave_mpi();
  if (world_rank == 1) {
    await_event("completed");
    for (int tag = 0; tag < COUNT; ++tag) expect_from(0, tag, lengths[tag % 3]);
    signal_event("received");
    return;
  }
  static int payloads[COUNT][SHORT];
  MPI_Request requests[COUNT];
  for (int tag = 0; tag < COUNT; ++tag)
    memcpy(payloads[tag], message(SHORT, tag), sizeof *payloads);
  for (int tag = 0; tag < COUNT; ++tag)
    MPI_Isend(payloads[tag], lengths[tag % 3], MPI_INT, 1, tag, WORLD, &requests[tag]);
  for (int tag = 0; tag < COUNT; ++tag) CHECK(!cancel_and_wait(&requests[tag]));
  memset(payloads, 0, sizeof payloads);
  signal_event("completed");
  await_event("received");
}

// More than credit allows, so that the later sends queue.
enum { FLOOD = 2000 };
static MPI_Request flood[FLOOD];
static bool withdrawn[FLOOD];

static void start_flood(void) {
  message(SHORT, 0);
  for (int tag = 0; tag < FLOOD; ++tag)
    MPI_Isend(outgoing, SHORT, MPI_INT, 1, tag, WORLD, &flood[tag]);
}

static void cancel_half_of_flood(void) {
  for (int tag = 1; tag < FLOOD; tag += 2) withdrawn[tag] = cancel_and_wait(&flood[tag]);
}

static void deliver_rest_of_flood(void) {
  MPI_Bcast(withdrawn, FLOOD, MPI_C_BOOL, 0, WORLD);
  for (int tag = 0; tag < FLOOD && world_rank == 1; ++tag) {
    if (withdrawn[tag]) continue;
    MPI_Status status;
    MPI_Recv(incoming, SHORT, MPI_INT, 0, MPI_ANY_TAG, WORLD, &status);
    check_status(&status, 0, tag, SHORT);
  }
  if (world_rank == 1) expect_from(0, 0, TINY);
  if (world_rank == 1) return;
  MPI_Waitall(FLOOD, flood, MPI_STATUSES_IGNORE);
  send_to(1, 0, TINY);
}

TEST(queued_sends_are_cancelled_while_the_receiver_computes, .ranks = "2") {
  connect_and_leave_mpi();
  if (world_rank == 0) {
    start_flood();
    cancel_half_of_flood();
    CHECK(!withdrawn[1] && withdrawn[FLOOD - 1]);
    signal_event("cancelled");
  }
  await_event("cancelled");
  deliver_rest_of_flood();
}

// To find the last tag, the receiver must be told of every send, but needs no payload.
TEST(queued_sends_that_a_probe_has_passed_over_are_cancelled, .ranks = "2") {
  int found = false;
  if (world_rank == 0) start_flood();
  while (!event_happened("found")) {
    MPI_Iprobe(0, FLOOD - 1, WORLD, &found, MPI_STATUS_IGNORE);
    if (found) signal_event("found");
  }
  if (world_rank == 0) {
    const bool was_pending = !is_complete(flood[FLOOD - 1]);
    cancel_half_of_flood();
    CHECK(was_pending && withdrawn[FLOOD - 1]);
    signal_event("cancelled");
  }
  while (!event_happened("cancelled")) MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  deliver_rest_of_flood();
}

TEST(a_cancel_that_races_with_the_receive_has_one_winner, .ranks = "2") {
  for (int round = 0; round < scaled(200); ++round) {
    const int length = lengths[round % LENGTH_COUNT] / 4;
    MPI_Request request;
    int cancelled[2];
    if (world_rank == 0) {
      MPI_Issend(message(length, round), length, MPI_INT, 1, 0, WORLD, &request);
    } else {
      incoming[0] = incoming[length] = UNSET;
      MPI_Irecv(incoming, length, MPI_INT, 0, 0, WORLD, &request);
    }
    for (int polls = round * (3 + world_rank) % 7; polls > 0; --polls) is_complete(request);
    MPI_Allgather(&(int){cancel_and_wait(&request)}, 1, MPI_INT, cancelled, 1, MPI_INT, WORLD);
    CHECK_EQ(cancelled[0], cancelled[1]);
    if (world_rank == 1) check_incoming(cancelled[1] ? 0 : length, round);
  }
}

TEST(a_send_can_be_cancelled_after_its_receiver_has_begun_to_finalize, .ranks = "2") {
  if (world_rank == 1) signal_event("finalizing");
  if (world_rank == 1) return;
  await_event("finalizing");
  MPI_Request request;
  MPI_Issend(outgoing, LONG, MPI_INT, 1, 0, WORLD, &request);
  CHECK(cancel_and_wait(&request));
}

TEST(a_send_can_be_cancelled_after_its_receiver_has_freed_the_communicator, .ranks = "2",
     .timeout_s = 20) {
  MPI_Comm comm;
  MPI_Request requests[2];
  MPI_Comm_dup(WORLD, &comm);
  if (world_rank == 0) {
    MPI_Issend(outgoing, TINY, MPI_INT, 1, 0, comm, &requests[0]);
    MPI_Isend(outgoing, LONG, MPI_INT, 1, 1, comm, &requests[1]);
  } else {
    MPI_Probe(0, 1, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
  }
  MPI_Barrier(WORLD);
  if (world_rank == 1) return;
  for (int index = 0; index < 2; ++index) CHECK(cancel_and_wait(&requests[index]));
  MPI_Comm_free(&comm);
}

TEST(a_send_that_a_probe_has_claimed_cannot_be_cancelled, .ranks = "2") {
  MPI_Request request;
  MPI_Message claimed;
  if (world_rank == 0) MPI_Issend(message(LONG, 0), LONG, MPI_INT, 1, 0, WORLD, &request);
  if (world_rank == 1) MPI_Mprobe(0, 0, WORLD, &claimed, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  if (world_rank == 0) {
    CHECK(!cancel_and_wait(&request));
  } else {
    MPI_Mrecv(room(), LONG, MPI_INT, &claimed, MPI_STATUS_IGNORE);
    check_incoming(LONG, 0);
  }
}

// A buffered send is complete at once, yet can be cancelled while its copy waits for a receive.
TEST(a_cancel_frees_the_attached_buffer, .ranks = "1 2", .mistakes = "overlapping-buffers") {
  enum { size = 1 << 20 };
  static char message[size], room[size + MPI_BSEND_OVERHEAD];
  const int next = (world_rank + 1) % world_size;
  MPI_Buffer_attach(room, sizeof room);
  MPI_Request request;
  MPI_Ibsend(message, size, MPI_CHAR, next, 0, WORLD, &request);
  CHECK_EQ(cancel_and_wait(&request), 1);

  MPI_Bsend_init(message, size, MPI_CHAR, next, 0, WORLD, &request);
  MPI_Start(&request);
  CHECK_EQ(cancel_and_wait(&request), 1);
  MPI_Barrier(WORLD);

  // Only this third message arrives, and once it has, a cancel comes too late.
  message[0] = 42;
  MPI_Start(&request);
  message[0] = 0;
  MPI_Recv(message, size, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
  CHECK_EQ(message[0], 42);
  MPI_Barrier(WORLD);
  CHECK_EQ(cancel_and_wait(&request), 0);
  MPI_Request_free(&request);
}

TEST(an_exchange_that_nobody_answers_is_cancelled, .ranks = "1 2") {
  const int next = (world_rank + 1) % world_size;
  MPI_Request request;
  MPI_Isendrecv(message(LONG, 1), LONG, MPI_INT, next, 1, room(), LONG, MPI_INT, next, 2, WORLD,
                &request);
  CHECK_EQ(cancel_and_wait(&request), 1);
  MPI_Barrier(WORLD);
  int arrived = -1;
  MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &arrived, MPI_STATUS_IGNORE);
  CHECK_EQ(arrived, 0);
}
