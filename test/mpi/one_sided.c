// What puts, gets and accumulates do, in the epochs that their targets take part in.
#include "harness.h"
#include "random_types.h"
#include "windows.h"

static void put_and_get_runs(void) {
  enum { longest = 70001 };
  static int sent[longest], fetched[longest];
  const int counts[] = {1, 2, 3, 255, 8200, longest};
  FOR_EACH_WINDOW(window, sizeof(int) * (longest + 2)) {
    const int *own = window.memory;
    const MPI_Aint place = window.starts[next_rank()] + (MPI_Aint)sizeof(int);
    for (int round = 0; round < 6; ++round) {
      const int count = counts[round];
      fill_numbers(sent, count, world_rank + round);
      MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win);
      MPI_Put(sent, count, MPI_INT, next_rank(), place, count, MPI_INT, window.win);
      MPI_Win_fence(0, window.win);
      check_numbers(own + 1, count, previous_rank() + round);
      CHECK(own[0] == 0 && own[count + 1] == 0);
      MPI_Get_c(fetched, count, MPI_INT, next_rank(), place, count, MPI_INT, window.win);
      MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
      check_numbers(fetched, count, world_rank + round);
    }
  }
}

TEST(puts_and_gets_move_runs_of_any_length, .ranks = "1 3") { put_and_get_runs(); }

TEST(long_runs_need_no_single_copy, .ranks = "2", .transports = "sm",
     .params = "btl_sm_single_copy=false") {
  put_and_get_runs();
}

TEST(tiny_limits_slow_a_window_but_never_stop_it, .ranks = "2",
     .params = "osc_message_queue_limit=1 osc_message_fetch_limit=1 osc_message_rdma_from=1GiB "
               "btl_sm_eager_limit=1KiB btl_tcp_eager_limit=1KiB") {
  put_and_get_runs();
}

// Returns false if two entries overlap, or one lies outside `size` bytes around `middle`.
static bool mark_entries(const struct model *model, char *marks, int size, int middle) {
  memset(marks, 0, size);
  for (int index = 0; index < model->count; ++index)
    for (int byte = 0; byte < model->entries[index].size; ++byte) {
      const MPI_Aint place = middle + model->entries[index].displacement + byte;
      if (place < 0 || place >= size || marks[place]++ != 0) return false;
    }
  return true;
}

TEST(a_put_and_a_get_touch_exactly_their_type_maps, .ranks = "2") {
  enum { size = 4096, middle = size / 2 };
  char source[size], expected[size], fetched[size];
  FOR_EACH_WINDOW(window, size) {
    for (int seed = 0; seed < scaled(60); ++seed) {
      random_state = seed;
      struct model model = random_type(3);
      if (mark_entries(&model, expected, size, middle)) {
        for (int index = 0; index < size; ++index) {
          source[index] = (char)between(1, 127);
          expected[index] = (char)(expected[index] * source[index]);
        }
        memset(window.memory, 0, size);
        memset(fetched, 0, size);
        const MPI_Aint place = window.starts[next_rank()] + middle;
        MPI_Type_commit(&model.type);
        MPI_Win_fence(0, window.win);
        MPI_Put(source + middle, 1, model.type, next_rank(), place, 1, model.type, window.win);
        MPI_Win_fence(0, window.win);
        MPI_Get(fetched + middle, 1, model.type, next_rank(), place, 1, model.type, window.win);
        MPI_Win_fence(0, window.win);
        CHECK(memcmp(window.memory, expected, size) == 0 && memcmp(fetched, expected, size) == 0);
      }
      discard(&model);
    }
  }
}

// The types are freed while the operations may still be under way.
TEST(an_accumulate_may_have_three_different_types, .ranks = "2") {
  enum { count = 9000 };
  static int places[count], operands[2 * count], fetched[3 * count];
  for (int index = 0, place = 0; index < count; ++index) places[index] = place += between(1, 3);
  fill_numbers(operands, 2 * count, 0);
  FOR_EACH_WINDOW(window, sizeof(int) * (3 * count + 1)) {
    int *own = window.memory;
    fill_numbers(own, 3 * count + 1, 0);
    MPI_Datatype origin, result, target;
    MPI_Type_vector(count, 1, 2, MPI_INT, &origin);
    MPI_Type_vector(count, 1, -3, MPI_INT, &result);
    MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &target);
    MPI_Datatype *types[] = {&origin, &result, &target};
    for (int index = 0; index < 3; ++index) MPI_Type_commit(types[index]);

    const MPI_Aint start = window.starts[next_rank()];
    MPI_Win_fence(0, window.win);
    MPI_Accumulate(operands, 1, origin, next_rank(), start, 1, target, MPI_SUM, window.win);
    MPI_Get_accumulate(operands, 1, origin, &fetched[3 * (count - 1)], 1, result, next_rank(),
                       start, 1, target, MPI_SUM, window.win);
    for (int index = 0; index < 3; ++index) MPI_Type_free(types[index]);
    MPI_Win_fence(0, window.win);

    for (int index = 0; index < count; ++index) {
      CHECK_EQ(fetched[3 * (count - 1 - index)], places[index] + 2 * index);
      own[places[index]] -= 4 * index;
    }
    check_numbers(own, 3 * count + 1, 0);
  }
}

