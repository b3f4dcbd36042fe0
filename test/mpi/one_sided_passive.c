// Epochs of which the target knows nothing: locks, atomicity, progress and floods.
#include "harness.h"
#include "windows.h"

#include <pthread.h>
#include <signal.h>

static const int one = 1;

TEST(operations_complete_while_their_target_computes, .ranks = "2") {
  enum { count = 40000 };
  static int sent[count], fetched[count];
  fill_numbers(sent, count, 5);
  FOR_EACH_WINDOW(window, sizeof sent) {
    if (world_rank == 1) {
      signal_event(numbered("away", flavour));
      await_event(numbered("done", flavour));
      MPI_Win_sync(window.win);
      CHECK_EQ(*(int *)window.memory, 6);
      continue;
    }
    await_event(numbered("away", flavour));
    const MPI_Aint start = window.starts[1];
    int before = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
    MPI_Put(sent, count, MPI_INT, 1, start, count, MPI_INT, window.win);
    MPI_Win_flush(1, window.win);
    MPI_Get(fetched, count, MPI_INT, 1, start, count, MPI_INT, window.win);
    MPI_Win_flush_local(1, window.win);
    check_numbers(fetched, count, 5);
    MPI_Fetch_and_op(&one, &before, MPI_INT, 1, start, MPI_SUM, window.win);
    MPI_Win_unlock(1, window.win);
    CHECK_EQ(before, 5);
    signal_event(numbered("done", flavour));
  }
}

static void put_and_get_under_lock(const struct window *window, int count) {
  static int sent[40000], fetched[40000];
  fill_numbers(sent, count, count);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
  MPI_Put(sent, count, MPI_INT, 1, 0, count, MPI_INT, window->win);
  MPI_Win_flush(1, window->win);
  MPI_Get(fetched, count, MPI_INT, 1, 0, count, MPI_INT, window->win);
  MPI_Win_unlock(1, window->win);
  check_numbers(fetched, count, count);
}

// A stopped process cannot answer, not even by its service thread.
TEST(within_a_host_a_target_that_computes_takes_no_part, .ranks = "2", .transports = "sm") {
  enum { count = 40000 };
  struct window window = open_window(created, count * sizeof(int));
  int target = getpid();
  MPI_Bcast(&target, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (world_rank == 1) {
    signal_event("away");
    await_event("done");
  } else {
    await_event("away");
    for (int warm_up = 0; warm_up < 2; ++warm_up) put_and_get_under_lock(&window, count);
    kill(target, SIGSTOP);
    usleep(10000);
    for (int words = count; words > 0; words /= 7) put_and_get_under_lock(&window, words);
    kill(target, SIGCONT);
    signal_event("done");
  }
  close_window(&window);
}

TEST(messages_that_the_service_thread_matches_meanwhile_keep_their_order, .ranks = "3") {
  enum { count = 20 };
  struct window window = open_window(created, sizeof(int));
  if (world_rank != 0) {
    await_event("away");
    for (int index = 0; index < count; ++index) MPI_Send(&index, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
    int before = 0;
    MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window.win); // Served after those.
    MPI_Win_unlock(0, window.win);
    signal_event(numbered("sent", world_rank));
  } else {
    int values[2 * count];
    MPI_Request requests[2 * count];
    for (int index = 0; index < 2 * count; ++index) {
      values[index] = -1;
      MPI_Irecv(&values[index], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[index]);
    }
    signal_event("away");
    await_event("sent-1");
    await_event("sent-2");
    MPI_Status statuses[2 * count];
    MPI_Waitall(2 * count, requests, statuses);
    int received[3] = {0};
    for (int index = 0; index < 2 * count; ++index)
      CHECK_EQ(values[index], received[statuses[index].MPI_SOURCE]++);
  }
  close_window(&window);
}

TEST(locking_all_of_a_created_window_waits_only_for_the_ranks_that_are_accessed, .ranks = "2") {
  struct window window = open_window(created, sizeof(int));
  if (world_rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 1) MPI_Win_lock_all(0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    usleep(20000);
    *(int *)window.memory = 7;
    MPI_Win_unlock(0, window.win);
  } else {
    int value = 0;
    MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win);
    MPI_Win_unlock_all(window.win);
    CHECK_EQ(value, 7);
  }
  close_window(&window);
}

