// Mistakes with windows, and what a window says of itself.
#include "harness.h"
#include "windows.h"

#include <stdint.h>

static int numbers[4] = {1, 2, 3, 4};

static int put_at(const struct window *window, MPI_Aint place, int count, MPI_Datatype type) {
  const int target = next_rank();
  const int code = MPI_Put(numbers, 2, MPI_INT, target, window->starts[target] + place, count, type,
                           window->win);
  return code != MPI_SUCCESS ? code : MPI_Win_flush(target, window->win);
}

// Each access has its first element inside the window, or its last.
TEST(an_access_outside_a_window_is_an_error_and_writes_nothing, .ranks = "2") {
  enum { size = 4 * sizeof(int) };
  MPI_Datatype backwards, wide;
  MPI_Type_vector(2, 1, -2, MPI_INT, &backwards);
  MPI_Type_create_resized(MPI_INT, 0, INTPTR_MAX / 2, &wide);
  MPI_Type_commit(&backwards);
  MPI_Type_commit(&wide);
  FOR_EACH_WINDOW(window, size) {
    const int target = next_rank();
    const MPI_Aint end = window.starts[target] + size;
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window.win);
    CHECK_ERROR(put_at(&window, size - 7, 2, MPI_INT), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(put_at(&window, 4, 1, backwards), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(put_at(&window, 0, 2, wide), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(put_at(&window, 0, 9, wide), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(put_at(&window, -window.starts[target] - 1, 2, MPI_INT), MPI_ERR_DISP);
    int seen = -1;
    const int code = MPI_Fetch_and_op(numbers, &seen, MPI_INT, target, end, MPI_SUM, window.win);
    CHECK_ERROR(code != MPI_SUCCESS ? code : MPI_Win_flush_all(window.win), MPI_ERR_RMA_RANGE);
    meet(&window);
    CHECK(seen == -1 && memcmp(window.memory, (char[size]){0}, size) == 0);
    meet(&window);
    CHECK_EQ(put_at(&window, size - 8, 2, MPI_INT), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_unlock_all(window.win), MPI_SUCCESS);
  }
  MPI_Type_free(&backwards);
  MPI_Type_free(&wide);
}

// A call that repeats a good one may take a shortcut, which must miss no mistake.
TEST(a_repeated_access_is_checked_like_the_first, .ranks = "2") {
  enum { words = 4 };
  int64_t *own, one = 1, old = 0;
  MPI_Win win;
  MPI_Win_allocate(words * 8 + 7, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  const int to = next_rank();
  const struct {
    int rank;
    MPI_Aint disp;
    int error;
  } cases[] = {{to, words - 1, MPI_SUCCESS},  {to, words, MPI_ERR_RMA_RANGE},
               {to, -1, MPI_ERR_DISP},        {to, (MPI_Aint)1 << 61, MPI_ERR_RMA_RANGE},
               {world_size, 0, MPI_ERR_RANK}, {to, 0, MPI_ERR_RMA_SYNC}};
  for (size_t index = 0; index < sizeof cases / sizeof *cases; ++index) {
    const int rank = cases[index].rank, error = cases[index].error;
    const MPI_Aint disp = cases[index].disp;
    if (error != MPI_ERR_RMA_SYNC) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, to, 0, win);
    CHECK_ERROR(MPI_Put(&one, 1, MPI_INT64_T, rank, disp, 1, MPI_INT64_T, win), error);
    if (error == MPI_SUCCESS) MPI_Win_flush(to, win);
    CHECK_ERROR(MPI_Get(&old, 1, MPI_INT64_T, rank, disp, 1, MPI_INT64_T, win), error);
    if (error == MPI_SUCCESS) MPI_Win_flush(to, win);
    CHECK_ERROR(MPI_Accumulate(&one, 1, MPI_INT64_T, rank, disp, 1, MPI_INT64_T, MPI_SUM, win),
                error);
    CHECK_ERROR(MPI_Fetch_and_op(&one, &old, MPI_INT64_T, rank, disp, MPI_SUM, win), error);
    if (error == MPI_SUCCESS) MPI_Win_flush(to, win);
    CHECK_EQ(old, 2);
    int64_t swapped = 0;
    CHECK_ERROR(MPI_Compare_and_swap(&one, &one, &swapped, MPI_INT64_T, rank, disp, win), error);
    if (error != MPI_ERR_RMA_SYNC) MPI_Win_unlock(to, win);
    CHECK_EQ(swapped, error == MPI_SUCCESS ? 3 : 0);
  }
  CHECK_ERROR(MPI_Win_flush(to, win), MPI_ERR_RMA_SYNC);
  MPI_Win_free(&win);
}

TEST(detached_memory_is_out_of_reach_at_any_length, .ranks = "2") {
  enum { count = 30000 };
  static int sent[count];
  struct window window = open_window(dynamic, sizeof sent);
  const int target = next_rank();
  const MPI_Aint start = window.starts[target];
  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Win_attach(window.win, (int *)window.memory + 1, 4), MPI_ERR_RMA_ATTACH);
  CHECK_ERROR(MPI_Win_detach(window.win, sent), MPI_ERR_BASE);
  MPI_Win_lock_all(0, window.win);
  fill_numbers(sent, count, 1);
  MPI_Put(sent, count, MPI_INT, target, start, count, MPI_INT, window.win);
  MPI_Win_flush(target, window.win);
  meet(&window);
  MPI_Win_detach(window.win, window.memory);
  meet(&window);

  fill_numbers(sent, count, 2);
  MPI_Put(sent, count, MPI_INT, target, start, count, MPI_INT, window.win);
  CHECK_ERROR(MPI_Win_flush(target, window.win), MPI_ERR_RMA_RANGE);
  MPI_Request request;
  MPI_Rget(sent, count, MPI_INT, target, start, count, MPI_INT, window.win, &request);
  CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
  CHECK_ERROR(MPI_Win_unlock_all(window.win), MPI_ERR_RMA_RANGE);
  meet(&window);
  check_numbers(window.memory, count, 1);
  check_numbers(sent, count, 2);

  MPI_Win_fence(0, window.win);
  if (world_rank == 0) MPI_Put(sent, 1, MPI_INT, target, start, 1, MPI_INT, window.win);
  CHECK_ERROR(MPI_Win_free(&window.win), MPI_ERR_RMA_RANGE);
  close_window(&window);
}

TEST(calls_out_of_their_epoch_are_errors, .ranks = "2") {
  struct window window = open_window(allocated, sizeof numbers);
  MPI_Win win = window.win;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Put(numbers, 1, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_flush_all(win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);

  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
  CHECK_ERROR(MPI_Put(numbers, 1, MPI_INT, 1, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
  MPI_Win_unlock(0, win);

  MPI_Win_lock(MPI_LOCK_SHARED, MPI_PROC_NULL, 0, win);
  CHECK_EQ(MPI_Win_flush_all(win), MPI_SUCCESS);
  MPI_Win_unlock(MPI_PROC_NULL, win);

  MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
  CHECK_ERROR(MPI_Put(numbers, 1, MPI_INT, 1, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  MPI_Win_complete(win);

  MPI_Win_fence(0, win);
  MPI_Get(numbers, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
  CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  CHECK_ERROR(MPI_Get(numbers, 1, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  close_window(&window);
}

static void ignore(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)in, (void)inout, (void)count, (void)type;
}

TEST(bad_arguments_get_their_own_classes, .ranks = "1") {
  struct window window = open_window(created, sizeof numbers);
  MPI_Win win = window.win;
  MPI_Op own;
  MPI_Op_create(ignore, 1, &own);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
  CHECK_ERROR(MPI_Win_fence(1 << 30, win), MPI_ERR_ASSERT);
  CHECK_ERROR(MPI_Win_attach(win, numbers, 4), MPI_ERR_RMA_FLAVOR);
  MPI_Win_fence(0, win);
  CHECK_ERROR(MPI_Put(numbers, 1, MPI_INT, 1, 0, 1, MPI_INT, win), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Put(numbers, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Get(numbers, 1, MPI_INT, 0, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Accumulate(numbers, 1, MPI_INT, 0, 0, 1, MPI_INT, own, win), MPI_ERR_OP);
  CHECK_ERROR(MPI_Accumulate(numbers, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
  CHECK_ERROR(MPI_Accumulate(numbers, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_BOR, win), MPI_ERR_OP);
  CHECK_ERROR(MPI_Accumulate(numbers, 1, MPI_INT, 0, 0, 1, MPI_FLOAT, MPI_SUM, win), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Compare_and_swap(numbers, numbers + 1, numbers + 2, MPI_FLOAT, 0, 0, win),
              MPI_ERR_TYPE);
  CHECK_EQ(MPI_Put(numbers, 1, MPI_INT, MPI_PROC_NULL, 99, 1, MPI_INT, win), MPI_SUCCESS);
  MPI_Win_fence(0, win);
  MPI_Op_free(&own);
  close_window(&window);
}

TEST(one_ranks_mistake_fails_the_window_on_all, .ranks = "2") {
  MPI_Win win;
  void *base = NULL;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Win_create(numbers, -world_rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
              MPI_ERR_SIZE);
  CHECK_ERROR(MPI_Win_create(numbers, 4, world_rank, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
              MPI_ERR_DISP);
  const MPI_Aint size = (MPI_Aint)world_rank << 60;
  CHECK_ERROR(MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
              MPI_ERR_NO_MEM);
  CHECK_EQ(win, MPI_WIN_NULL);
  struct window window = open_window(allocated, 1);
  close_window(&window);
}

static void *attribute(MPI_Win win, int keyval) {
  void *value = NULL;
  int found = 0;
  MPI_Win_get_attr(win, keyval, &value, &found);
  CHECK(found);
  return value;
}

static int count_deletion(MPI_Win win, int keyval, void *value, void *extra) {
  (void)win, (void)keyval, (void)extra;
  ++*(int *)value;
  return MPI_SUCCESS;
}

TEST(a_window_describes_itself, .ranks = "2") {
  const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_ALLOCATE,
                         MPI_WIN_FLAVOR_SHARED};
  int keyval = 0, deletions = 0, length = 0;
  char name[MPI_MAX_OBJECT_NAME];
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &keyval, NULL);
  FOR_EACH_WINDOW(window, 24) {
    CHECK_EQ(attribute(window.win, MPI_WIN_BASE), flavour == dynamic ? MPI_BOTTOM : window.memory);
    CHECK_EQ(*(MPI_Aint *)attribute(window.win, MPI_WIN_SIZE), flavour == dynamic ? 0 : 24);
    CHECK_EQ(*(int *)attribute(window.win, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQ(*(int *)attribute(window.win, MPI_WIN_CREATE_FLAVOR), flavors[flavour]);
    CHECK_EQ(*(int *)attribute(window.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    MPI_Win_set_attr(window.win, keyval, &deletions);
    MPI_Win_set_name(window.win, "halo ");
    MPI_Win_get_name(window.win, name, &length);
    CHECK_STREQ(name, "halo");
  }
  CHECK_EQ(deletions, flavour_count);
  MPI_Win_free_keyval(&keyval);
}

static void check_hint(MPI_Win win, const char *key, const char *expected) {
  MPI_Info used;
  char value[64] = "";
  MPI_Win_get_info(win, &used);
  MPI_Info_get_string(used, key, &(int){sizeof value}, value, &(int){0});
  CHECK_STREQ(value, expected);
  MPI_Info_free(&used);
}

TEST(valid_hints_are_kept_and_alignment_is_met, .ranks = "2") {
  MPI_Info info;
  MPI_Win win;
  void *base = NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
  MPI_Info_set(info, "accumulate_ordering", "rar,waw");
  MPI_Info_set(info, "no_locks", "perhaps");
  MPI_Win_allocate(8, 1, info, MPI_COMM_WORLD, &base, &win);
  CHECK_EQ((uintptr_t)base % 1048576, 0);
  check_hint(win, "accumulate_ordering", "rar,waw");
  check_hint(win, "no_locks", "false");
  MPI_Info_set(info, "no_locks", "true");
  MPI_Win_set_info(win, info);
  check_hint(win, "no_locks", "true");
  MPI_Win_free(&win);
  MPI_Info_free(&info);
}
