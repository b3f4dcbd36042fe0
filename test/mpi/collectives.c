// Every collective in every form, with the components that a user gets by default.
#include "harness.h"

#include "collective_model.h"

static void run_every_kind(enum form form, int last_kind, MPI_Comm comm) {
  static const int lengths[] = {0, 1, 14, 701};
  for (int kind = 0; kind <= last_kind; ++kind)
    for (int length = 0; length < 4; ++length) run_variants(kind, form, lengths[length], comm);
}

TEST(blocking_calls_give_the_models_results, .ranks = "1 2 5") {
  run_every_kind(BLOCKING, EXSCAN, MPI_COMM_WORLD);
}

TEST(nonblocking_calls_give_the_models_results, .ranks = "1 2 5") {
  run_every_kind(NONBLOCKING, EXSCAN, MPI_COMM_WORLD);
}

TEST(persistent_calls_give_the_models_results_at_each_start, .ranks = "1 2 5") {
  run_every_kind(PERSISTENT, EXSCAN, MPI_COMM_WORLD);
}

TEST(calls_cross_an_intercommunicator, .ranks = "2 5") {
  MPI_Comm side;
  MPI_Comm inter;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, world_rank, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, 1 - world_rank % 2, 0, &inter);
  for (int form = 0; form < FORM_COUNT; ++form) run_every_kind(form, REDUCE_SCATTER_BLOCK, inter);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

// The default thresholds are powers of two, but for the 48 bytes that share a line with their mark.
static void run_around(enum kind kind, int bytes) {
  for (int words = bytes / 4 - 1; words <= bytes / 4 + 1; ++words)
    run_trial((struct trial){kind, BLOCKING, words % FLAVOUR_COUNT, words / 2 % 2, words, words},
              MPI_COMM_WORLD);
}

TEST(lengths_on_both_sides_of_each_threshold_are_right, .ranks = "2 3 5") {
  static const enum kind kinds[] = {ALLREDUCE, BCAST,    REDUCE,
                                    ALLGATHER, ALLTOALL, REDUCE_SCATTER_BLOCK};
  for (int index = 0; index < 6; ++index) {
    run_around(kinds[index], 48);
    for (int bytes = 64; bytes <= (index < 3 ? 1 << 20 : 1 << 17); bytes *= 2)
      run_around(kinds[index], bytes);
  }
}

TEST(large_teams_change_algorithm_and_stay_right, .ranks = "17 33", .transports = "sm",
     .params = "coll_sm_warm_up_calls=0") {
  for (int kind = 0; kind < KIND_COUNT; ++kind)
    for (int words = 3; words < 400; words += 297)
      run_trial((struct trial){kind, kind % 2, ORDERED, false, words, kind}, MPI_COMM_WORLD);
  run_trial((struct trial){BCAST, .words = 70000, .salt = 9}, MPI_COMM_WORLD);
}

static struct trial assorted(int index, enum form form) {
  static const int lengths[] = {2, 0, 13, 9000, 600};
  return (struct trial){index % KIND_COUNT, form, index % FLAVOUR_COUNT, index % 2,
                        lengths[index % 5], index};
}

TEST(many_outstanding_calls_complete_in_any_order, .ranks = "2 4") {
  enum { COUNT = 300 };
  struct call *calls[COUNT];
  for (int index = 0; index < COUNT; ++index) {
    calls[index] = prepare(assorted(index, NONBLOCKING), MPI_COMM_WORLD);
    issue(calls[index]);
    if (index % 100 == 99) run_trial(assorted(index / 9, BLOCKING), MPI_COMM_WORLD);
  }
  for (int step = 0; step < COUNT; ++step) {
    struct call *call = calls[world_rank % 2 ? step : COUNT - 1 - step];
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    verify(call);
    release(call);
  }
}

// Often enough for them to get shared memory, and too many for all to get it.
TEST(ranks_may_start_persistent_calls_in_different_orders, .ranks = "2 4",
     .params = "coll_sm_warm_up_starts=2 coll_sm_team_limit=8") {
  enum { COUNT = 3 * KIND_COUNT, STARTS = 5 };
  struct call *calls[COUNT];
  for (int index = 0; index < COUNT; ++index)
    issue(calls[index] = prepare(assorted(index, PERSISTENT), MPI_COMM_WORLD));
  for (int start = 0; start < STARTS; ++start) {
    for (int index = 0; index < COUNT; ++index) fill(calls[index]);
    for (int step = 0; step < COUNT; ++step)
      MPI_Start(&calls[(world_rank + start) % 2 ? step : COUNT - 1 - step]->request);
    for (int index = 0; index < COUNT; ++index) {
      MPI_Wait(&calls[index]->request, MPI_STATUS_IGNORE);
      verify(calls[index]);
    }
  }
  for (int index = 0; index < COUNT; ++index) release(calls[index]);
}

