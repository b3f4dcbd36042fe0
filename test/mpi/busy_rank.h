// For the tests of asynchronous progress. Include it after harness.h.
//
// A busy rank stays outside MPI until the one rank that waits has finished. So without asynchronous
// progress these tests never end, and none of them depends on how long anything takes.
#pragma once

enum { waiter = 0 };

// All ranks call this together, each with the requests that it has started.
static inline void finish_while_others_compute(int count, MPI_Request *requests) {
  static int round = 0;
  ++round;
  if (world_rank != waiter) await_event(numbered("finished", round));
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  if (world_rank == waiter) signal_event(numbered("finished", round));
}

// Holds the waiter back until the others have started their part, and so have left MPI.
static inline void let_others_start_first(void) {
  static int round = 0;
  ++round;
  for (int rank = 1; rank < world_size && world_rank == waiter; ++rank)
    await_event(numbered("started", round * world_size + rank));
}

static inline void say_started(void) {
  static int round = 0;
  signal_event(numbered("started", ++round * world_size + world_rank));
}
