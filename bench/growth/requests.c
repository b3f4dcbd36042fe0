// Many requests at once.
#include "growth.h"

#define WORLD MPI_COMM_WORLD

static MPI_Request *post_receives(int size, int source, bool own_tags) {
  MPI_Request *requests = allocate(size, sizeof(MPI_Request));
  int *values = allocate(size, sizeof(int));
  for (int index = 0; index < size; ++index)
    MPI_Irecv(&values[index], 1, MPI_INT, source, own_tags ? index : 0, WORLD, &requests[index]);
  return requests;
}

static MPI_Request *post_sends(int size, int dest, bool synchronous) {
  static const int value = 1;
  MPI_Request *requests = allocate(size, sizeof(MPI_Request));
  for (int index = 0; index < size; ++index)
    (synchronous ? MPI_Issend : MPI_Isend)(&value, 1, MPI_INT, dest, 0, WORLD, &requests[index]);
  return requests;
}

// ---- Cancelling, in a scattered order ----

static double cancel_all(int size, MPI_Request *requests) {
  start_clock();
  if (world_rank == 0) {
    const long prime = 7919;
    for (int step = 0; step < size; ++step) MPI_Cancel(&requests[step * prime % size]);
    MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Barrier(WORLD);
  return elapsed_ms();
}

CASE(cancel_receives, .size = 5000) { return cancel_all(size, post_receives(size, 0, false)); }

CASE(cancel_wildcard_receives, .size = 5000) {
  return cancel_all(size, post_receives(size, MPI_ANY_SOURCE, true));
}

CASE(cancel_sends_to_self, .size = 5000) { return cancel_all(size, post_sends(size, 0, true)); }

CASE(cancel_sends, .size = 5000, .ranks = 2) {
  return cancel_all(size, world_rank == 0 ? post_sends(size, 1, true) : NULL);
}

// ---- Completing ----

// Makes one call, and returns how many requests that has completed.
typedef int completer(int size, MPI_Request *requests, int *indices);

static int by_waitall(int size, MPI_Request *requests, int *indices) {
  (void)indices;
  MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
  return size;
}

static int by_testall(int size, MPI_Request *requests, int *indices) {
  (void)indices;
  int flag = 0;
  MPI_Testall(size, requests, &flag, MPI_STATUSES_IGNORE);
  return flag ? size : 0;
}

static int by_waitsome(int size, MPI_Request *requests, int *indices) {
  int count = 0;
  MPI_Waitsome(size, requests, &count, indices, MPI_STATUSES_IGNORE);
  return count;
}

static int by_testsome(int size, MPI_Request *requests, int *indices) {
  int count = 0;
  MPI_Testsome(size, requests, &count, indices, MPI_STATUSES_IGNORE);
  return count;
}

static int by_waitany(int size, MPI_Request *requests, int *indices) {
  MPI_Waitany(size, requests, indices, MPI_STATUS_IGNORE);
  return 1;
}

static int by_testany(int size, MPI_Request *requests, int *indices) {
  int flag = 0;
  MPI_Testany(size, requests, indices, &flag, MPI_STATUS_IGNORE);
  return flag;
}

// Rank 0 has a request for each of many messages, which it sends or receives.
static double complete_stream(int size, completer *complete, bool sending) {
  int *indices = allocate(size, sizeof(int));
  MPI_Request *requests = NULL;
  if (world_rank == 0 && !sending) requests = post_receives(size, 1, false);
  start_clock();
  if (world_rank == 0 && sending) requests = post_sends(size, 1, true);
  for (int done = 0, value = 0; done < size;) {
    if (world_rank == 0) {
      done += complete(size, requests, indices);
      continue;
    }
    if (sending) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (!sending) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
    ++done;
  }
  return elapsed_ms();
}

CASE(waitall, .size = 10000, .ranks = 2) { return complete_stream(size, by_waitall, false); }
CASE(testall, .size = 10000, .ranks = 2) { return complete_stream(size, by_testall, false); }
CASE(waitsome, .size = 10000, .ranks = 2) { return complete_stream(size, by_waitsome, false); }
CASE(testsome, .size = 10000, .ranks = 2) { return complete_stream(size, by_testsome, false); }
CASE(waitany, .size = 5000, .ranks = 2) { return complete_stream(size, by_waitany, false); }
CASE(testany, .size = 5000, .ranks = 2) { return complete_stream(size, by_testany, false); }
CASE(testall_sends, .size = 10000, .ranks = 2) { return complete_stream(size, by_testall, true); }
CASE(waitsome_sends, .size = 10000, .ranks = 2) { return complete_stream(size, by_waitsome, true); }

CASE(testall_after_each_message, .size = 5000) {
  MPI_Request *requests = post_receives(size, 0, false);
  start_clock();
  for (int index = 0; index < size; ++index) {
    MPI_Send(&index, 1, MPI_INT, 0, 0, WORLD);
    require(by_testall(size, requests, NULL) == (index == size - 1 ? size : 0), "the right flag");
  }
  return elapsed_ms();
}

CASE(freed_requests, .size = 10000) {
  start_clock();
  MPI_Request *requests = post_receives(size, 0, false);
  for (int index = 0; index < size; ++index) MPI_Request_free(&requests[index]);
  MPI_Waitall(size, post_sends(size, 0, true), MPI_STATUSES_IGNORE);
  return elapsed_ms();
}

CASE(nonblocking_barriers, .size = 2000, .ranks = 2) {
  MPI_Request *requests = allocate(size, sizeof(MPI_Request));
  start_clock();
  for (int index = 0; index < size; ++index) MPI_Ibarrier(WORLD, &requests[index]);
  MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
  return elapsed_ms();
}

CASE(buffered_sends, .size = 10000, .ranks = 2) {
  int bytes = size * (int)(sizeof(int) + MPI_BSEND_OVERHEAD);
  void *buffer = allocate(bytes, 1);
  MPI_Buffer_attach(buffer, bytes);
  start_clock();
  for (int index = 0; index < size && world_rank == 0; ++index)
    MPI_Bsend(&index, 1, MPI_INT, 1, 0, WORLD);
  MPI_Barrier(WORLD);
  if (world_rank == 1) MPI_Waitall(size, post_receives(size, 0, false), MPI_STATUSES_IGNORE);
  MPI_Buffer_detach((void *)&buffer, &bytes);
  return elapsed_ms();
}

#if MPI_VERSION >= 4
static double exchange_partitions(int pairs, int partitions) {
  MPI_Request *requests = allocate(2 * (size_t)pairs, sizeof(MPI_Request));
  MPI_Request *sends = requests + pairs;
  int *out = allocate(partitions, sizeof(int));
  int *in = allocate((size_t)pairs * partitions, sizeof(int));
  start_clock();
  for (int pair = 0; pair < pairs; ++pair, in += partitions) {
    MPI_Precv_init(in, partitions, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &requests[pair]);
    MPI_Psend_init(out, partitions, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &sends[pair]);
  }
  MPI_Startall(2 * pairs, requests);
  for (int pair = 0; pair < pairs; ++pair)
    for (int partition = 0, arrived = 0; partition < partitions; ++partition) {
      MPI_Pready(partition, sends[pair]);
      MPI_Parrived(requests[pair], partition, &arrived);
    }
  MPI_Waitall(2 * pairs, requests, MPI_STATUSES_IGNORE);
  for (int index = 0; index < 2 * pairs; ++index) MPI_Request_free(&requests[index]);
  return elapsed_ms();
}

CASE(partitions, .size = 20000) { return exchange_partitions(1, size); }
CASE(partitioned_requests, .size = 1000) { return exchange_partitions(size, 2); }
#endif
