// While several senders have messages waiting, rank 0 serves none twice before the others once.
#include "harness.h"

enum { senders = 3, rounds = 20, messages = senders * rounds };
enum { small_count = 2, large_count = 64 * 1024 };
enum { data_tag, marker_tag };

static int buffers[messages][large_count];
static MPI_Request requests[messages];

static void start_sends(int count) {
  for (int round = 0; round < rounds; round++) {
    buffers[round][0] = round;
    buffers[round][count - 1] = world_rank;
    MPI_Isend(buffers[round], count, MPI_INT, 0, data_tag, MPI_COMM_WORLD, &requests[round]);
  }
}

// A sender's marker follows its messages, so once the markers are in, everything is waiting.
static void send_marker(void) { MPI_Send(NULL, 0, MPI_INT, 0, marker_tag, MPI_COMM_WORLD); }

static void receive_markers(void) {
  for (int sender = 1; sender <= senders; sender++)
    MPI_Recv(NULL, 0, MPI_INT, sender, marker_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_all_and_marker(int count) {
  start_sends(count);
  send_marker();
  MPI_Waitall(rounds, requests, MPI_STATUSES_IGNORE);
}

// Each sender's nth message must come in the nth round: that is both fairness and order.
static void check_turn(int turn, const int *message, int count, const MPI_Status *status) {
  CHECK_EQ(message[count - 1], status->MPI_SOURCE);
  if (message[0] != turn / senders)
    FAIL("turn %d served message %d of rank %d", turn, message[0], status->MPI_SOURCE);
}

typedef void take_function(int *buffer, int count, MPI_Status *status);

static void by_receive(int *buffer, int count, MPI_Status *status) {
  MPI_Recv(buffer, count, MPI_INT, MPI_ANY_SOURCE, data_tag, MPI_COMM_WORLD, status);
}

static void by_any_tag(int *buffer, int count, MPI_Status *status) {
  MPI_Recv(buffer, count, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, status);
}

static void by_probe(int *buffer, int count, MPI_Status *status) {
  MPI_Status first;
  MPI_Probe(MPI_ANY_SOURCE, data_tag, MPI_COMM_WORLD, &first);
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, data_tag, MPI_COMM_WORLD, &found, status);
  CHECK(found);
  CHECK_EQ(status->MPI_SOURCE, first.MPI_SOURCE);
  MPI_Recv(buffer, count, MPI_INT, first.MPI_SOURCE, data_tag, MPI_COMM_WORLD, status);
}

static void by_matched_probe(int *buffer, int count, MPI_Status *status) {
  MPI_Message message;
  MPI_Mprobe(MPI_ANY_SOURCE, data_tag, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(buffer, count, MPI_INT, &message, status);
}

static void take_waiting(int count, take_function *take) {
  if (world_rank == 0) {
    receive_markers();
    for (int turn = 0; turn < messages; turn++) {
      MPI_Status status;
      take(buffers[turn], count, &status);
      check_turn(turn, buffers[turn], count, &status);
    }
  } else {
    send_all_and_marker(count);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST(waiting_small_messages_are_taken_in_turn, .ranks = "4") {
  take_waiting(small_count, by_receive);
  take_waiting(small_count, by_any_tag);
}

TEST(waiting_large_messages_are_taken_in_turn, .ranks = "4") {
  take_waiting(large_count, by_receive);
  take_waiting(large_count, by_any_tag);
}

TEST(probes_name_senders_in_turn, .ranks = "4") {
  take_waiting(small_count, by_probe);
  take_waiting(large_count, by_probe);
}

TEST(matched_probes_take_senders_in_turn, .ranks = "4") {
  take_waiting(small_count, by_matched_probe);
  take_waiting(large_count, by_matched_probe);
}

TEST(a_probes_answer_stands_while_its_senders_earlier_message_is_received, .ranks = "3") {
  enum { earlier_tag = 3, probed_tag = 5 };
  if (world_rank == 1) {
    MPI_Send(NULL, 0, MPI_INT, 0, earlier_tag, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_INT, 0, probed_tag, MPI_COMM_WORLD);
  } else if (world_rank == 2) {
    await_event("probed");
    MPI_Send(NULL, 0, MPI_INT, 0, probed_tag, MPI_COMM_WORLD);
  } else {
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, probed_tag, MPI_COMM_WORLD, &status);
    signal_event("probed");
    MPI_Probe(2, probed_tag, MPI_COMM_WORLD, &status);
    MPI_Recv(NULL, 0, MPI_INT, 1, earlier_tag, MPI_COMM_WORLD, &status);
    for (int sender = 1; sender <= 2; sender++) {
      MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, probed_tag, MPI_COMM_WORLD, &status);
      CHECK_EQ(status.MPI_SOURCE, sender);
    }
  }
}

// Rank 0 stays outside MPI until all have sent, so the messages wait in the transports.
// Nothing has been polled for yet, and the last sender has other messages ahead of those wanted.
TEST(a_message_behind_others_in_its_transport_gets_its_turn, .ranks = "4", .transports = "sm") {
  enum { other_tag = 7 };
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, buffers, 1, MPI_INT, MPI_COMM_WORLD); // Connects all.
  if (world_rank == 0) {
    signal_event("outside");
    for (int sender = 1; sender <= senders; sender++) await_event(numbered("sent", sender));
    for (int turn = 0; turn < senders; turn++) {
      MPI_Status status;
      by_receive(buffers[turn], small_count, &status);
      check_turn(turn, buffers[turn], small_count, &status);
    }
    for (int turn = senders; turn < messages; turn++)
      by_receive(buffers[turn], small_count, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, senders, other_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    await_event("outside");
    if (world_rank == senders) MPI_Send(NULL, 0, MPI_INT, 0, other_tag, MPI_COMM_WORLD);
    start_sends(small_count);
    MPI_Waitall(rounds, requests, MPI_STATUSES_IGNORE);
    signal_event(numbered("sent", world_rank));
  }
}

static void take_with_receives_posted(int count) {
  if (world_rank == 0) {
    for (int sender = 1; sender <= senders; sender++)
      MPI_Ssend(NULL, 0, MPI_INT, sender, marker_tag, MPI_COMM_WORLD); // Connects both ways.
    for (int turn = 0; turn < messages; turn++)
      MPI_Irecv(buffers[turn], count, MPI_INT, MPI_ANY_SOURCE, data_tag, MPI_COMM_WORLD,
                &requests[turn]);
    signal_event("posted");
    for (int sender = 1; sender <= senders; sender++) await_event(numbered("sent", sender));
    MPI_Status statuses[messages];
    MPI_Waitall(messages, requests, statuses);
    for (int turn = 0; turn < messages; turn++)
      check_turn(turn, buffers[turn], count, &statuses[turn]);
    receive_markers();
  } else {
    MPI_Recv(NULL, 0, MPI_INT, 0, marker_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    await_event("posted");
    start_sends(count);
    send_marker();
    signal_event(numbered("sent", world_rank));
    MPI_Waitall(rounds, requests, MPI_STATUSES_IGNORE);
  }
}

TEST(receives_posted_ahead_take_small_messages_in_turn, .ranks = "4") {
  take_with_receives_posted(small_count);
}

// The service thread would match each message as it comes, so that none had to wait.
TEST(receives_posted_ahead_take_large_messages_in_turn, .ranks = "4",
     .params = "mpi_async_progress=false") {
  take_with_receives_posted(large_count);
}

// The request just served is posted again and completes at once, so a scan from the front would
// serve it for ever.
static void serve_any_request(int (*choose)(MPI_Status *)) {
  if (world_rank != 0) {
    send_all_and_marker(small_count);
    return;
  }
  receive_markers();
  for (int index = 0; index < senders; index++)
    MPI_Irecv(buffers[index], small_count, MPI_INT, index + 1, data_tag, MPI_COMM_WORLD,
              &requests[index]);
  for (int turn = 0; turn < messages; turn++) {
    MPI_Status status;
    int index = choose(&status);
    check_turn(turn, buffers[index], small_count, &status);
    if (buffers[index][0] + 1 < rounds)
      MPI_Irecv(buffers[index], small_count, MPI_INT, index + 1, data_tag, MPI_COMM_WORLD,
                &requests[index]);
  }
}

static int by_waitany(MPI_Status *status) {
  int index = -1;
  MPI_Waitany(senders, requests, &index, status);
  return index;
}

static int by_testany(MPI_Status *status) {
  int index = -1;
  for (int done = 0; !done;) MPI_Testany(senders, requests, &index, &done, status);
  return index;
}

TEST(waitany_starves_no_request, .ranks = "4") { serve_any_request(by_waitany); }

TEST(testany_starves_no_request, .ranks = "4") { serve_any_request(by_testany); }

// Sends of either mode to MPI_PROC_NULL are complete at once, but only MPI_Isend's share a handle.
static void start_complete(MPI_Request *request, bool synchronous) {
  (synchronous ? MPI_Issend : MPI_Isend)(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                                         request);
}

enum { long_array = 300 };

TEST(waitany_takes_the_first_of_requests_that_it_has_never_passed_over, .ranks = "1") {
  MPI_Request array[long_array];
  for (int batch = 0; batch < 12; batch++) {
    const int length = batch < 6 ? 4 : long_array;
    for (int index = 0; index < length; index++) start_complete(&array[index], batch % 3 == 2);
    int index = -1;
    MPI_Waitany(length, array, &index, MPI_STATUS_IGNORE);
    CHECK_EQ(index, 0);
    MPI_Waitany(length, array, &index, MPI_STATUS_IGNORE);
    CHECK_EQ(index, 1);
    MPI_Waitall(length, array, MPI_STATUSES_IGNORE);
  }
}

TEST(a_restarted_request_has_never_been_passed_over, .ranks = "1") {
  for (int index = 0; index < 3; index++)
    MPI_Send_init(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[index]);
  for (int batch = 0, index = -1; batch < 3; batch++) {
    MPI_Startall(3, requests);
    for (int expected = 0; expected < 2; expected++) {
      MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
      CHECK_EQ(index, expected);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
  for (int index = 0; index < 3; index++) MPI_Request_free(&requests[index]);
}

// As language bindings do, which fill a temporary array for each call.
static void serve_from_moving_array(int length) {
  enum { places = 37 };
  MPI_Request kept[long_array], temporary[long_array + places];
  for (int index = 0; index < length; index++) start_complete(&kept[index], false);
  for (int turn = 0; turn < 3 * length; turn++) {
    MPI_Request *array = memcpy(&temporary[turn % places], kept, length * sizeof(MPI_Request));
    int index = -1;
    MPI_Waitany(length, array, &index, MPI_STATUS_IGNORE);
    CHECK_EQ(index, turn % length);
    start_complete(&kept[index], false);
  }
  MPI_Waitall(length, kept, MPI_STATUSES_IGNORE);
}

TEST(waitany_starves_no_request_of_an_array_that_moves, .ranks = "1") {
  serve_from_moving_array(4);
  serve_from_moving_array(20);
  serve_from_moving_array(long_array);
}
