// Completing, inspecting and freeing requests.
#include "harness.h"

#include "messages.h"

#include <sched.h>
#include <signal.h>

#define WORLD MPI_COMM_WORLD

// Receives with their index as the tag, at 1, 3 and 4; a null handle at 0, an inactive one at 2.
enum { COUNT = 5 };
static MPI_Request requests[COUNT];
static MPI_Status statuses[COUNT];
static int values[COUNT];
static int indices[COUNT];

static void post_receives(void) {
  requests[0] = MPI_REQUEST_NULL;
  for (int tag = 1; tag < COUNT; ++tag)
    (tag == 2 ? MPI_Recv_init : MPI_Irecv)(&values[tag], 1, MPI_INT, 0, tag, WORLD, &requests[tag]);
}

static void deliver(int tag) { MPI_Ssend(&tag, 1, MPI_INT, 0, tag, WORLD); }

static void check_empty(const MPI_Status *status) {
  check_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

TEST(the_any_calls_give_one_request_and_then_none, .ranks = "1") {
  int index = 0;
  int flag = -1;
  post_receives();
  MPI_Testany(COUNT, requests, &index, &flag, statuses);
  CHECK(!flag && index == MPI_UNDEFINED);
  MPI_Request_get_status_any(COUNT, requests, &index, &flag, statuses);
  CHECK(!flag && index == MPI_UNDEFINED);
  for (int step = 0; step < 3; ++step) {
    const int tag = (int[]){3, 4, 1}[step];
    deliver(tag);
    MPI_Request_get_status_any(COUNT, requests, &index, &flag, statuses);
    CHECK(flag && index == tag && requests[tag] != MPI_REQUEST_NULL);
    check_status(statuses, 0, tag, 1);
    if (step == 1) MPI_Testany(COUNT, requests, &index, &flag, &statuses[1]);
    if (step != 1) MPI_Waitany(COUNT, requests, &index, &statuses[1]);
    CHECK(flag && index == tag && requests[tag] == MPI_REQUEST_NULL && values[tag] == tag);
    check_status(&statuses[1], 0, tag, 1);
  }
  MPI_Waitany(COUNT, requests, &index, statuses);
  CHECK_EQ(index, MPI_UNDEFINED);
  check_empty(statuses);
  MPI_Testany(0, NULL, &index, &flag, &statuses[1]);
  CHECK(flag && index == MPI_UNDEFINED);
  check_empty(&statuses[1]);
}

TEST(the_some_calls_give_all_that_are_complete, .ranks = "1") {
  int count = -1;
  post_receives();
  MPI_Testsome(COUNT, requests, &count, indices, statuses);
  CHECK_EQ(count, 0);
  deliver(4);
  deliver(1);
  for (int taking = 0; taking < 2; ++taking) {
    if (!taking) MPI_Request_get_status_some(COUNT, requests, &count, indices, statuses);
    if (taking) MPI_Waitsome(COUNT, requests, &count, indices, statuses);
    CHECK(count == 2 && indices[0] * indices[1] == 4 && indices[0] + indices[1] == 5);
    for (int at = 0; at < 2; ++at) check_status(&statuses[at], 0, indices[at], 1);
    CHECK_EQ(requests[4] == MPI_REQUEST_NULL, taking);
  }
  deliver(3);
  MPI_Testsome(COUNT, requests, &count, indices, MPI_STATUSES_IGNORE);
  CHECK(count == 1 && indices[0] == 3);
  MPI_Waitsome(COUNT, requests, &count, indices, statuses);
  CHECK_EQ(count, MPI_UNDEFINED);
}

TEST(the_all_calls_change_nothing_until_all_are_complete, .ranks = "1") {
  int flag = -1;
  post_receives();
  deliver(1);
  deliver(4);
  MPI_Testall(COUNT, requests, &flag, statuses);
  CHECK(!flag && requests[1] != MPI_REQUEST_NULL);
  MPI_Request_get_status_all(COUNT, requests, &flag, statuses);
  CHECK(!flag);
  deliver(3);
  for (int taking = 0; taking < 2; ++taking) {
    memset(statuses, 1, sizeof statuses);
    if (!taking) MPI_Request_get_status_all(COUNT, requests, &flag, statuses);
    if (taking) MPI_Testall(COUNT, requests, &flag, statuses);
    CHECK(flag && requests[2] != MPI_REQUEST_NULL);
    CHECK_EQ(requests[1] == MPI_REQUEST_NULL, taking);
    check_empty(&statuses[0]);
    check_empty(&statuses[2]);
    check_status(&statuses[3], 0, 3, 1);
  }
}

TEST(a_failure_among_many_is_reported_in_its_status, .ranks = "1") {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  post_receives();
  deliver(1);
  send_to(0, 3, TINY);
  deliver(4);
  memset(statuses, 1, sizeof statuses);
  CHECK_ERROR(MPI_Waitall(COUNT, requests, statuses), MPI_ERR_IN_STATUS);
  for (int index = 0; index < COUNT; ++index)
    CHECK_ERROR(statuses[index].MPI_ERROR, index == 3 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  CHECK_EQ(values[4], 4);
}

TEST(testing_alone_makes_progress, .ranks = "2") {
  MPI_Irecv(room(), LONG, MPI_INT, 1 - world_rank, 0, WORLD, &requests[0]);
  MPI_Isend(message(LONG, 0), LONG, MPI_INT, 1 - world_rank, 0, WORLD, &requests[1]);
  while (!is_complete(requests[1])) continue;
  for (int flag = false; !flag;) MPI_Test(&requests[0], &flag, statuses);
  check_status(statuses, 1 - world_rank, 0, LONG);
  check_incoming(LONG, 0);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

TEST(a_freed_request_still_delivers, .ranks = "2") {
  for (int tag = 0; tag < LENGTH_COUNT; ++tag) {
    if (world_rank == 0) {
      MPI_Issend(message(lengths[tag], tag), lengths[tag], MPI_INT, 1, tag, WORLD, requests);
      MPI_Request_free(requests);
    }
    MPI_Barrier(WORLD);
    if (world_rank == 1) expect_from(0, tag, lengths[tag]);
    MPI_Barrier(WORLD);
  }
}

// The callbacks of a generalized request write their initials here.
static char calls[16];
static int query_result = MPI_SUCCESS;

static int note(void *state, char initial) {
  CHECK_EQ(state, calls);
  calls[strlen(calls)] = initial;
  return MPI_SUCCESS;
}

static int on_query(void *state, MPI_Status *status) {
  status->MPI_SOURCE = 11;
  status->MPI_TAG = 12;
  MPI_Status_set_elements(status, MPI_INT, 13);
  MPI_Status_set_cancelled(status, false);
  note(state, 'q');
  return query_result;
}
static int on_free(void *state) { return note(state, 'f'); }
static int on_cancel(void *state, int complete) { return note(state, complete ? 'C' : 'c'); }

static MPI_Request start_generalized(void) {
  MPI_Request request;
  memset(calls, 0, sizeof calls);
  MPI_Grequest_start(on_query, on_free, on_cancel, calls, &request);
  return request;
}

TEST(a_generalized_request_calls_back_in_order, .ranks = "1") {
  MPI_Request request = start_generalized();
  CHECK(!is_complete(request));
  MPI_Cancel(&request);
  MPI_Grequest_complete(request);
  MPI_Cancel(&request);
  CHECK(is_complete(request));
  MPI_Wait(&request, statuses);
  CHECK_STREQ(calls, "cCqqf");
  check_status(statuses, 11, 12, 13);

  request = start_generalized();
  MPI_Request_free(&(MPI_Request){request});
  CHECK_STREQ(calls, "");
  MPI_Grequest_complete(request);
  CHECK_STREQ(calls, "f");

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  query_result = MPI_ERR_IO;
  MPI_Grequest_complete(request = start_generalized());
  CHECK_ERROR(MPI_Wait(&request, statuses), MPI_ERR_IO);
  CHECK_STREQ(calls, "qf");
}

TEST(disconnect_waits_for_freed_requests, .ranks = "2", .mistakes = "freed-receive") {
  enum { size = 16 << 20 };
  static char bytes[size];
  MPI_Comm comm;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &comm);
  if (world_rank == 0)
    MPI_Isend(memset(bytes, 1, size), size, MPI_CHAR, 1, 0, comm, &request);
  else
    MPI_Irecv(bytes, size, MPI_CHAR, 0, 0, comm, &request);
  MPI_Request_free(&request);
  MPI_Comm_disconnect(&comm);
  CHECK(memchr(bytes, 0, size) == NULL);
  memset(bytes, 0, size);
}

// Long arrays are searched from where the last call stopped.
enum { MANY = 1000 };
static MPI_Request many[MANY];
static int many_values[MANY];

static void post_many(int source) {
  for (int tag = 0; tag < MANY; ++tag)
    MPI_Irecv(&many_values[tag], 1, MPI_INT, source, tag, WORLD, &many[tag]);
}

TEST(testall_overlooks_no_request_of_a_long_array, .ranks = "1") {
  for (int stride = 1; stride < MANY; stride += 498) {
    post_many(0);
    for (int step = 1, flag = -1; step <= MANY; ++step) {
      deliver(step * stride % MANY);
      MPI_Request_get_status_all(MANY, many, &flag, MPI_STATUSES_IGNORE);
      CHECK_EQ(flag, step == MANY);
      MPI_Testall(MANY, many, &flag, MPI_STATUSES_IGNORE);
      CHECK_EQ(flag, step == MANY);
    }
  }
  // The last test stopped late in the array, and now only an early request is pending.
  int flag = -1;
  for (int tag = MANY - 1; tag >= 0; tag -= MANY - 1) {
    MPI_Irecv(&many_values[tag], 1, MPI_INT, 0, tag, WORLD, &many[tag]);
    if (tag == 0) deliver(MANY - 1);
    MPI_Testall(MANY, many, &flag, MPI_STATUSES_IGNORE);
    CHECK(!flag);
  }
  deliver(0);
  MPI_Testall(MANY / 2, many, &flag, MPI_STATUSES_IGNORE);
  CHECK(flag && many[0] == MPI_REQUEST_NULL);
  MPI_Wait(&many[MANY - 1], MPI_STATUS_IGNORE);
}

TEST(a_stream_into_a_long_array_completes_each_request_once, .ranks = "2") {
  static int taken[MANY];
  for (int way = 0; way < 4; ++way) {
    if (world_rank == 0) post_many(1);
    MPI_Barrier(WORLD);
    for (int step = 0; step < MANY && world_rank == 1; ++step)
      MPI_Send(&(int){way + step * 7 % MANY}, 1, MPI_INT, 0, step * 7 % MANY, WORLD);
    for (int left = MANY, count = 0; left > 0 && world_rank == 0; left -= count) {
      if (way == 0) MPI_Waitsome(MANY, many, &count, taken, MPI_STATUSES_IGNORE);
      if (way == 1) MPI_Testsome(MANY, many, &count, taken, MPI_STATUSES_IGNORE);
      if (way == 2) MPI_Testany(MANY, many, taken, &count, MPI_STATUS_IGNORE);
      if (way == 3) MPI_Request_get_status_any(MANY, many, taken, &count, MPI_STATUS_IGNORE);
      if (way == 3 && count == 1) MPI_Wait(&many[taken[0]], MPI_STATUS_IGNORE);
      for (int at = 0; at < count; ++at) {
        CHECK_EQ(many_values[taken[at]], way + taken[at]);
        many_values[taken[at]] = UNSET;
      }
    }
  }
}

TEST(the_string_of_an_error_in_a_status_names_the_request_and_the_cause, .ranks = "1") {
  char text[MPI_MAX_ERROR_STRING];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Irecv(values, 1, MPI_INT, 0, 0, WORLD, &requests[1]);
  MPI_Isend(outgoing, TINY, MPI_INT, 0, 0, WORLD, &requests[0]);
  CHECK_EQ(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
  MPI_Error_string(MPI_ERR_IN_STATUS, text, &(int){0});
  CHECK_CONTAINS(text, "MPI_Waitall: array_of_requests[1] failed: the message from rank 0");
}

TEST(a_request_whose_failure_the_program_has_seen_can_be_freed, .ranks = "1") {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Irecv(values, 1, MPI_INT, 0, 0, WORLD, requests);
  MPI_Ssend(outgoing, TINY, MPI_INT, 0, 0, WORLD);
  CHECK_ERROR(MPI_Request_get_status(requests[0], &(int){0}, statuses), MPI_ERR_TRUNCATE);
  CHECK_EQ(MPI_Request_free(requests), MPI_SUCCESS);
}

TEST(finalize_completes_a_freed_receive, .ranks = "1", .manual_init = true,
     .mistakes = "freed-receive") {
  MPI_Init(NULL, NULL);
  MPI_Irecv(values, 1, MPI_INT, 0, 0, WORLD, requests);
  MPI_Request_free(requests);
  MPI_Send(&(int){7}, 1, MPI_INT, 0, 0, WORLD);
  MPI_Finalize();
  CHECK_EQ(values[0], 7);
}

static void await_sleep_of(int pid) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  for (char state = 0; state != 'S'; sched_yield()) {
    FILE *file = fopen(path, "r");
    CHECK(file != NULL && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
    fclose(file);
  }
}

// The limit is for a rank that was asleep on the lock, and has yet to enter the fence.
static void hold_until_peer_has_finalized(int signal_number) {
  (void)signal_number;
  signal_event("held");
  for (int ms = 0; ms < 2000 && !event_happened("finalized"); ++ms) usleep(1000);
}

// A signal handler holds rank 0 inside MPI_Finalize, so that it finds the last fence over before it
// has seen any of the messages. They are more than one poll handles.
TEST(finalize_delivers_all_that_has_arrived_for_freed_receives, .ranks = "2",
     .transports = "sm tcp", .manual_init = true, .mistakes = "freed-receive") {
  enum { MESSAGES = 200 };
  static int received[MESSAGES];
  int rank = 0;
  int pid = getpid();
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Bcast(&pid, 1, MPI_INT, 0, WORLD);
  if (rank == 0) {
    MPI_Recv(values, 1, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
    for (int index = 0; index < MESSAGES; ++index) {
      MPI_Irecv(&received[index], 1, MPI_INT, 1, 0, WORLD, requests);
      MPI_Request_free(requests);
    }
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold_until_peer_has_finalized}, NULL);
    signal_event("finalizing");
    MPI_Finalize();
    for (int index = 0; index < MESSAGES; ++index) CHECK_EQ(received[index], index + 1);
  } else {
    MPI_Ssend(values, 1, MPI_INT, 0, 1, WORLD); // Connects the ranks.
    await_event("finalizing");
    await_sleep_of(pid);
    kill(pid, SIGUSR1);
    await_event("held");
    for (int value = 1; value <= MESSAGES; ++value) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
    MPI_Finalize();
    signal_event("finalized");
  }
}
