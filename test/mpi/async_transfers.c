// Transfers advance while one of their ranks is outside MPI, and cost nothing otherwise.
#include "tools.h"

#include "busy_rank.h"
#include "large_messages.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD

enum { busy = 1, size = 4 << 20, small = 1024 };
static unsigned char out[2 * size], in[size];

static MPI_Datatype every_other_word(void) {
  MPI_Datatype type;
  MPI_Type_vector(size / 8, 8, 16, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  return type;
}

// Sends from `sender` to the other rank, which finishes alone if it is the waiter, and vice versa.
static void transfer(int sender, int bytes, int seed) {
  MPI_Request request;
  fill(out, bytes, seed);
  let_others_start_first();
  if (world_rank == sender)
    MPI_Isend(out, bytes, MPI_BYTE, 1 - sender, 0, WORLD, &request);
  else
    MPI_Irecv(in, bytes, MPI_BYTE, seed % 2 ? sender : MPI_ANY_SOURCE, 0, WORLD, &request);
  say_started();
  finish_while_others_compute(1, &request);
  if (world_rank != sender) verify(in, bytes, seed);
}

TEST(a_busy_rank_receives, .ranks = "2") {
  for (int seed = 0; seed < 4; ++seed) transfer(waiter, size >> 2 * seed, seed);
}

TEST(a_busy_rank_sends, .ranks = "2", .params = "btl_sm_single_copy=false") {
  for (int seed = 0; seed < 4; ++seed) transfer(busy, size >> 2 * seed, seed);
}

TEST(a_busy_rank_takes_part_with_threads_allowed, .ranks = "2", .thread_level = MPI_THREAD_MULTIPLE,
     .params = "btl_sm_single_copy=false") {
  for (int seed = 0; seed < 4; ++seed) transfer(seed / 2, size, seed);
}

// The rank's last wait has slept, and the work that it leaves began before that.
TEST(a_transfer_outlives_a_wait_for_something_else, .ranks = "2") {
  MPI_Request request;
  if (world_rank == busy) MPI_Irecv(in, size, MPI_BYTE, waiter, 0, WORLD, &request);
  if (world_rank == waiter) usleep(50000);
  MPI_Barrier(WORLD);
  let_others_start_first();
  fill(out, size, 1);
  if (world_rank == waiter) MPI_Isend(out, size, MPI_BYTE, busy, 0, WORLD, &request);
  say_started();
  finish_while_others_compute(1, &request);
  if (world_rank == busy) verify(in, size, 1);
}

TEST(a_busy_rank_packs_a_type_that_it_has_freed, .ranks = "2") {
  MPI_Request request;
  fill(out, 2 * size, 1);
  if (world_rank == busy) {
    MPI_Datatype type = every_other_word();
    MPI_Isend(out, 1, type, waiter, 0, WORLD, &request);
    MPI_Type_free(&type);
  } else {
    MPI_Irecv(in, size, MPI_BYTE, busy, 0, WORLD, &request);
  }
  finish_while_others_compute(1, &request);
  for (int at = 0; at < size && world_rank == waiter; ++at)
    CHECK_EQ(in[at], out[at / 8 * 16 + at % 8]);
}

TEST(persistent_transfers_advance_at_every_start, .ranks = "2",
     .params = "btl_sm_single_copy=false") {
  MPI_Request requests[2];
  MPI_Recv_init(in, size, MPI_BYTE, 1 - world_rank, 0, WORLD, &requests[0]);
  MPI_Ssend_init(out, size, MPI_BYTE, 1 - world_rank, 0, WORLD, &requests[1]);
  for (int round = 0; round < 3; ++round) {
    fill(out, size, round + world_rank);
    MPI_Startall(2, requests);
    finish_while_others_compute(2, requests);
    verify(in, size, round + 1 - world_rank);
  }
  for (int index = 0; index < 2; ++index) MPI_Request_free(&requests[index]);
}

TEST(an_exchange_advances, .ranks = "2") {
  MPI_Request request;
  fill(in, size, world_rank);
  MPI_Isendrecv_replace(in, size, MPI_BYTE, 1 - world_rank, 0, 1 - world_rank, 0, WORLD, &request);
  finish_while_others_compute(1, &request);
  verify(in, size, 1 - world_rank);
}

TEST(the_receive_of_a_claimed_message_advances, .ranks = "2") {
  MPI_Request request;
  if (world_rank == waiter) {
    MPI_Datatype type = every_other_word();
    memset(out, 7, sizeof out);
    MPI_Isend(out, 1, type, busy, 0, WORLD, &request);
    MPI_Type_free(&type);
  } else {
    MPI_Message message;
    MPI_Mprobe(waiter, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, size, MPI_BYTE, &message, &request);
  }
  finish_while_others_compute(1, &request);
  if (world_rank == busy) CHECK_EQ(in[size - 1], 7);
}

TEST(sends_without_a_request_advance, .ranks = "2", .params = "btl_sm_single_copy=false") {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  fill(out, size, 1);
  for (int is_buffered = 0; is_buffered < 2; ++is_buffered) {
    memset(in, 0, size);
    if (world_rank == waiter) {
      MPI_Irecv(in, size, MPI_BYTE, busy, 0, WORLD, &request);
    } else if (is_buffered) {
      MPI_Bsend(out, size, MPI_BYTE, waiter, 0, WORLD);
    } else {
      MPI_Isend(out, size, MPI_BYTE, waiter, 0, WORLD, &request);
      MPI_Request_free(&request);
    }
    finish_while_others_compute(1, &request);
    if (world_rank == waiter) verify(in, size, 1);
  }
}

TEST(small_sends_that_have_run_out_of_credit_leave, .ranks = "2") {
  static MPI_Request requests[size / small];
  fill(out, size, 1);
  let_others_start_first();
  for (int at = 0; at < size; at += small)
    if (world_rank == busy)
      MPI_Isend(out + at, small, MPI_BYTE, waiter, 0, WORLD, &requests[at / small]);
    else
      MPI_Irecv(in + at, small, MPI_BYTE, busy, 0, WORLD, &requests[at / small]);
  say_started();
  finish_while_others_compute(size / small, requests);
  if (world_rank == waiter) verify(in, size, 1);
}

TEST(many_small_receives_advance, .ranks = "2") {
  static MPI_Request requests[size / small];
  fill(out, size, 1);
  let_others_start_first();
  for (int at = 0; at < size; at += small)
    if (world_rank == waiter)
      MPI_Isend(out + at, small, MPI_BYTE, busy, 0, WORLD, &requests[at / small]);
    else
      MPI_Irecv(in + at, small, MPI_BYTE, waiter, 0, WORLD, &requests[at / small]);
  say_started();
  finish_while_others_compute(size / small, requests);
  if (world_rank == busy) verify(in, size, 1);
}

TEST(a_receive_reaches_its_message_behind_sends_that_have_no_credit, .ranks = "2") {
  enum { count = 1000 };
  static MPI_Request early[count];
  for (int index = 0; index < count && world_rank == waiter; ++index)
    MPI_Isend(in, small, MPI_BYTE, busy, 1, WORLD, &early[index]);
  transfer(waiter, size, 1);
  for (int index = 0; index < count; ++index)
    if (world_rank == waiter)
      MPI_Wait(&early[index], MPI_STATUS_IGNORE);
    else
      MPI_Recv(in, small, MPI_BYTE, waiter, 1, WORLD, MPI_STATUS_IGNORE);
}

TEST(partitions_advance_in_both_directions, .ranks = "2", .params = "btl_sm_single_copy=false") {
  for (int partitions = 4; partitions <= 4096; partitions *= 32) {
    const int bytes = partitions == 4096 ? size / 4 : size; // Then each piece is small.
    MPI_Request requests[2];
    MPI_Precv_init(in, partitions, bytes / partitions, MPI_BYTE, 1 - world_rank, 0, WORLD,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, partitions, bytes / partitions, MPI_BYTE, 1 - world_rank, 0, WORLD,
                   MPI_INFO_NULL, &requests[1]);
    let_others_start_first();
    fill(out, bytes, partitions + world_rank);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, partitions - 1, requests[1]);
    say_started();
    finish_while_others_compute(2, requests);
    verify(in, bytes, partitions + 1 - world_rank);
    for (int index = 0; index < 2; ++index) MPI_Request_free(&requests[index]);
  }
}