TEST(an_exclusive_lock_excludes_all_others, .ranks = "4") {
  const int rounds = scaled(20);
  FOR_EACH_WINDOW(window, 2 * sizeof(int)) {
    const MPI_Aint start = window.starts[0];
    int twins[2];
    for (int round = 0; round < rounds; ++round) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
      MPI_Get(twins, 2, MPI_INT, 0, start, 2, MPI_INT, window.win);
      for (int index = 0; index < 2; ++index) {
        MPI_Win_flush(0, window.win);
        ++twins[index];
        MPI_Put(&twins[index], 1, MPI_INT, 0, start + index * (MPI_Aint)sizeof(int), 1, MPI_INT,
                window.win);
      }
      MPI_Win_unlock(0, window.win);

      MPI_Win_lock_all(0, window.win);
      MPI_Get(twins, 2, MPI_INT, 0, start, 2, MPI_INT, window.win);
      MPI_Win_unlock_all(window.win);
      CHECK_EQ(twins[0], twins[1]);
    }
    meet(&window);
    if (world_rank == 0) CHECK_EQ(*(int *)window.memory, rounds * world_size);
  }
}

// Rank 0 holds a shared lock until rank 2 has had one too, while rank 1 waits for an exclusive one.
TEST(a_waiting_writer_does_not_keep_readers_apart, .ranks = "3", .params = "mpi_spin_time=0") {
  FOR_EACH_WINDOW(window, sizeof(int)) {
    if (world_rank == 0) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 1) {
      signal_event(numbered("asking", flavour));
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
      CHECK(event_happened(numbered("shared", flavour)));
    } else if (world_rank == 2) {
      await_event(numbered("asking", flavour));
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
      signal_event(numbered("shared", flavour));
    } else {
      await_event(numbered("shared", flavour));
    }
    MPI_Win_unlock(0, window.win);
  }
}

// Every update adds one to the first element, and the target takes part.
TEST(updates_of_every_kind_are_atomic_together, .ranks = "3", .network_divisor = 2) {
  enum { width = 3000 };
  static int ones[width];
  for (int index = 0; index < width; ++index) ones[index] = 1;
  const int rounds = scaled(60);
  FOR_EACH_WINDOW(window, sizeof ones) {
    const MPI_Aint start = window.starts[0];
    MPI_Win_lock_all(0, window.win);
    for (int round = 0, seen = 0; round < rounds; ++round) {
      MPI_Accumulate(ones, width, MPI_INT, 0, start, width, MPI_INT, MPI_SUM, window.win);
      MPI_Fetch_and_op(&one, &seen, MPI_INT, 0, start, MPI_SUM, window.win);
      MPI_Win_flush_local(0, window.win);
      for (int guess = -1; seen != guess; MPI_Win_flush(0, window.win)) {
        static int wanted;
        guess = seen;
        wanted = guess + 1;
        MPI_Compare_and_swap(&wanted, &guess, &seen, MPI_INT, 0, start, window.win);
      }
    }
    meet(&window);
    const int *own = window.memory;
    for (int index = 0; world_rank == 0 && index < width; ++index)
      CHECK_EQ(own[index], (index == 0 ? 3 : 1) * rounds * world_size);
    MPI_Win_unlock_all(window.win);
  }
}

