// MPI_T: its lifetime, control variables and performance variables.
#include "tools.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static int scope_of(const char *name) {
  int scope = -1;
  OK(MPI_T_cvar_get_info(control_index(name), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                         &scope));
  return scope;
}

static unsigned long long size_in(const char *name) {
  unsigned long long size = 0;
  OK(MPI_T_cvar_read(control(name), &size));
  return size;
}

TEST(initialisations_nest_and_outlast_mpi_with_the_same_indices, .ranks = "1", .transports = "sm",
     .manual_init = true, .mistakes = "unreceived-message") {
  int count = 0;
  CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
  start_tools(MPI_THREAD_SINGLE);
  start_tools(MPI_THREAD_SINGLE);
  const int index = control_index("pml_weft_flow_window");
  MPI_T_cvar_handle handle = control("pml_weft_flow_window");
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle sent = meter(session, "pml_weft_bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle waiting = meter(session, "pml_weft_unexpected_bytes", MPI_T_PVAR_CLASS_LEVEL);
  OK(MPI_T_pvar_start(session, sent));

  MPI_Init(NULL, NULL);
  pile_up(3, MPI_COMM_WORLD);
  MPI_Finalize();

  OK(MPI_T_finalize());
  CHECK_EQ(reading(session, sent), 12);
  CHECK_EQ(reading(session, waiting), 0);
  OK(MPI_T_finalize());
  CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);

  start_tools(MPI_THREAD_SINGLE);
  unsigned long long value = 0;
  CHECK_EQ(control_index("pml_weft_flow_window"), index);
  CHECK_EQ(MPI_T_cvar_read(handle, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_pvar_read(session, sent, &value), MPI_T_ERR_INVALID_SESSION);
}

// The communicators' handlers are fatal.
TEST(mistakes_return_codes_and_call_no_handler, .ranks = "1", .transports = "sm") {
  int number = 0;
  CHECK_EQ(MPI_T_init_thread(-5, &number), MPI_T_ERR_INVALID);
  start_tools(MPI_THREAD_SINGLE);
  CHECK_EQ(MPI_T_cvar_get_num(NULL), MPI_T_ERR_INVALID);
  CHECK_EQ(MPI_T_cvar_get_index("zebra", &number), MPI_T_ERR_INVALID_NAME);
  CHECK_EQ(MPI_T_cvar_get_index(NULL, &number), MPI_T_ERR_INVALID);
  CHECK_EQ(MPI_T_pvar_get_index("pml_weft_bytes_sent", MPI_T_PVAR_CLASS_LEVEL, &number),
           MPI_T_ERR_INVALID_NAME);
  CHECK_EQ(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &number, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_category_get_cvars(-1, 1, &number), MPI_T_ERR_INVALID_INDEX);

  MPI_T_cvar_handle handle = control("btl");
  OK(MPI_T_cvar_get_num(&number));
  CHECK_EQ(MPI_T_cvar_handle_alloc(number, NULL, &handle, &number), MPI_T_ERR_INVALID_INDEX);
  CHECK_EQ(MPI_T_cvar_read(handle, NULL), MPI_T_ERR_INVALID);
  MPI_T_cvar_handle copy = handle;
  OK(MPI_T_cvar_handle_free(&handle));
  CHECK(handle == MPI_T_CVAR_HANDLE_NULL);
  CHECK_EQ(MPI_T_cvar_handle_free(&copy), MPI_T_ERR_INVALID_HANDLE);

  unsigned long long value = 0;
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle level = meter(session, "pml_weft_posted_receives", MPI_T_PVAR_CLASS_LEVEL);
  CHECK_EQ(MPI_T_pvar_read(new_pvar_session(), level, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_pvar_stop(session, level), MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK_EQ(MPI_T_pvar_reset(session, level), MPI_T_ERR_PVAR_NO_WRITE);
  CHECK_EQ(MPI_T_pvar_write(session, level, &value), MPI_T_ERR_PVAR_NO_WRITE);
  OK(MPI_T_pvar_handle_free(session, &level));
  OK(MPI_T_pvar_session_free(&session));
  CHECK(level == MPI_T_PVAR_HANDLE_NULL && session == MPI_T_PVAR_SESSION_NULL);

  char name[] = "......";
  int length = 4;
  OK(MPI_T_cvar_get_info(control_index("mpi_timeout"), name, &length, NULL, NULL, NULL, NULL,
                         &number, NULL, NULL));
  CHECK(memcmp(name, "mpi\0..", sizeof name) == 0 && length == 4 && number > 20);
}

TEST(a_write_before_start_up_overrides_the_environment_and_takes_effect, .ranks = "1",
     .transports = "sm", .manual_init = true, .params = "btl_self_eager_limit=8k") {
  start_tools(MPI_THREAD_SINGLE);
  CHECK_EQ(size_in("btl_self_eager_limit"), 8192);
  CHECK_EQ(scope_of("btl_self_eager_limit"), MPI_T_SCOPE_LOCAL);
  CHECK_EQ(scope_of("coll_sm_ring_size"), MPI_T_SCOPE_ALL_EQ);
  CHECK_EQ(MPI_T_cvar_write(control("component_path"), "/"), MPI_T_ERR_CVAR_SET_NEVER);
  OK(MPI_T_cvar_write(control("btl_self_eager_limit"), &(unsigned long long){100}));
  MPI_Init(NULL, NULL);
  CHECK_EQ(MPI_T_cvar_write(control("btl_self_eager_limit"), &(unsigned long long){200}),
           MPI_T_ERR_CVAR_SET_NEVER);
  CHECK_EQ(scope_of("btl_self_eager_limit"), MPI_T_SCOPE_LOCAL);

  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle large = meter(session, "pml_weft_rendezvous_sends", MPI_T_PVAR_CLASS_COUNTER);
  OK(MPI_T_pvar_start(session, large));
  char out[101] = {0};
  char in[101];
  for (int size = 100; size <= 101; ++size) {
    MPI_Sendrecv(out, size, MPI_CHAR, 0, 0, in, size, MPI_CHAR, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    CHECK_EQ(reading(session, large), size - 100);
  }
  MPI_Finalize();
}

TEST(a_bad_value_is_refused_with_its_cause, .ranks = "1", .transports = "sm", .manual_init = true,
     .warning = "MPI_T_cvar_write: pml_weft_flow_window cannot be") {
  start_tools(MPI_THREAD_SINGLE);
  const unsigned long long sizes[] = {1023, ULLONG_MAX};
  for (int each = 0; each < 2; ++each)
    CHECK_EQ(MPI_T_cvar_write(control("pml_weft_flow_window"), &sizes[each]), MPI_T_ERR_INVALID);
  CHECK_EQ(size_in("pml_weft_flow_window"), 128 << 10);
  CHECK_EQ(MPI_T_cvar_write(control("mpi_preconnect"), &(int){2}), MPI_T_ERR_INVALID);
  CHECK_EQ(MPI_T_cvar_write(control("btl_sm_split"), &(int){3}), MPI_T_ERR_INVALID);
  CHECK_EQ(MPI_T_cvar_write(control("btl"), "pigeon"), MPI_T_ERR_INVALID);
  CHECK_EQ(MPI_T_cvar_write(control("coll_tuned_bcast"), "shouting"), MPI_T_ERR_INVALID);
  static char endless[5000];
  memset(endless, 'x', sizeof endless - 1);
  CHECK_EQ(MPI_T_cvar_write(control("btl_tcp_if_exclude"), endless), MPI_T_ERR_INVALID);
  MPI_Init(NULL, NULL);
  MPI_Finalize();
}

TEST(a_running_job_offers_only_what_can_still_take_effect, .ranks = "2", .params = "coll=^sm") {
  start_tools(MPI_THREAD_SINGLE);
  CHECK_EQ(scope_of("pml_weft_flow_window"), MPI_T_SCOPE_READONLY);
  CHECK_EQ(scope_of("mpi_spin_time"), MPI_T_SCOPE_LOCAL);
  CHECK_EQ(scope_of("coll_tuned_bcast"), MPI_T_SCOPE_ALL_EQ);
  OK(MPI_T_cvar_write(control("mpi_spin_time"), &(unsigned long long){1500}));
  CHECK_EQ(size_in("mpi_spin_time"), 1500);

  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle calls = meter(session, "coll_tuned_calls", MPI_T_PVAR_CLASS_COUNTER);
  OK(MPI_T_pvar_start(session, calls));
  const char *rules[] = {"basic", "chain"};
  for (int tuned = 0; tuned < 2; ++tuned) {
    OK(MPI_T_cvar_write(control("coll_tuned_bcast"), rules[tuned]));
    int value = world_rank == 0 ? 7 : 0;
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK_EQ(value, 7);
    CHECK_EQ(reading(session, calls), tuned);
  }
}

TEST(sessions_count_apart_and_only_while_started, .ranks = "1", .transports = "sm",
     .mistakes = "unreceived-message") {
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_pvar_session one = new_pvar_session();
  MPI_T_pvar_session other = new_pvar_session();
  MPI_T_pvar_handle first = meter(one, "pml_weft_messages_sent", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_handle second = meter(other, "pml_weft_messages_sent", MPI_T_PVAR_CLASS_COUNTER);
  meter(one, "pml_weft_posted_receives", MPI_T_PVAR_CLASS_LEVEL);

  pile_up(1, MPI_COMM_SELF);
  OK(MPI_T_pvar_start(one, MPI_T_PVAR_ALL_HANDLES));
  pile_up(2, MPI_COMM_SELF);
  OK(MPI_T_pvar_start(other, second));
  pile_up(4, MPI_COMM_SELF);
  OK(MPI_T_pvar_stop(one, MPI_T_PVAR_ALL_HANDLES));
  pile_up(8, MPI_COMM_SELF);
  CHECK_EQ(reading(one, first), 6);

  unsigned long long value = 0;
  OK(MPI_T_pvar_readreset(other, second, &value));
  CHECK_EQ(value, 12);
  OK(MPI_T_pvar_write(one, first, &(unsigned long long){100}));
  OK(MPI_T_pvar_start(one, first));
  pile_up(1, MPI_COMM_SELF);
  CHECK_EQ(reading(one, first), 101);
  OK(MPI_T_pvar_reset(one, MPI_T_PVAR_ALL_HANDLES));
  CHECK_EQ(reading(one, first), 0);
  CHECK_EQ(reading(other, second), 1);
}

TEST(a_high_water_mark_starts_at_the_level_and_misses_no_peak, .ranks = "1", .transports = "sm",
     .mistakes = "unreceived-message") {
  start_tools(MPI_THREAD_SINGLE);
  const char *name = "pml_weft_unexpected_messages_peak";
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle level = meter(session, "pml_weft_unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
  MPI_T_pvar_handle early = meter(session, name, MPI_T_PVAR_CLASS_HIGHWATERMARK);
  OK(MPI_T_pvar_start(session, early));
  pile_up(9, MPI_COMM_SELF);
  clear_pile(7, MPI_COMM_SELF);

  MPI_T_pvar_handle late = meter(session, name, MPI_T_PVAR_CLASS_HIGHWATERMARK);
  OK(MPI_T_pvar_start(session, late));
  CHECK_EQ(reading(session, late), 2);
  pile_up(3, MPI_COMM_SELF);
  clear_pile(4, MPI_COMM_SELF);
  CHECK_EQ(reading(session, level), 1);
  CHECK_EQ(reading(session, early), 9);
  CHECK_EQ(reading(session, late), 5);

  OK(MPI_T_pvar_reset(session, early));
  OK(MPI_T_pvar_stop(session, late));
  CHECK_EQ(reading(session, early), 1);
  pile_up(6, MPI_COMM_SELF);
  CHECK_EQ(reading(session, early), 7);
  CHECK_EQ(reading(session, late), 5);
}

TEST(the_counters_follow_real_traffic, .ranks = "2", .params = "pml_weft_flow_window=1k") {
  enum { count = 40, size = 16 << 10 };
  static char bytes[count][size];
  MPI_Request requests[count];
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_pvar_session session = new_pvar_session();
  const int sender = world_rank == 0;
  MPI_T_pvar_handle moved =
      meter(session, sender ? "pml_weft_bytes_sent" : "pml_weft_bytes_received",
            MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle queue =
      meter(session, sender ? "pml_weft_waiting_sends" : "pml_weft_posted_receives",
            MPI_T_PVAR_CLASS_LEVEL);
  MPI_T_pvar_handle hindrances =
      meter(session, sender ? "pml_weft_times_throttled" : "pml_weft_descriptor_loans",
            MPI_T_PVAR_CLASS_COUNTER);
  OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));

  if (sender) {
    await_event("counting");
    for (int tag = 0; tag < count; ++tag)
      MPI_Isend(bytes[tag], size, MPI_CHAR, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    CHECK_GT(reading(session, queue), count / 2);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  } else {
    signal_event("counting");
    // The last message lies beyond the window, so only an overdraft can bring it.
    MPI_Irecv(bytes[0], size, MPI_CHAR, 0, count - 1, MPI_COMM_WORLD, requests);
    CHECK_EQ(reading(session, queue), 1);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    for (int tag = 0; tag < count - 1; ++tag)
      MPI_Recv(bytes[0], size, MPI_CHAR, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  CHECK_EQ(reading(session, moved), count * size);
  CHECK_EQ(reading(session, queue), 0);
  CHECK_GT(reading(session, hindrances), 0);
}

enum { exchanges = 500 };
static atomic_int samplers_ready;

static void *sample(void *unused) {
  start_tools(MPI_THREAD_MULTIPLE);
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle sent = meter(session, "pml_weft_messages_sent", MPI_T_PVAR_CLASS_COUNTER);
  OK(MPI_T_pvar_start(session, sent));
  ++samplers_ready;
  unsigned long long total = 0;
  for (unsigned long long part = 0; total < exchanges; total += part) {
    usleep(100);
    OK(MPI_T_pvar_readreset(session, sent, &part));
  }
  CHECK_EQ(total, exchanges);
  OK(MPI_T_pvar_session_free(&session));
  OK(MPI_T_finalize());
  return unused;
}

TEST(threads_sample_a_program_that_has_only_one_of_its_own, .ranks = "2") {
  pthread_t threads[3];
  for (int each = 0; each < 3; ++each) pthread_create(&threads[each], NULL, sample, NULL);
  while (samplers_ready < 3) usleep(1000);
  for (int round = 0; round < exchanges; ++round)
    MPI_Sendrecv_replace(&round, 1, MPI_INT, 1 - world_rank, 0, 1 - world_rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
  for (int each = 0; each < 3; ++each) pthread_join(threads[each], NULL);
}

static void *start_tools_and_read(void *unused) {
  await_event("rank 0 is in MPI");
  start_tools(MPI_THREAD_MULTIPLE);
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle posted = meter(session, "pml_weft_posted_receives", MPI_T_PVAR_CLASS_LEVEL);
  while (reading(session, posted) == 0) sched_yield();
  signal_event("tools started");
  return unused;
}

// Rank 0 can leave MPI_Sendrecv only after its second thread has started the interface.
TEST(a_thread_starts_the_interface_while_another_is_in_mpi, .ranks = "2") {
  if (world_rank == 1) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    signal_event("rank 0 is in MPI");
    await_event("tools started");
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return;
  }
  pthread_t thread;
  pthread_create(&thread, NULL, start_tools_and_read, NULL);
  MPI_Sendrecv(NULL, 0, MPI_INT, 1, 0, NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
}

static void start_tools_and_add(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)count, (void)type;
  start_tools(MPI_THREAD_MULTIPLE);
  *(int *)inout += *(const int *)in;
}

TEST(a_reduction_function_starts_the_interface, .ranks = "2", .timeout_s = 20) {
  MPI_Op op;
  MPI_Op_create(start_tools_and_add, true, &op);
  int sum = 0;
  MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, op, MPI_COMM_WORLD);
  CHECK_EQ(sum, world_size);
  MPI_Op_free(&op);
}
