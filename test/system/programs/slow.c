// slow SCENE [ARGUMENT]: jobs with a planted cause of slowness, with known counts, or with an early
// end. Most ranks "compute" by sleeping, so that a busy machine does not change the picture. A
// comment that starts with @ names a line for the tests.
#include "gate.h"

#include <mpi.h>

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD

static int rank, size, argument;
static char **words;
static char data[1 << 25], other[1 << 20];

static void compute_ms(int ms) { usleep(1000 * ms); }

static double processor_time(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void burn_ms(double ms) {
  for (const double end = processor_time() + ms / 1000; processor_time() < end;) continue;
}

static void sum(void) {
  double value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, WORLD); // @sum
}

// ---- Causes ----

static void straggler(void) {
  for (int step = 0; step < 20; ++step) {
    compute_ms(rank == argument ? 20 : 2);
    sum();
  }
}

static void balanced(void) {
  for (int step = 0; step < 4; ++step) {
    compute_ms(100);
    MPI_Sendrecv(data, 8192, MPI_BYTE, (rank + 1) % size, 0, other, 8192, MPI_BYTE,
                 (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
    sum();
  }
}

// A good part of the time goes to transfers, and the ranks' steps differ by a few percent.
static void nearly_balanced(void) {
  for (int step = 0; step < 8; ++step) {
    compute_ms(40 + (step + rank) % 3);
    MPI_Sendrecv_replace(data, sizeof data / 2, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, WORLD,
                         MPI_STATUS_IGNORE);
  }
}

static void straggler_in_tests(void) {
  for (int step = 0; step < 10; ++step) {
    MPI_Request request;
    compute_ms(rank == 1 ? 30 : 1);
    MPI_Ibarrier(WORLD, &request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE); // @tested-barrier
  }
}

static void farm(void) {
  for (int step = 0; step < 10; ++step) {
    for (int worker = 1; rank == 0 && worker < size; ++worker)
      MPI_Recv(data, 8, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) compute_ms(30);
    if (rank != 0) MPI_Send(data, 8, MPI_BYTE, 0, 0, WORLD);
  }
}

static void half_are_slow(void) {
  for (int step = 0; step < 10; ++step) {
    compute_ms(rank < size / 2 ? 2 : 30);
    sum();
  }
}

static void turns(void) {
  for (int step = 0; step < 4 * size; ++step) {
    compute_ms(step % size == rank ? 25 : 1);
    sum();
  }
}

// A message passes from rank to rank, and the first is late with it. The argument chooses how the
// others wait.
static void late_sender(void) {
  for (int step = 0; step < 10; ++step) {
    MPI_Request request;
    if (rank == 0) {
      compute_ms(30);
    } else if (argument == 0) {
      MPI_Recv(data, 8, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE); // @late-receive
    } else {
      MPI_Irecv(data, 8, MPI_BYTE, argument == 1 ? MPI_ANY_SOURCE : rank - 1, 0, WORLD, &request);
      if (argument == 1) MPI_Wait(&request, MPI_STATUS_IGNORE); // @late-wait
      for (int done = argument == 1; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE); // @late-test
    }
    if (rank + 1 < size) MPI_Send(data, 8, MPI_BYTE, rank + 1, 0, WORLD);
  }
}

// Rank 0 could compute while rank 1 does, if its send did not have to wait.
static void above_eager_limit(void) {
  for (int step = 0; step < 8; ++step) {
    if (rank == 0) MPI_Send(data, 100000, MPI_BYTE, 1, 0, WORLD); // @rendezvous
    compute_ms(25);
    if (rank == 1) MPI_Recv(data, 100000, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
  }
}

// Weft calls this operation from within MPI_Reduce_local.
static void slow_operation(void *in, void *out, int *length, MPI_Datatype *type) {
  (void)in, (void)out, (void)length, (void)type;
  if (rank == 0) compute_ms(200);
  MPI_Barrier(WORLD); // @nested
}

static void nested(void) {
  MPI_Op op;
  MPI_Op_create(slow_operation, 1, &op);
  MPI_Reduce_local(data, other, 1, MPI_INT, op); // @outer
  MPI_Op_free(&op);
}

static void exchange(int bytes) {
  for (int turn = 0; turn < 2; ++turn)
    if (turn == rank)
      MPI_Send(data, bytes, MPI_BYTE, 1 - rank, 0, WORLD); // @exchange
    else
      MPI_Recv(data, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

// Stops once a quarter of a second has passed.
static void tiny_messages(void) {
  for (double end = MPI_Wtime() + 0.25, left = 1; left > 0;) {
    for (int round = 0; round < 200; ++round) {
      for (int each = 0; each < 50; ++each)
        MPI_Send(data, 8, MPI_BYTE, 1 - rank, 0, WORLD); // @tiny
      for (int each = 0; each < 50; ++each)
        MPI_Recv(data, 8, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    left = end - MPI_Wtime();
    MPI_Bcast(&left, 1, MPI_DOUBLE, 0, WORLD);
  }
}

static void large_messages(void) {
  for (int step = 0; step < 10; ++step) exchange(sizeof data);
}

static void overloaded_receiver(void) {
  for (int message = 0; message < (rank == 0 ? size - 1 : 1) * 80; ++message)
    if (rank == 0) {
      MPI_Recv(data, 65536, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
      compute_ms(1);
    } else {
      MPI_Send(data, 65536, MPI_BYTE, 0, 0, WORLD); // @to-hub
    }
}

static void crowded(void) {
  for (int step = 0; step < 5; ++step) {
    burn_ms(10);
    sum();
  }
}

// The sender computes while its message is under way.
static void overlap(void) {
  for (int step = 0; step < 3; ++step) {
    MPI_Request request;
    MPI_Barrier(WORLD);
    if (rank == 0) {
      MPI_Isend(data, 1 << 22, MPI_BYTE, 1, 0, WORLD, &request);
      compute_ms(50);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(data, 1 << 22, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
      compute_ms(45);
    }
  }
}

// ---- Counts ----

#if MPI_VERSION >= 4
// For three ranks.
static void counts(void) {
  const int next = (rank + 1) % 3, previous = (rank + 2) % 3;
  MPI_Request requests[40];
  MPI_Comm ring;
  MPI_Comm_split(WORLD, 0, -rank, &ring);
  MPI_Comm_set_name(ring, words[2] != NULL ? words[2] : "ring");
  for (int each = 0; each < 20; ++each) {
    MPI_Irecv(data + 1000 * each, 1000, MPI_BYTE, MPI_ANY_SOURCE, 0, ring, requests + each); // @any
    MPI_Isend(other, 25, MPI_INT, 2 - next, 0, ring, requests + 20 + each); // @isend
  }
  MPI_Comm_free(&ring);
  MPI_Waitall(40, requests, MPI_STATUSES_IGNORE);
  MPI_Send(data, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD); // @to-nobody

  MPI_Send_init(other, 7, MPI_BYTE, next, 1, WORLD, requests);
  MPI_Recv_init(data, 99, MPI_BYTE, previous, 1, WORLD, requests + 1);
  MPI_Allreduce_init(other, data + 128, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, requests + 2);
  MPI_Psend_init(other, 2, 5, MPI_INT, next, 2, WORLD, MPI_INFO_NULL, requests + 3);
  MPI_Precv_init(data + 256, 2, 5, MPI_INT, previous, 2, WORLD, MPI_INFO_NULL, requests + 4);
  for (int round = 0; round < 5; ++round) {
    MPI_Startall(5, requests); // @start
    MPI_Pready_range(0, 1, requests[3]);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
  }
  for (int each = 0; each < 5; ++each) MPI_Request_free(requests + each);

  MPI_Message message;
  MPI_Send(other, 11, MPI_BYTE, next, 3, WORLD);
  MPI_Mprobe(MPI_ANY_SOURCE, 3, WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(data, 99, MPI_BYTE, &message, MPI_STATUS_IGNORE);  // @matched
  MPI_Irecv(data, 99, MPI_BYTE, previous, 4, WORLD, requests); // @cancelled
  MPI_Cancel(requests);
  MPI_Wait(requests, MPI_STATUS_IGNORE);

  MPI_Bcast(data, 100, MPI_INT, 1, WORLD);                          // @bcast
  MPI_Gather(other, 10, MPI_BYTE, data, 10, MPI_BYTE, 2, WORLD);    // @gather
  MPI_Alltoall(other, 1000, MPI_BYTE, data, 1000, MPI_BYTE, WORLD); // @alltoall

  MPI_Win window;
  MPI_Win_create(data, 4096, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(other, 30, MPI_BYTE, next, 0, 30, MPI_BYTE, window);         // @put
  MPI_Get(other + 100, 50, MPI_BYTE, next, 100, 50, MPI_BYTE, window); // @get
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}
#endif

static void pauses(void) {
  MPI_Request request;
  for (int phase = 0; phase < 3; ++phase) {
    MPI_Pcontrol(phase != 1);
    for (int step = 0; step < (phase == 1 ? 100 : 5); ++step) exchange(8);
    compute_ms(phase == 1 ? 300 : 0);
    if (phase == 1) MPI_Send_init(data, 6, MPI_BYTE, 1 - rank, 1, WORLD, &request);
  }
  MPI_Start(&request); // @made-in-pause
  MPI_Recv(other, 6, MPI_BYTE, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

static void *exchange_on_own_tag(void *tag) {
  for (int step = 0; step < 200; ++step) {
    int in = 0;
    MPI_Sendrecv(&step, 1, MPI_INT, 1 - rank, *(int *)tag, &in, 1, MPI_INT, 1 - rank, *(int *)tag,
                 WORLD, MPI_STATUS_IGNORE);
  }
  return NULL;
}

static void threads(void) {
  pthread_t started[3];
  int tags[] = {0, 1, 2};
  for (int each = 0; each < 3; ++each)
    pthread_create(started + each, NULL, exchange_on_own_tag, tags + each);
  for (int each = 0; each < 3; ++each) pthread_join(started[each], NULL);
}

// Prints how many KiB the process has grown in the last nine tenths of its rounds, each of which
// has its own tag, requests and communicator.
static void long_run(void) {
  struct rusage early, late;
  for (int round = 0; round < argument; ++round) {
    if (round == argument / 10) getrusage(RUSAGE_SELF, &early);
    MPI_Comm copy;
    MPI_Request requests[2];
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Irecv(data, 8, MPI_BYTE, MPI_ANY_SOURCE, round, copy, requests);
    MPI_Isend(other, 8, MPI_BYTE, 0, round, copy, requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&copy);
  }
  getrusage(RUSAGE_SELF, &late);
  printf("%ld\n", late.ru_maxrss - early.ru_maxrss);
}

// The second receive is completed first.
static void out_of_order(void) {
  MPI_Request requests[2];
  for (int each = 0; each < 2; ++each)
    if (rank == 0)
      MPI_Send(data, 1, MPI_BYTE, 1, 0, WORLD);
    else
      MPI_Irecv(data + each, 1, MPI_BYTE, 0, 0, WORLD, requests + each);
  for (int each = 1; rank == 1 && each >= 0; --each) MPI_Wait(requests + each, MPI_STATUS_IGNORE);
}

static void ping_pong(void) {
  for (int step = 0; step < argument; ++step) exchange(8);
}

static void spawns(void) {
  MPI_Comm others;
  MPI_Comm_get_parent(&others);
  if (others == MPI_COMM_NULL)
    MPI_Comm_spawn(words[0], words + 1, 2, MPI_INFO_NULL, 0, WORLD, &others, MPI_ERRCODES_IGNORE);
  MPI_Barrier(others);
  MPI_Comm_disconnect(&others);
}

// ---- Early ends ----

// After ten sums the rank of the argument ends in the way of the next word. Of the others, one
// waits for it and the rest compute.
static void ends(void) {
  for (int step = 0; step < 10; ++step) sum();
  const char *how = words[3];
  if (rank == (argument + 1) % size)
    MPI_Recv(data, 1, MPI_BYTE, argument, 0, WORLD, MPI_STATUS_IGNORE); // @forever
  if (rank == argument) {
    compute_ms(100);
    say("ready");
    if (strcmp(how, "MPI_Abort") == 0) MPI_Abort(WORLD, 7);
    if (strcmp(how, "error") == 0) MPI_Send(data, -1, MPI_BYTE, 0, 0, WORLD);
    if (strcmp(how, "abort") == 0) abort();
    if (strcmp(how, "crash") == 0) raise(SIGSEGV);
    if (strcmp(how, "bad_buffer") == 0) MPI_Send((void *)8192, 64, MPI_BYTE, 2, 0, WORLD);
    if (strcmp(how, "exit") == 0) exit(7);
    if (strcmp(how, "kill") == 0) raise(SIGKILL);
    if (strcmp(how, "sleep") == 0 && sleep(1000) != 0) say("ran-on");
  }
  compute_until_go();
}

static void deadlock(void) {
  MPI_Recv(data, 1, MPI_BYTE, (rank + 1) % size, 0, WORLD, MPI_STATUS_IGNORE); // @deadlock
}

#define SCENE(name)                                                                                \
  if (strcmp(argv[1], #name) == 0) name()

int main(int argc, char **argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv,
                  strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  words = argv;
  argument = argc > 2 ? atoi(argv[2]) : 0;
  SCENE(straggler);
  SCENE(balanced);
  SCENE(nearly_balanced);
  SCENE(straggler_in_tests);
  SCENE(farm);
  SCENE(half_are_slow);
  SCENE(turns);
  SCENE(late_sender);
  SCENE(above_eager_limit);
  SCENE(tiny_messages);
  SCENE(large_messages);
  SCENE(overloaded_receiver);
  SCENE(crowded);
  SCENE(overlap);
#if MPI_VERSION >= 4
  SCENE(counts);
#endif
  SCENE(pauses);
  SCENE(threads);
  SCENE(nested);
  SCENE(long_run);
  SCENE(out_of_order);
  SCENE(ping_pong);
  SCENE(spawns);
  SCENE(ends);
  SCENE(deadlock);
  return MPI_Finalize();
}
