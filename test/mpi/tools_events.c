// MPI_T: events, their sources and their callbacks.
#include "tools.h"

#include <pthread.h>

struct arrival {
  int64_t context, source, tag, bytes;
};

// What one callback has been told.
struct record {
  int count, dropped, source;
  MPI_T_cb_safety safety;
  MPI_Count time;
  pthread_t thread;
  MPI_T_event_instance instance;
  struct arrival events[32];
};

static void note(MPI_T_event_instance instance, MPI_T_event_registration registration,
                 MPI_T_cb_safety safety, void *user_data) {
  (void)registration;
  struct record *record = user_data;
  CHECK_LT(record->count, 32);
  struct arrival *event = &record->events[record->count++];
  int64_t first = 0;
  OK(MPI_T_event_copy(instance, event));
  OK(MPI_T_event_read(instance, 0, &first));
  CHECK_EQ(first, event->context);
  CHECK_EQ(MPI_T_event_read(instance, 4, &first), MPI_T_ERR_INVALID_INDEX);

  const MPI_Count previous = record->time;
  OK(MPI_T_event_get_timestamp(instance, &record->time));
  CHECK_GE(record->time, previous);
  OK(MPI_T_event_get_source(instance, &record->source));
  record->safety = safety;
  record->thread = pthread_self();
  record->instance = instance;
}

static void note_loss(MPI_Count count, MPI_T_event_registration registration, int source,
                      MPI_T_cb_safety safety, void *user_data) {
  (void)registration, (void)safety;
  struct record *record = user_data;
  CHECK_EQ(source, record->source);
  record->dropped += (int)count;
}

static MPI_T_event_registration listen_to(const char *name, MPI_Comm *comm, MPI_T_cb_safety safety,
                                          MPI_T_event_cb_function *callback, void *user_data) {
  int index = -1;
  MPI_T_event_registration registration = NULL;
  OK(MPI_T_event_get_index(name, &index));
  OK(MPI_T_event_handle_alloc(index, comm, MPI_INFO_NULL, &registration));
  OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, user_data, callback));
  return registration;
}

static const char *const arrived = "pml_weft_unexpected_arrived";

static MPI_Count now(void) {
  MPI_Count time = 0;
  OK(MPI_T_source_get_timestamp(0, &time));
  return time;
}

TEST(a_tool_hears_its_communicator_in_order_while_mpi_waits, .ranks = "2",
     .mistakes = "type-mismatch") {
  MPI_Comm watched;
  MPI_Comm_dup(MPI_COMM_WORLD, &watched);
  if (world_rank == 0) {
    await_event("listening");
    char bytes[8] = {0};
    for (int tag = 0; tag < 5; ++tag) MPI_Send(bytes, tag, MPI_CHAR, 1, tag, watched);
    MPI_Send(NULL, 0, MPI_CHAR, 1, 9, MPI_COMM_WORLD);
    return;
  }
  static struct record record;
  start_tools(MPI_THREAD_SINGLE);
  record.time = now();
  listen_to(arrived, &watched, MPI_T_CB_REQUIRE_THREAD_SAFE, note, &record);
  signal_event("listening");
  MPI_Probe(0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  CHECK_EQ(record.count, 5);
  for (int tag = 0; tag < 5; ++tag)
    CHECK(record.events[tag].source == 0 && record.events[tag].tag == tag &&
          record.events[tag].bytes == tag);
  CHECK_EQ(record.safety, MPI_T_CB_REQUIRE_MPI_RESTRICTED);
  CHECK_LE(record.time, now());
  CHECK_EQ(MPI_T_event_get_source(record.instance, &record.source), MPI_T_ERR_INVALID_HANDLE);
  clear_pile(5, watched);
  clear_pile(1, MPI_COMM_WORLD);
}

static void note_and_communicate(MPI_T_event_instance instance,
                                 MPI_T_event_registration registration, MPI_T_cb_safety safety,
                                 void *user_data) {
  note(instance, registration, safety, user_data);
  clear_pile(1, MPI_COMM_SELF);
}

TEST(the_least_safe_callback_that_will_do_is_called, .ranks = "1", .transports = "sm",
     .mistakes = "unreceived-message") {
  static struct record unsafe, restricted, safest;
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_event_registration registration =
      listen_to(arrived, NULL, MPI_T_CB_REQUIRE_NONE, note_and_communicate, &unsafe);
  pile_up(2, MPI_COMM_SELF);
  CHECK_EQ(unsafe.count, 0);
  now();
  CHECK(unsafe.count == 2 && unsafe.safety == MPI_T_CB_REQUIRE_NONE);

  OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, MPI_INFO_NULL,
                                   &safest, note));
  OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_MPI_RESTRICTED, MPI_INFO_NULL,
                                   &restricted, note));
  pile_up(3, MPI_COMM_SELF);
  OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_MPI_RESTRICTED, MPI_INFO_NULL,
                                   NULL, NULL));
  pile_up(4, MPI_COMM_SELF);
  OK(MPI_T_event_handle_free(registration, NULL, NULL));
  CHECK(unsafe.count == 2 && restricted.count == 3 && safest.count == 4);
  CHECK_NE(unsafe.source, restricted.source);
}

