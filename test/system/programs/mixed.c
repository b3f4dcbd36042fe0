// Rounds of messages of seeded sizes, collectives and window accesses among all ranks, with every
// word checked. usage: mixed ROUNDS. With 0 it says "ready", and goes on until "go".
#include "gate.h"

#include <mpi.h>

#include <stdlib.h>
#include <string.h>

enum { MESSAGES = 12, LONGEST = 1 << 19, WINDOW = 1 << 16 };
static unsigned out[MESSAGES][LONGEST], in[MESSAGES][LONGEST], window[WINDOW + 1];
static int rank, size;

static unsigned word(int sender, int message, int index) {
  return 0x9e3779b1U * (index + 1) + 1000003U * message + sender;
}

// All have the same tag, so only their order tells them apart. Every third is strided.
static void pass_messages(int round) {
  const int distance = 1 + round % (size - 1), from = (rank + size - distance) % size;
  unsigned seed = round;
  int lengths[MESSAGES];
  MPI_Request requests[2 * MESSAGES];
  for (int each = 0; each < MESSAGES; ++each) {
    const int stride = each % 3 == 0 ? 2 : 1;
    const int length = lengths[each] = rand_r(&seed) % (LONGEST / stride >> rand_r(&seed) % 18);
    for (int index = 0; index < length; ++index)
      out[each][stride * index] = word(rank, round * MESSAGES + each, index);
    MPI_Datatype type;
    MPI_Type_vector(length, 1, stride, MPI_UNSIGNED, &type);
    MPI_Type_commit(&type);
    MPI_Isend(out[each], 1, type, (rank + distance) % size, 0, MPI_COMM_WORLD, &requests[each]);
    MPI_Irecv(in[each], LONGEST, MPI_UNSIGNED, from, 0, MPI_COMM_WORLD, &requests[MESSAGES + each]);
    MPI_Type_free(&type);
  }
  MPI_Status statuses[2 * MESSAGES];
  MPI_Waitall(2 * MESSAGES, requests, statuses);
  for (int each = 0, length = 0; each < MESSAGES; ++each) {
    MPI_Get_count(&statuses[MESSAGES + each], MPI_UNSIGNED, &length);
    assert(length == lengths[each]);
    for (int index = 0; index < length; ++index)
      assert(in[each][index] == word(from, round * MESSAGES + each, index));
  }
}

// Long enough for TCP to splice it, which it does only while nothing comes the other way.
static void pass_one_way(int round) {
  enum { LENGTH = 1 << 20 };
  static unsigned words[LENGTH];
  MPI_Barrier(MPI_COMM_WORLD);
  for (int index = 0; rank == 0 && index < LENGTH; ++index) words[index] = word(0, round, index);
  if (rank == 0) MPI_Send(words, LENGTH, MPI_UNSIGNED, 1, 2, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(words, LENGTH, MPI_UNSIGNED, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int index = 0; rank == 1 && index < LENGTH; ++index)
    assert(words[index] == word(0, round, index));
}

// From the fifth of these on, TCP splices its own copy. The program's is overwritten at once.
static void pass_stream(int round) {
  enum { COUNT = 24 };
  const int length = 7000 + 997 * (round % 20);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int each = 0; each < COUNT && rank == 0; ++each) {
    for (int index = 0; index < length; ++index) out[0][index] = word(round, each, index);
    MPI_Send(out[0], length, MPI_UNSIGNED, 1, 3, MPI_COMM_WORLD);
  }
  for (int each = 0; each < COUNT && rank == 1; ++each) {
    MPI_Recv(in[0], length, MPI_UNSIGNED, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int index = 0; index < length; ++index) assert(in[0][index] == word(round, each, index));
  }
}

// The window's last word counts the rounds, so an accumulate that is repeated or lost shows.
static void access_window(MPI_Win win, int round) {
  const int target = (rank + 1) % size;
  unsigned count = 0;
  for (int index = 0; index < WINDOW; ++index) out[0][index] = word(rank, round, index);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
  MPI_Put(out[0], WINDOW, MPI_UNSIGNED, target, 0, WINDOW, MPI_UNSIGNED, win);
  MPI_Fetch_and_op(&(unsigned){1}, &count, MPI_UNSIGNED, target, WINDOW, MPI_SUM, win);
  MPI_Win_flush(target, win);
  MPI_Get(in[0], WINDOW, MPI_UNSIGNED, target, 0, WINDOW, MPI_UNSIGNED, win);
  MPI_Win_unlock(target, win);
  assert(count == (unsigned)round);
  for (int index = 0; index < WINDOW; ++index) assert(in[0][index] == out[0][index]);
}

// A short message may be overwritten as soon as it is sent, also if it lies where a window begins.
static void pass_from_window(int round) {
  enum { LENGTH = 10000 };
  MPI_Request request;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Irecv(in[0], LENGTH, MPI_UNSIGNED, (rank + 1) % size, 1, MPI_COMM_WORLD, &request);
  for (int index = 0; index < LENGTH; ++index) window[index] = word(0, round, index);
  MPI_Send(window, LENGTH, MPI_UNSIGNED, (rank + size - 1) % size, 1, MPI_COMM_WORLD);
  memset(window, 0, LENGTH * sizeof window[0]);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int index = 0; index < LENGTH; ++index) assert(in[0][index] == word(0, round, index));
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int rounds = atoi(argv[1]);
  MPI_Win win;
  MPI_Win_create(window, sizeof window, sizeof window[0], MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  for (int round = 0, done = 0; !done; ++round) {
    pass_messages(round);
    if (round % 4 == 0) pass_one_way(round);
    pass_stream(round);
    access_window(win, round);
    pass_from_window(round);
    if (rounds == 0) say_ready(rank);
    done = rounds == 0 ? access("go", F_OK) == 0 : round + 1 == rounds;
    MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Win_free(&win);
  return MPI_Finalize();
}