TEST(a_request_frees_its_buffer, .ranks = "2") {
  enum { count = 30000 };
  static int numbers[count], fetched[count];
  FOR_EACH_WINDOW(window, sizeof numbers) {
    const int target = next_rank();
    const MPI_Aint start = window.starts[target];
    MPI_Request requests[2];
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
    fill_numbers(numbers, count, 1);
    MPI_Rput(numbers, count, MPI_INT, target, start, count, MPI_INT, window.win, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    for (int index = 0; index < count; ++index) numbers[index] = 10;
    MPI_Win_flush_all(window.win);

    MPI_Raccumulate(numbers, count, MPI_INT, target, start, count, MPI_INT, MPI_SUM, window.win,
                    &requests[0]);
    MPI_Rget_accumulate(numbers, count, MPI_INT, fetched, count, MPI_INT, target, start, count,
                        MPI_INT, MPI_SUM, window.win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check_numbers(fetched, count, 11);
    MPI_Win_flush(target, window.win);

    MPI_Rget(fetched, count, MPI_INT, target, start, count, MPI_INT, window.win, requests);
    for (int over = 0; !over;) MPI_Test(requests, &over, MPI_STATUS_IGNORE);
    check_numbers(fetched, count, 21);
    MPI_Win_unlock_all(window.win);
  }
}

TEST(a_flood_exhausts_neither_origin_nor_target, .ranks = "2", .memory_mib = 512,
     .mistakes = "conflicting-access overlapping-buffers") {
  enum { size = 16 << 10, margin_kib = 8 << 10 };
  static char bytes[size];
  struct window window = open_window(created, 2 * size);
  // A transport may set up pools for its first long message.
  MPI_Sendrecv_replace(bytes, size, MPI_BYTE, world_rank ^ 1, 0, world_rank ^ 1, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  const long before_kib = resident_kib();
  if (world_rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
    for (int count = 0; count < scaled(60000); ++count)
      MPI_Put(bytes, 256, MPI_BYTE, 1, 0, 256, MPI_BYTE, window.win);
    MPI_Win_flush_local(1, window.win);
    for (int count = 0; count < scaled(1000); ++count)
      MPI_Get(bytes, size, MPI_BYTE, 1, size, size, MPI_BYTE, window.win);
    MPI_Win_unlock(1, window.win);
    signal_event("over");
  }
  await_event("over");
  CHECK_LT(peak_resident_kib(), before_kib + margin_kib);
  close_window(&window);
}

TEST(spinning_on_a_window_moves_messages_too, .ranks = "2") {
  enum { count = 100000 };
  static int numbers[2 * count];
  MPI_Datatype spaced;
  MPI_Type_vector(count, 1, 2, MPI_INT, &spaced);
  MPI_Type_commit(&spaced);
  struct window window = open_window(shared, sizeof(int));
  MPI_Win_lock_all(0, window.win);
  if (world_rank == 0) {
    MPI_Request request;
    MPI_Isend(numbers, 1, spaced, 1, 0, MPI_COMM_WORLD, &request);
    while (*(volatile int *)window.memory == 0) MPI_Win_sync(window.win);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(numbers, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Put(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win);
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
  MPI_Type_free(&spaced);
}

TEST(spinning_on_requests_moves_messages_too, .ranks = "2") {
  struct window window = open_window(shared, sizeof(int));
  MPI_Request receive, fetch;
  MPI_Win_lock_all(0, window.win);
  if (world_rank == 0) {
    MPI_Irecv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &receive);
    signal_event("posted");
    for (int flag = 0; flag == 0; MPI_Wait(&fetch, MPI_STATUS_IGNORE))
      MPI_Rget_accumulate(NULL, 0, MPI_INT, &flag, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP,
                          window.win, &fetch);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
  } else {
    await_event("posted");
    MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, window.win);
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

TEST(readers_of_all_ranks_let_a_writer_in, .ranks = "4") {
  FOR_EACH_WINDOW(window, sizeof(int)) {
    if (world_rank == 0) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
      MPI_Put(&one, 1, MPI_INT, 1, window.starts[1], 1, MPI_INT, window.win);
      MPI_Win_unlock(1, window.win);
    }
    for (int flag = 0; flag == 0; MPI_Win_unlock_all(window.win)) {
      MPI_Win_lock_all(0, window.win);
      MPI_Get(&flag, 1, MPI_INT, 1, window.starts[1], 1, MPI_INT, window.win);
      usleep(500);
    }
  }
}

static void *draw_tickets(void *argument) {
  const struct window *window = argument;
  for (int round = 0, latest = -1; round < scaled(40); ++round) {
    int ticket = -1;
    MPI_Fetch_and_op(&one, &ticket, MPI_INT, next_rank(), window->starts[next_rank()], MPI_SUM,
                     window->win);
    if (round % 2 == 0)
      MPI_Win_flush(next_rank(), window->win);
    else
      MPI_Win_flush_all(window->win);
    CHECK_GT(ticket, latest);
    latest = ticket;
  }
  return NULL;
}

TEST(threads_share_a_window, .ranks = "2", .thread_level = MPI_THREAD_MULTIPLE) {
  enum { thread_count = 3 };
  FOR_EACH_WINDOW(window, sizeof(int)) {
    pthread_t threads[thread_count];
    MPI_Win_lock_all(0, window.win);
    for (int index = 0; index < thread_count; ++index)
      pthread_create(&threads[index], NULL, draw_tickets, &window);
    for (int index = 0; index < thread_count; ++index) pthread_join(threads[index], NULL);
    MPI_Win_unlock_all(window.win);
    meet(&window);
    CHECK_EQ(*(int *)window.memory, thread_count * scaled(40));
  }
}
