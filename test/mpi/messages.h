// Messages of known content, for the point-to-point tests. Include it after harness.h.
#pragma once

// In ints: within a cache line, eager, and by rendezvous.
enum { TINY = 2, SHORT = 500, LONG = 200000, UNSET = -1 };
static const int lengths[] = {0, TINY, SHORT, LONG};
enum { LENGTH_COUNT = sizeof lengths / sizeof *lengths };

static int outgoing[LONG];
static int incoming[LONG + 1];

static inline int *message(int length, int seed) {
  for (int index = 0; index < length; ++index) outgoing[index] = seed * LONG + index;
  return outgoing;
}

static inline int *room(void) { return memset(incoming, UNSET, sizeof incoming); }

static inline void check_status(const MPI_Status *status, int source, int tag, int length) {
  int count = -1;
  int cancelled = -1;
  MPI_Get_count(status, MPI_INT, &count);
  MPI_Test_cancelled(status, &cancelled);
  CHECK_EQ(status->MPI_SOURCE, source);
  CHECK_EQ(status->MPI_TAG, tag);
  CHECK_EQ(count, length);
  CHECK_EQ(cancelled, false);
}

static inline void check_incoming(int length, int seed) {
  for (int index = 0; index < length; ++index) CHECK_EQ(incoming[index], seed * LONG + index);
  CHECK_EQ(incoming[length], UNSET);
}

// These two use the tag as the seed.
static inline void send_to(int dest, int tag, int length) {
  MPI_Send(message(length, tag), length, MPI_INT, dest, tag, MPI_COMM_WORLD);
}

static inline void expect_from(int source, int tag, int length) {
  MPI_Status status;
  MPI_Recv(room(), LONG, MPI_INT, source, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  check_status(&status, source, tag, length);
  check_incoming(length, tag);
}

static inline bool is_complete(MPI_Request request) {
  int flag = -1;
  MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
  return flag;
}
