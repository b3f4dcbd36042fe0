// Connections are made on first use, and nobody waits for a rank that is outside MPI.
#include "harness.h"

#include <sched.h>
#include <signal.h>

static void send_int(int value, int to) { MPI_Send(&value, 1, MPI_INT, to, 0, MPI_COMM_WORLD); }

static int receive_int(int from) {
  int value = -1;
  MPI_Recv(&value, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return value;
}

static void meet_outside(const char *event) {
  signal_event(numbered(event, world_rank));
  for (int rank = 0; rank < world_size; ++rank) await_event(numbered(event, rank));
}

TEST(first_send_needs_no_receiver_and_then_no_sender, .ranks = "2 4") {
  if (world_rank == 0) {
    for (int rank = 1; rank < world_size; ++rank) {
      await_event(numbered("outside", rank));
      send_int(100 + rank, rank);
    }
    signal_event("sent");
  } else {
    signal_event(numbered("outside", world_rank));
    await_event("sent");
    CHECK_EQ(receive_int(0), 100 + world_rank);
  }
  meet_outside("done");
}

TEST(completed_nonblocking_sends_need_no_sender, .ranks = "2") {
  enum { COUNT = 8 };
  if (world_rank == 1) {
    int values[COUNT];
    MPI_Request requests[COUNT];
    for (int index = 0; index < COUNT; ++index) {
      values[index] = index;
      MPI_Isend(&values[index], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[index]);
    }
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    signal_event("sent");
  } else {
    await_event("sent");
    for (int index = 0; index < COUNT; ++index) CHECK_EQ(receive_int(1), index);
  }
  meet_outside("done");
}

TEST(a_small_synchronous_send_is_received_while_its_sender_computes, .ranks = "2") {
  if (world_rank == 1) {
    int done = 1;
    MPI_Request request;
    receive_int(0);
    MPI_Issend(&(int){7}, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    await_event("probed");
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    signal_event("tested");
    await_event("received");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    send_int(0, 1);
    MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    signal_event("probed");
    await_event("tested");
    CHECK_EQ(receive_int(1), 7);
    signal_event("received");
  }
}

enum look { POSTED_BEFORE, POSTED_AFTER, PROBE };

static void expect_at_first_look(int sender, int turn, enum look look) {
  int value = -1;
  int arrived = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (look == POSTED_BEFORE) MPI_Irecv(&value, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, &request);
  signal_event(numbered("go", turn));
  await_event(numbered("sent", turn));
  await_arrival();
  if (look == POSTED_AFTER) MPI_Irecv(&value, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, &request);
  if (look == PROBE)
    MPI_Iprobe(sender, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
  else
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  if (!arrived) FAIL("the first look missed message %d, from rank %d", turn, sender);
  CHECK_EQ(look == PROBE ? receive_int(sender) : value, turn);
}

// The first round's messages are the first of their connections. Between its looks the receiver
// tests in vain, which tempts transports to stop polling for quiet peers.
TEST(first_test_sees_a_message_that_has_arrived, .ranks = "2 7") {
  int turn = 0;
  for (int round = 0; round < 3; ++round) {
    for (int sender = 1; sender < world_size; ++sender, ++turn) {
      if (world_rank == sender) {
        await_event(numbered("go", turn));
        send_int(turn, 0);
        signal_event(numbered("sent", turn));
      } else if (world_rank == 0) {
        expect_at_first_look(sender, turn, (round + sender - 1) % 3);
        for (int idle = 0, found = 0; idle < scaled(3000); ++idle)
          MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
      }
    }
  }
  meet_outside("done");
}

TEST(ranks_that_dial_each_other_at_once_lose_and_reorder_nothing, .ranks = "2 3 6") {
  enum { MESSAGES = 40, LONGEST = 20000 };
  static int numbers[MESSAGES + LONGEST];
  static int received[LONGEST];
  for (int index = 0; index < MESSAGES + LONGEST; ++index) numbers[index] = index ^ world_rank;
  MPI_Request *requests = calloc((size_t)MESSAGES * world_size, sizeof(MPI_Request));

  // Without a nap between looks, so that all set off together.
  signal_event(numbered("set", world_rank));
  for (int rank = 0; rank < world_size; ++rank)
    while (!event_happened(numbered("set", rank))) sched_yield();
  for (int tag = 0; tag < MESSAGES; ++tag)
    for (int rank = 0; rank < world_size; ++rank)
      MPI_Isend(&numbers[tag], tag % 8 == 7 ? LONGEST : 1 + tag, MPI_INT, rank, tag, MPI_COMM_WORLD,
                &requests[tag * world_size + rank]);

  for (int tag = 0; tag < MESSAGES; ++tag) {
    for (int rank = 0; rank < world_size; ++rank) {
      MPI_Status status;
      int count = 0;
      MPI_Recv(received, LONGEST, MPI_INT, rank, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_INT, &count);
      CHECK_EQ(status.MPI_TAG, tag);
      CHECK_EQ(count, tag % 8 == 7 ? LONGEST : 1 + tag);
      for (int index = 0; index < count; ++index) CHECK_EQ(received[index], (tag + index) ^ rank);
    }
  }
  MPI_Waitall(MESSAGES * world_size, requests, MPI_STATUSES_IGNORE);
  free(requests);
}

TEST(sends_followed_at_once_by_finalize_arrive, .ranks = "2 4") {
  enum { COUNT = 8 };
  if (world_rank != 0) {
    for (int index = 0; index < COUNT; ++index) send_int(index * world_rank, 0);
    signal_event(numbered("finalizing", world_rank));
    return;
  }
  for (int rank = 1; rank < world_size; ++rank) await_event(numbered("finalizing", rank));
  for (int rank = 1; rank < world_size; ++rank)
    for (int index = 0; index < COUNT; ++index) CHECK_EQ(receive_int(rank), index * rank);
}

// Ranks take turns to stop altogether, service thread included, so they could accept no connection.
TEST(preconnected_ranks_can_send_to_one_that_is_stopped, .ranks = "2 4 5",
     .params = "mpi_preconnect=true", .mistakes = "needs-buffering") {
  char path[PATH_MAX];
  event_path(path, numbered("process", world_rank));
  char process[32];
  snprintf(process, sizeof process, "/proc/%d", getpid());
  CHECK_EQ(symlink(process, path), 0);
  meet_outside("started");

  for (int target = 0; target < world_size; ++target) {
    char sent[32];
    snprintf(sent, sizeof sent, "sent-to-%d", target);
    if (world_rank == target) {
      raise(SIGSTOP);
      meet_outside(sent);
      continue;
    }
    event_path(path, numbered("process", target));
    strcat(path, "/stat");
    int pid = 0;
    for (char state = 0; state != 'T'; usleep(200)) {
      FILE *file = fopen(path, "r");
      CHECK(file && fscanf(file, "%d %*s %c", &pid, &state) == 2);
      fclose(file);
    }
    send_int(world_rank, target);
    signal_event(numbered(sent, world_rank));
    for (int rank = 0; rank < world_size; ++rank)
      if (rank != target) await_event(numbered(sent, rank));
    kill(pid, SIGCONT);
    await_event(numbered(sent, target));
  }
  for (int rank = 0; rank < world_size; ++rank)
    if (rank != world_rank) CHECK_EQ(receive_int(rank), rank);
}