TEST(accumulates_take_padded_and_misaligned_elements, .ranks = "3") {
  enum { count = 6000 };
  static struct pair {
    short value;
    int rank;
  } pairs[count];
  for (int index = 0; index < count; ++index)
    pairs[index] = (struct pair){index % world_size == world_rank ? 9 : 1, world_rank};
  const long double half = 0.5L;
  FOR_EACH_WINDOW(window, sizeof pairs + 1 + sizeof half) {
    const MPI_Aint start = window.starts[0];
    MPI_Win_fence(0, window.win);
    MPI_Accumulate(pairs, count, MPI_SHORT_INT, 0, start, count, MPI_SHORT_INT, MPI_MAXLOC,
                   window.win);
    MPI_Accumulate(&half, 1, MPI_LONG_DOUBLE, 0, start + (MPI_Aint)sizeof pairs + 1, 1,
                   MPI_LONG_DOUBLE, MPI_SUM, window.win);
    MPI_Win_fence(0, window.win);
    if (world_rank != 0) continue;
    const struct pair *own = window.memory;
    for (int index = 0; index < count; ++index)
      CHECK(own[index].value == 9 && own[index].rank == index % world_size);
    long double sum = 0;
    memcpy(&sum, (const char *)&own[count] + 1, sizeof sum);
    CHECK(sum == half * world_size);
  }
}

TEST(accumulates_from_one_origin_keep_their_order, .ranks = "2") {
  enum { count = 40000 };
  static int large[count];
  fill_numbers(large, count, 1);
  FOR_EACH_WINDOW(window, sizeof large) {
    const int target = next_rank();
    const MPI_Aint start = window.starts[target], last = start + (MPI_Aint)sizeof(int[count - 1]);
    const int two = 2, seven = 7, doubled = 2 * count;
    int seen[3];
    MPI_Win_fence(0, window.win);
    MPI_Accumulate(large, count, MPI_INT, target, start, count, MPI_INT, MPI_REPLACE, window.win);
    MPI_Fetch_and_op(&two, &seen[0], MPI_INT, target, last, MPI_PROD, window.win);
    MPI_Compare_and_swap(&seven, &doubled, &seen[1], MPI_INT, target, last, window.win);
    MPI_Fetch_and_op(NULL, &seen[2], MPI_INT, target, last, MPI_NO_OP, window.win);
    MPI_Win_fence(0, window.win);
    CHECK(seen[0] == count && seen[1] == doubled && seen[2] == seven);
  }
}

TEST(a_short_origin_updates_the_head_of_what_it_fetches, .ranks = "2") {
  FOR_EACH_WINDOW(window, 4 * sizeof(int)) {
    int *own = window.memory, fetched[4] = {0};
    const int tens[] = {10, 10};
    fill_numbers(own, 4, 1);
    MPI_Win_fence(0, window.win);
    MPI_Get_accumulate(tens, 2, MPI_INT, fetched, 4, MPI_INT, next_rank(),
                       window.starts[next_rank()], 4, MPI_INT, MPI_SUM, window.win);
    MPI_Win_fence(0, window.win);
    check_numbers(fetched, 4, 1);
    check_numbers(own, 2, 11);
    check_numbers(own + 2, 2, 3);
  }
}

static MPI_Group group_of(int rank) {
  MPI_Group world, one;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &rank, &one);
  MPI_Group_free(&world);
  return one;
}

