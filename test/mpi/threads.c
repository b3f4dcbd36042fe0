// MPI_THREAD_MULTIPLE.
#include "harness.h"

#include <pthread.h>

enum { thread_count = 4 };

static MPI_Comm parents[thread_count];

static int next_rank(void) { return (world_rank + 1) % world_size; }
static int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }

static void (*thread_body)(int thread);

static void *enter_thread(void *number) {
  int is_main = 1;
  MPI_Is_thread_main(&is_main);
  CHECK(!is_main);
  thread_body(*(int *)number);
  return NULL;
}

static void run_threads(int count, void (*body)(int thread)) {
  pthread_t threads[thread_count];
  int numbers[thread_count];
  thread_body = body;
  for (int i = 0; i < count; ++i) {
    numbers[i] = i;
    CHECK_EQ(pthread_create(&threads[i], NULL, enter_thread, &numbers[i]), 0);
  }
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void check_cancelled(MPI_Request *request) {
  MPI_Status status;
  int cancelled = 0;
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(cancelled);
}

// Passes `label` round the ring with wildcards, so that any other thread's message would be taken.
static void use_and_free(MPI_Comm comm, int label) {
  int heard = -1;
  MPI_Request requests[2];
  MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
  MPI_Issend(&label, 1, MPI_INT, next_rank(), 0, comm, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  CHECK_EQ(heard, label);

  MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
  MPI_Allreduce(MPI_IN_PLACE, &label, 1, MPI_INT, MPI_SUM, comm);
  CHECK_EQ(label, heard * world_size);
  MPI_Cancel(&requests[0]);
  check_cancelled(&requests[0]);
  MPI_Comm_free(&comm);
}

static void create_in_every_way(int thread) {
  MPI_Group everyone;
  MPI_Comm_group(MPI_COMM_WORLD, &everyone);
  for (int round = 0; round < scaled(60); ++round) {
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;
    switch ((round + thread) % 4) {
    case 0: MPI_Comm_dup(parents[thread], &comm); break;
    case 1: MPI_Comm_idup(parents[thread], &comm, &request); break;
    case 2: MPI_Comm_split(parents[thread], 0, world_rank, &comm); break;
    default: MPI_Comm_create_group(MPI_COMM_WORLD, everyone, thread, &comm);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use_and_free(comm, round * thread_count + thread);
  }
  MPI_Group_free(&everyone);
}

TEST(threads_create_and_use_communicators_at_once, .ranks = "1 3",
     .thread_level = MPI_THREAD_MULTIPLE) {
  for (int i = 0; i < thread_count; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
  run_threads(thread_count, create_in_every_way);
}

// Each rank finishes its own thread's split before it starts the other, which its peer began first.
static void split_crosswise(int thread) {
  MPI_Comm comm;
  if (thread == world_rank)
    signal_event(numbered("splitting", world_rank));
  else
    await_event(numbered("splitting", thread));
  MPI_Comm_split(parents[thread], 0, 0, &comm);
  use_and_free(comm, thread);
}

TEST(a_blocked_creation_holds_up_no_other, .ranks = "2", .thread_level = MPI_THREAD_MULTIPLE) {
  for (int i = 0; i < 2; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
  run_threads(2, split_crosswise);
}

// Small and large in turn, on one communicator, with a tag for each thread.
static void stream_by_tag(int thread) {
  enum { large = 50000 };
  int *out = calloc(large, sizeof *out);
  int *in = calloc(large, sizeof *in);
  for (int round = 0; round < scaled(200); ++round) {
    const int count = round % 10 == 0 ? large : 1;
    out[0] = out[count - 1] = round * thread_count + thread;
    MPI_Sendrecv(out, count, MPI_INT, next_rank(), thread, in, large, MPI_INT, previous_rank(),
                 thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(in[0], out[0]);
    CHECK_EQ(in[count - 1], out[0]);
  }
  free(in);
  free(out);
}

TEST(threads_share_a_communicator_without_crossing, .ranks = "2",
     .thread_level = MPI_THREAD_MULTIPLE) {
  run_threads(thread_count, stream_by_tag);
}

static MPI_Request hopeless;

static void wait_or_release(int thread) {
  int number = 7;
  if (thread == 0) {
    MPI_Request request = hopeless;
    signal_event("waiting");
    check_cancelled(&request);
    signal_event("receiving");
    MPI_Recv(&number, 1, MPI_INT, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK_EQ(number, 8);
    return;
  }
  // The naps only make it likely that the other thread is asleep; either order must work.
  await_event("waiting");
  usleep(50000);
  MPI_Cancel(&hopeless);
  await_event("receiving");
  usleep(50000);
  ++number;
  MPI_Send(&number, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
}

TEST(a_cancel_or_a_send_wakes_a_sleeping_thread, .ranks = "1",
     .thread_level = MPI_THREAD_MULTIPLE) {
  MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &hopeless);
  run_threads(2, wait_or_release);
}

static void probe_once(int thread) {
  int arrived = -1;
  MPI_Iprobe(0, thread, MPI_COMM_SELF, &arrived, MPI_STATUS_IGNORE);
  CHECK_EQ(arrived, 0);
}

static int join_probing_threads(MPI_Comm comm, int keyval, void *joined, void *extra) {
  (void)comm, (void)keyval, (void)extra;
  run_threads(2, probe_once);
  *(bool *)joined = true;
  return MPI_SUCCESS;
}

TEST(a_callback_may_wait_for_threads_that_use_mpi, .ranks = "1", .transports = "sm",
     .thread_level = MPI_THREAD_MULTIPLE) {
  int keyval = 0;
  bool joined = false;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, join_probing_threads, &keyval, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, &joined);
  MPI_Comm_delete_attr(MPI_COMM_SELF, keyval);
  CHECK(joined);
}

static void add_and_remove_codes(int thread) {
  const int error_class = MPI_ERR_BUFFER + thread;
  for (int round = 0; round < scaled(50000); ++round) {
    int code = 0;
    MPI_Add_error_code(error_class, &code);
    CHECK_ERROR(code, error_class);
    MPI_Remove_error_code(code);
  }
}

TEST(error_codes_are_safe_at_every_thread_level, .ranks = "1", .transports = "sm",
     .thread_level = MPI_THREAD_FUNNELED) {
  run_threads(thread_count, add_and_remove_codes);
}