static int shared_mappings(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (char line[PATH_MAX]; fgets(line, sizeof line, maps);) count += !!strstr(line, "memfd:weft");
  fclose(maps);
  return count;
}

TEST(a_persistent_call_has_shared_memory_from_its_warm_up_until_it_is_freed, .ranks = "2",
     .transports = "sm", .params = "coll_sm_warm_up_starts=16") {
  MPI_Barrier(MPI_COMM_WORLD);
  const int before = shared_mappings();
  for (int plan = 0; plan < 40; ++plan) {
    MPI_Request request;
    int term = 0, sum = 0;
    MPI_Allreduce_init(&term, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (term = 0; term < 20; ++term) {
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      CHECK_EQ(sum, term * world_size);
    }
    CHECK_EQ(shared_mappings(), before + world_size);
    MPI_Request_free(&request);
    CHECK_EQ(shared_mappings(), before);
  }
}

TEST(a_root_that_runs_ahead_overwrites_nothing, .ranks = "2 3") {
  for (int index = 0; index < 20; ++index) MPI_Barrier(MPI_COMM_WORLD);
  for (int kind = BCAST; kind <= REDUCE; kind += REDUCE - BCAST)
    for (int index = 0; index < 400; ++index)
      run_trial((struct trial){kind, .words = index < 200 ? index % 20 : index * 10,
                               .salt = index * 2 * world_size},
                MPI_COMM_WORLD);
}

// Rank 1 finishes its gathers and waits for rank 2, which may still need their space.
TEST(a_rank_that_has_left_its_gathers_holds_nobody_back, .ranks = "3", .transports = "sm",
     .params = "coll_sm_warm_up_calls=0 coll_sm_ring_size=4KiB") {
  MPI_Barrier(MPI_COMM_WORLD);
  for (int calls = 1; calls < 150; calls += 7) {
    for (int index = 0; index < calls; ++index)
      run_trial((struct trial){GATHER, .words = calls % 2 ? index % 3 * 120 : 1}, MPI_COMM_WORLD);
    if (world_rank == 1) MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (world_rank == 2) MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  }
}

TEST(nobody_leaves_a_barrier_before_all_have_entered, .ranks = "2 5") {
  for (int round = 0; round < 40; ++round) {
    MPI_Request request = MPI_REQUEST_NULL;
    signal_event(numbered("entered", round * world_size + world_rank));
    IN_FORM(round % 2, &request, Barrier, Ibarrier, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int rank = 0; rank < world_size; ++rank)
      CHECK(event_happened(numbered("entered", round * world_size + rank)));
  }
}

TEST(starting_a_nonblocking_call_waits_for_nobody, .ranks = "3") {
  for (int index = 0; index < 3 * KIND_COUNT; ++index) {
    struct call *call = prepare(assorted(index, NONBLOCKING), MPI_COMM_WORLD);
    if (world_rank > 0) await_event(numbered("started", index));
    issue(call);
    if (world_rank == 0) signal_event(numbered("started", index));
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    verify(call);
    release(call);
  }
}

TEST(a_call_advances_while_its_rank_waits_for_a_message, .ranks = "3") {
  for (int index = 0; index < 3 * KIND_COUNT; ++index) {
    struct call *call = prepare(assorted(index, NONBLOCKING), MPI_COMM_WORLD);
    issue(call);
    if (world_rank == 0)
      MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    if (world_rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    verify(call);
    release(call);
  }
}

TEST(a_call_outlives_the_handles_that_it_was_given, .ranks = "3") {
  MPI_Comm comm;
  MPI_Datatype type;
  MPI_Request request;
  int values[4] = {world_rank, -1, world_rank, -1};
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  for (int index = 0; index < 20; ++index) MPI_Barrier(comm);
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  if (world_rank == 2) await_event("freed");
  MPI_Ibcast(values, 1, type, 2, comm, &request);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
  if (world_rank == 0) signal_event("freed");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(memcmp(values, (int[]){2, -1, 2, -1}, sizeof values) == 0);
}

TEST(allreduce_gives_every_rank_the_same_bits, .ranks = "2 3 6") {
  for (int count = 1; count < 200000; count = count * 3 + 1)
    for (int form = 0; form < FORM_COUNT; ++form) {
      double *sums = malloc(2 * sizeof(double) * count);
      double *first_ranks = sums + count;
      // Terms of unlike sizes, whose sum depends on the order of the additions.
      for (int index = 0; index < count; ++index)
        sums[index] = (1 << (world_rank * 7 + index) % 30) / (3.0 + index + world_rank);
      MPI_Request request = MPI_REQUEST_NULL;
      IN_FORM(form, &request, Allreduce, Iallreduce, MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM,
              MPI_COMM_WORLD);
      if (form == PERSISTENT) MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      if (form == PERSISTENT) MPI_Request_free(&request);
      if (world_rank == 0) memcpy(first_ranks, sums, sizeof(double) * count);
      MPI_Bcast(first_ranks, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
      for (int index = 0; index < count; ++index) CHECK_NEAR(sums[index], first_ranks[index], 0);
      free(sums);
    }
}

TEST(a_short_buffer_is_reported_and_not_overrun, .ranks = "2", .mistakes = "collective-mismatch") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int round = 0; round < 20; ++round) {
    int values[2] = {world_rank, world_rank};
    CHECK_ERROR(MPI_Bcast(values, 2 - world_rank, MPI_INT, 0, MPI_COMM_WORLD),
                world_rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    CHECK_EQ(values[1], world_rank);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// The rounds outlast the switch from messages to shared memory.
TEST(a_reduction_reports_an_operand_that_is_too_short, .ranks = "2",
     .mistakes = "collective-mismatch") {
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int values[2] = {1, 1};
  int sums[2];
  for (int round = 0; round < 20; ++round) {
    CHECK_ERROR(MPI_Reduce(values, sums, 2 - world_rank, MPI_INT, MPI_SUM, 0, comm),
                world_rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_ERROR(MPI_Allreduce(values, sums, 2 - world_rank, MPI_INT, MPI_SUM, comm),
                MPI_ERR_TRUNCATE);
    const int code = MPI_Scan(values, sums, 1 + world_rank, MPI_INT, MPI_SUM, comm);
    if (world_rank == 1) CHECK_ERROR(code, MPI_ERR_TRUNCATE);
  }
}

// A short broadcast lets its root go at once, unless a barrier holds it.
static void check_that_only_each_third_call_waits(void) {
  for (int call = 1; call <= 9; ++call) {
    const bool waits = call % 3 == 0;
    if (world_rank == 1 && !waits) await_event(numbered("left", call));
    if (world_rank == 1) signal_event(numbered("entered", call));
    run_trial((struct trial){BCAST, .words = 1}, MPI_COMM_WORLD);
    if (world_rank == 0) CHECK_EQ(event_happened(numbered("entered", call)), waits);
    if (world_rank == 0) signal_event(numbered("left", call));
  }
  run_every_kind(BLOCKING, EXSCAN, MPI_COMM_WORLD);
}

TEST(sync_adds_a_barrier_before_each_nth_call, .ranks = "2",
     .params = "coll_sync_barrier_before=3") {
  check_that_only_each_third_call_waits();
}

TEST(sync_adds_a_barrier_after_each_nth_call, .ranks = "2", .params = "coll_sync_barrier_after=3") {
  check_that_only_each_third_call_waits();
}

TEST(large_count_forms_take_their_wider_arrays, .ranks = "2") {
  const MPI_Count counts[] = {1, 1};
  const MPI_Aint reversed[] = {1, 0};
  const MPI_Aint reversed_bytes[] = {sizeof(int), 0};
  const MPI_Datatype types[] = {MPI_INT, MPI_INT};
  const int own[] = {10 * world_rank, 10 * world_rank + 1};
  int got[2];
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Allgatherv_c(own, 1, MPI_INT, got, counts, reversed, MPI_INT, comm);
  CHECK(got[0] == 10 && got[1] == 0);
  MPI_Scatterv_c(own, counts, reversed, MPI_INT, got, 1, MPI_INT, 1, comm);
  CHECK_EQ(got[0], 11 - world_rank);
  MPI_Gatherv_c(own + 1, 1, MPI_INT, got, counts, reversed, MPI_INT, 1, comm);
  CHECK(world_rank == 0 || (got[0] == 11 && got[1] == 1));
  MPI_Reduce_scatter_c(own, got, counts, MPI_INT, MPI_SUM, comm);
  CHECK_EQ(got[0], 10 + 2 * world_rank);
  MPI_Alltoallv_c(own, counts, reversed, MPI_INT, got, counts, reversed, MPI_INT, comm);
  CHECK(got[0] == 11 - world_rank && got[1] == 1 - world_rank);
  MPI_Alltoallw_c(MPI_IN_PLACE, NULL, NULL, NULL, got, counts, reversed_bytes, types, comm);
  CHECK(memcmp(got, own, sizeof own) == 0);
}

// The standard asks for one order, but other libraries do not, and mpi4py's tests count on that.
TEST(a_nonblocking_collective_may_start_on_either_side_of_a_blocking_one, .ranks = "3") {
  for (int round = 0; round < 40; ++round) {
    const bool early = round % world_size == world_rank;
    int sum = 0;
    MPI_Request request;
    if (!early) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (early) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(sum, round * world_size);
  }
}