// Each rank starts before it posts, and overwrites its memory just before that.
TEST(an_access_waits_for_the_post_and_the_wait_for_the_access, .ranks = "1 3") {
  MPI_Group origin = group_of(previous_rank()), target = group_of(next_rank());
  FOR_EACH_WINDOW(window, sizeof(int)) {
    int *own = window.memory;
    for (int round = 0; round < scaled(20) + 1; ++round) {
      MPI_Win_start(target, 0, window.win);
      *own = -1;
      MPI_Win_post(origin, 0, window.win);
      MPI_Put(&round, 1, MPI_INT, next_rank(), window.starts[next_rank()], 1, MPI_INT, window.win);
      MPI_Win_complete(window.win);
      if (round % 2 == 0) MPI_Win_wait(window.win);
      for (int over = round % 2 == 0; !over;) MPI_Win_test(window.win, &over);
      CHECK_EQ(*own, round);
    }
  }
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
}

// A new group may well have the address of one that has just been freed.
TEST(each_epoch_has_the_partners_of_its_own_groups, .ranks = "3") {
  FOR_EACH_WINDOW(window, sizeof(int)) {
    for (int round = 0; round < 6; ++round) {
      const int to = round % 2 ? next_rank() : previous_rank();
      const int from = round % 2 ? previous_rank() : next_rank();
      MPI_Group group = group_of(from);
      MPI_Win_post(group, 0, window.win);
      MPI_Group_free(&group);
      group = group_of(to);
      MPI_Win_start(group, 0, window.win);
      MPI_Group_free(&group);
      MPI_Put(&world_rank, 1, MPI_INT, to, window.starts[to], 1, MPI_INT, window.win);
      MPI_Win_complete(window.win);
      MPI_Win_wait(window.win);
      CHECK_EQ(*(int *)window.memory, from);
    }
  }
}

// Windows of up to eight ranks have a fence of their own.
TEST(after_a_fence_a_third_rank_sees_every_put, .ranks = "3 8 9") {
  enum { most_words = 30000 };
  static int memory[most_words], sent[most_words], fetched[most_words];
  MPI_Win window;
  MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  for (int round = 0; round < scaled(100); ++round) {
    const int words = most_words >> round % 15, writer = round % world_size;
    const int target = (writer + 1) % world_size;
    fill_numbers(sent, words, round);
    if (world_rank == writer) MPI_Put(sent, words, MPI_INT, target, 0, words, MPI_INT, window);
    MPI_Win_fence(0, window);
    if (world_rank == target) check_numbers(memory, words, round);
    MPI_Get(fetched, words, MPI_INT, target, 0, words, MPI_INT, window);
    MPI_Win_fence(0, window);
    check_numbers(fetched, words, round);
  }
  MPI_Win_free(&window);
}

// Where ranks outnumber cores, the short put goes as a request and the long one as a system call.
TEST(in_a_pair_no_access_overtakes_those_before_the_fence, .ranks = "2 8") {
  enum { count = 20000, rounds = 300 };
  static int own[count], sent[count];
  MPI_Comm pair;
  MPI_Win win;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank / 2, 0, &pair);
  MPI_Win_create(own, sizeof own, sizeof(int), MPI_INFO_NULL, pair, &win);
  const int other = 1 - world_rank % 2, stale = -1;
  for (int round = 0; round < rounds; ++round) {
    fill_numbers(sent, count, round);
    MPI_Win_fence(0, win);
    MPI_Put(&stale, 1, MPI_INT, other, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Put(sent, count, MPI_INT, other, 0, count, MPI_INT, win);
    MPI_Win_fence(0, win);
    check_numbers(own, count, round);
  }
  MPI_Win_free(&win);
  MPI_Comm_free(&pair);
}

TEST(a_shared_window_is_one_array, .ranks = "3") {
  int *own = NULL, *all = NULL, unit = 0;
  MPI_Aint size = 0;
  MPI_Win win;
  MPI_Win_allocate_shared(world_rank * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL,
                          MPI_COMM_WORLD, &own, &win);
  fill_numbers(own, world_rank, world_rank);
  MPI_Win_fence(0, win);
  MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &all);
  CHECK(size == sizeof(int) && unit == sizeof(int));
  check_numbers(all, 3, 1);
  MPI_Win_free(&win);
}

TEST(a_window_may_be_left_open_and_in_use, .ranks = "2") {
  struct window window = open_window(created, sizeof(int));
  if (world_rank == 1) return signal_event("leaving");
  await_event("leaving");
  const int one = 1;
  int before = -1;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
  for (int count = 0; count < 50; ++count) {
    MPI_Fetch_and_op(&one, &before, MPI_INT, 1, 0, MPI_SUM, window.win);
    MPI_Win_flush(1, window.win);
    CHECK_EQ(before, count);
  }
  MPI_Win_unlock(1, window.win);
}