TEST(what_the_backlog_cannot_hold_is_reported_as_dropped, .ranks = "1", .transports = "sm",
     .params = "mpi_event_backlog=4", .mistakes = "unreceived-message") {
  static struct record record;
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_event_registration registration =
      listen_to(arrived, NULL, MPI_T_CB_REQUIRE_NONE, note, &record);
  OK(MPI_T_event_set_dropped_handler(registration, note_loss));
  pile_up(10, MPI_COMM_SELF);
  now();
  CHECK(record.count == 4 && record.dropped == 6 && record.events[3].tag == 3);
  pile_up(1, MPI_COMM_WORLD);
  OK(MPI_T_finalize());
  CHECK(record.count == 5 && record.dropped == 6);
}

static void note_end(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *calls) {
  (void)registration, (void)safety;
  *(int *)calls += 100;
}

static void hear_once(MPI_T_event_instance instance, MPI_T_event_registration registration,
                      MPI_T_cb_safety safety, void *calls) {
  (void)instance, (void)safety;
  OK(MPI_T_event_handle_free(registration, calls, note_end));
  CHECK_EQ(++*(int *)calls, 1);
}

TEST(the_free_callback_is_the_last_of_a_registration, .ranks = "1", .transports = "sm",
     .mistakes = "unreceived-message") {
  int calls = 0;
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_event_registration registration =
      listen_to(arrived, NULL, MPI_T_CB_REQUIRE_NONE, hear_once, &calls);
  pile_up(3, MPI_COMM_SELF);
  CHECK_EQ(MPI_T_event_handle_free(registration, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(calls, 101);

  registration = listen_to(arrived, NULL, MPI_T_CB_REQUIRE_THREAD_SAFE, hear_once, &calls);
  OK(MPI_T_event_handle_free(registration, &calls, note_end));
  pile_up(1, MPI_COMM_WORLD);
  CHECK_EQ(calls, 201);
}

// The service thread accepts the connection, while the program is outside MPI.
TEST(an_event_of_the_service_thread_waits_for_the_program, .ranks = "2", .transports = "tcp",
     .manual_init = true) {
  static struct record record;
  start_tools(MPI_THREAD_SINGLE);
  listen_to("btl_tcp_connected", NULL, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, note, &record);
  MPI_Init(NULL, NULL);
  if (world_rank == 0) {
    await_event("started");
    MPI_Send(&world_rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    signal_event("sent");
  } else {
    signal_event("started");
    await_event("sent");
    CHECK_EQ(record.count, 0);
    clear_pile(1, MPI_COMM_WORLD);
    CHECK(record.count == 1 && pthread_equal(record.thread, pthread_self()));
  }
  MPI_Finalize();
}

TEST(a_throttled_sender_says_which_message_waits, .ranks = "1", .transports = "sm",
     .params = "pml_weft_flow_window=1k btl_self_eager_limit=0") {
  static struct record record;
  enum { count = 12 };
  MPI_Request requests[count];
  start_tools(MPI_THREAD_SINGLE);
  listen_to("pml_weft_throttled", NULL, MPI_T_CB_REQUIRE_MPI_RESTRICTED, note, &record);
  for (int tag = 0; tag < count; ++tag)
    MPI_Isend(&world_size, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
  now();
  // The window holds 8 descriptors of 128 bytes.
  CHECK(record.count == 1 && record.events[0].tag == 8 && record.events[0].bytes == 4);
  clear_pile(count, MPI_COMM_SELF);
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void check_empty(MPI_Info info) {
  int keys = -1;
  MPI_Info_get_nkeys(info, &keys);
  CHECK_EQ(keys, 0);
  MPI_Info_free(&info);
}

TEST(events_and_sources_describe_themselves_before_start_up, .ranks = "1", .transports = "sm",
     .manual_init = true) {
  start_tools(MPI_THREAD_SINGLE);
  int index = -1;
  int count = 2;
  int bind = -1;
  MPI_Datatype types[3] = {MPI_CHAR, MPI_CHAR, MPI_CHAR};
  MPI_Aint places[3] = {-1, -1, -1};
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_T_event_get_index(arrived, &index));
  OK(MPI_T_event_get_info(index, NULL, NULL, NULL, types, places, &count, NULL, &info, NULL, NULL,
                          &bind));
  CHECK(count == 4 && bind == MPI_T_BIND_MPI_COMM);
  CHECK(types[1] == MPI_INT64_T && places[1] == 8 && types[2] == MPI_CHAR && places[2] == -1);

  MPI_T_event_registration registration = NULL;
  CHECK_EQ(MPI_T_event_handle_alloc(index, &(MPI_Comm){MPI_COMM_NULL}, info, &registration),
           MPI_T_ERR_INVALID_HANDLE);
  OK(MPI_T_event_handle_alloc(index, NULL, info, &registration));
  MPI_Info_set(info, "unheard_of", "true");
  OK(MPI_T_event_handle_set_info(registration, info));
  OK(MPI_T_event_callback_set_info(registration, MPI_T_CB_REQUIRE_NONE, info));
  CHECK_EQ(MPI_T_event_callback_set_info(registration, (MPI_T_cb_safety)5, info),
           MPI_T_ERR_INVALID);
  MPI_Info_free(&info);
  OK(MPI_T_event_handle_get_info(registration, &info));
  check_empty(info);
  OK(MPI_T_event_callback_get_info(registration, MPI_T_CB_REQUIRE_NONE, &info));
  check_empty(info);

  MPI_T_source_order order = MPI_T_SOURCE_UNORDERED;
  MPI_Count rate = 0;
  OK(MPI_T_source_get_num(&count));
  OK(MPI_T_source_get_info(count - 1, NULL, NULL, NULL, NULL, &order, &rate, NULL, &info));
  CHECK(order == MPI_T_SOURCE_ORDERED && rate == 1000000000);
  check_empty(info);
  CHECK_EQ(MPI_T_source_get_timestamp(count, &rate), MPI_T_ERR_INVALID_INDEX);
}

TEST(callbacks_that_use_all_of_mpi_run_before_it_ends, .ranks = "1", .transports = "sm",
     .manual_init = true) {
  static struct record record;
  start_tools(MPI_THREAD_SINGLE);
  MPI_Init(NULL, NULL);
  listen_to(arrived, NULL, MPI_T_CB_REQUIRE_NONE, note_and_communicate, &record);
  pile_up(2, MPI_COMM_SELF);
  MPI_Finalize();
  CHECK_EQ(record.count, 2);
  OK(MPI_T_finalize());
}

static void note_and_leave(MPI_T_event_instance instance, MPI_T_event_registration registration,
                           MPI_T_cb_safety safety, void *user_data) {
  note(instance, registration, safety, user_data);
  OK(MPI_T_event_handle_free(registration, NULL, NULL));
}

TEST(events_that_wait_for_a_freed_registration_count_as_dropped, .ranks = "1", .transports = "sm") {
  static struct record record;
  start_tools(MPI_THREAD_SINGLE);
  OK(MPI_T_event_set_dropped_handler(
      listen_to(arrived, NULL, MPI_T_CB_REQUIRE_NONE, note_and_leave, &record), note_loss));
  pile_up(3, MPI_COMM_SELF);
  now();
  CHECK(record.count == 1 && record.dropped == 2);
  clear_pile(3, MPI_COMM_SELF);
}