TEST(a_send_is_cancelled_while_its_receiver_has_nothing_to_do_with_mpi, .ranks = "2") {
  MPI_Barrier(WORLD);
  let_others_start_first();
  say_started();
  for (int bytes = size; bytes > 0 && world_rank == waiter; bytes /= 100) {
    MPI_Request request;
    MPI_Status status;
    int cancelled = 0;
    MPI_Issend(out, bytes, MPI_BYTE, busy, 0, WORLD, &request);
    MPI_Cancel(&request);
    if (bytes == size) MPI_Wait(&request, &status);
    for (int done = bytes == size; !done;) MPI_Test(&request, &done, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    usleep(50000); // The receiver's service thread goes back to sleep.
  }
  finish_while_others_compute(0, NULL);
  MPI_Barrier(WORLD);
  int found = 1;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
}

TEST(one_parameter_turns_it_off, .ranks = "2", .params = "mpi_async_progress=false") {
  MPI_Request request;
  if (world_rank == waiter)
    MPI_Isend(out, size, MPI_BYTE, busy, 0, WORLD, &request);
  else
    await_event("sent"), MPI_Irecv(in, size, MPI_BYTE, waiter, 0, WORLD, &request);
  if (world_rank == waiter) signal_event("sent");
  for (int test = 0, done = 0; test < 200 && world_rank == waiter; ++test) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    usleep(1000);
  }
  if (world_rank == waiter) signal_event("tested");
  await_event("tested");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// ---- What it must not do ----

static unsigned long long takeovers(void) {
  static MPI_T_pvar_session session;
  static MPI_T_pvar_handle handle;
  if (!session) {
    start_tools(MPI_THREAD_SINGLE);
    handle = meter(session = new_pvar_session(), "mpi_async_takeovers", MPI_T_PVAR_CLASS_COUNTER);
    OK(MPI_T_pvar_start(session, handle));
  }
  return reading(session, handle);
}

// How often the process's other threads have gone back to sleep.
static long wake_ups(void) {
  glob_t threads;
  CHECK_EQ(glob("/proc/self/task/*", 0, NULL, &threads), 0);
  long total = 0;
  for (size_t index = 0; index < threads.gl_pathc; ++index)
    if (strtol(strrchr(threads.gl_pathv[index], '/') + 1, NULL, 10) != getpid())
      total += status_kib_in(threads.gl_pathv[index], "voluntary_ctxt_switches:");
  globfree(&threads);
  return total;
}

// Its delay is long, so that a rank which loses its core for a moment is not taken for busy.
TEST(small_messages_wake_no_thread, .ranks = "2", .params = "mpi_async_progress_delay=20ms") {
  long before = 0;
  unsigned long long takeovers_before = 0;
  for (int round = -5; round < 10; ++round) {
    if (round == 0) before = wake_ups(), takeovers_before = takeovers();
    MPI_Request requests[2];
    MPI_Irecv(in, small, MPI_BYTE, 1 - world_rank, 0, WORLD, &requests[0]);
    MPI_Isend(out, small, MPI_BYTE, 1 - world_rank, 0, WORLD, &requests[1]);
    usleep(30000);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  CHECK_EQ(takeovers(), takeovers_before);
  CHECK_LE(wake_ups() - before, 1); // mpiexec may ask what the rank is doing.
}

TEST(a_rank_with_nothing_outstanding_is_left_asleep, .ranks = "2") {
  const unsigned long long takeovers_before = takeovers();
  transfer(waiter, size, 1);
  if (world_rank == busy) CHECK_GT(takeovers(), takeovers_before);
  MPI_Barrier(WORLD);
  usleep(100000);
  const long before = wake_ups();
  for (int round = 0; round < 20; ++round) {
    if (world_rank == waiter) MPI_Send(out, 8, MPI_BYTE, busy, 1, WORLD);
    usleep(10000);
  }
  CHECK_LE(wake_ups() - before, 1); // mpiexec may ask what the rank is doing.
  for (int round = 0; round < 20 && world_rank == busy; ++round)
    MPI_Recv(in, 8, MPI_BYTE, waiter, 1, WORLD, MPI_STATUS_IGNORE);
}

TEST(a_signal_that_the_program_blocks_stays_pending, .ranks = "2") {
  sigset_t user_signal;
  sigemptyset(&user_signal);
  sigaddset(&user_signal, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &user_signal, NULL);
  kill(getpid(), SIGUSR2); // It would end the process, if any thread took it.
  transfer(waiter, size, 1);
  CHECK_EQ(sigtimedwait(&user_signal, NULL, &(struct timespec){0}), SIGUSR2);
}

TEST(forks_amid_a_transfer_harm_nobody, .ranks = "2", .params = "btl_sm_single_copy=false") {
  for (int round = 0; round < scaled(10); ++round) {
    MPI_Request request;
    fill(out, size, round);
    if (world_rank == waiter)
      MPI_Isend(out, size, MPI_BYTE, busy, 0, WORLD, &request);
    else
      MPI_Irecv(in, size, MPI_BYTE, waiter, 0, WORLD, &request);
    for (int forks = 0; forks < 10 && world_rank == busy; ++forks) {
      const pid_t child = fork();
      if (child == 0) exit(0); // NOLINT(concurrency-mt-unsafe): exit handlers are to run.
      int status = -1;
      waitpid(child, &status, 0);
      CHECK_EQ(status, 0);
    }
    finish_while_others_compute(1, &request);
    if (world_rank == busy) verify(in, size, round);
  }
}

static void count_on_own_thread(MPI_T_event_instance instance,
                                MPI_T_event_registration registration, MPI_T_cb_safety safety,
                                void *calls) {
  (void)instance, (void)registration, (void)safety;
  CHECK_EQ(gettid(), getpid());
  ++*(int *)calls;
}

TEST(a_tools_callback_waits_for_the_program, .ranks = "2") {
  int index = -1, calls = 0;
  MPI_T_event_registration registration;
  start_tools(MPI_THREAD_SINGLE);
  OK(MPI_T_event_get_index("pml_weft_unexpected_arrived", &index));
  OK(MPI_T_event_handle_alloc(index, &(MPI_Comm){WORLD}, MPI_INFO_NULL, &registration));
  OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL,
                                   &calls, count_on_own_thread));
  MPI_Request request;
  let_others_start_first();
  if (world_rank == busy) MPI_Irecv(in, size, MPI_BYTE, waiter, 0, WORLD, &request);
  say_started();
  if (world_rank == waiter) {
    MPI_Send(NULL, 0, MPI_BYTE, busy, 1, WORLD);
    MPI_Isend(out, size, MPI_BYTE, busy, 0, WORLD, &request);
  }
  finish_while_others_compute(1, &request);
  MPI_Barrier(WORLD);
  if (world_rank == busy) MPI_Recv(NULL, 0, MPI_BYTE, waiter, 1, WORLD, MPI_STATUS_IGNORE);
  OK(MPI_T_event_handle_free(registration, NULL, NULL));
  CHECK_EQ(calls, world_rank == busy);
}
