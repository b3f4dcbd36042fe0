// One-sided accesses and file I/O, with either side on a device.
#include "buffers.h"

static MPI_Win window_over(struct ints ints) {
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create(ints.at, ints.count * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL,
                 MPI_COMM_WORLD, &win);
  return win;
}

// `exposed` is this rank's part of the window, and has 2 * LONG zeros.
static void access_between_fences(MPI_Win win, struct ints exposed, enum memory origins) {
  const int next = (world_rank + 1) % world_size, last = (world_rank + world_size - 1) % world_size;
  const struct ints own = make_ints(origins, LONG, world_rank, 1);
  const struct ints fetched = make_ints(origins, LONG, 0, 0);
  for (int count = SHORT; count <= LONG; count += LONG - SHORT) {
    MPI_Win_fence(0, win);
    MPI_Put(own.at, count, MPI_INT, next, 1, count, MPI_INT, win);
    MPI_Win_fence(0, win);
    expect(part_of(exposed, 1, count), last, 1);
    MPI_Win_fence(0, win);
    MPI_Accumulate(own.at, count, MPI_INT, next, 1, count, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    MPI_Get(fetched.at, count, MPI_INT, next, 1, count, MPI_INT, win);
    MPI_Win_fence(0, win);
    expect(part_of(fetched, 0, count), 2 * world_rank, 2);
    MPI_Get(fetched.at, count, MPI_INT, world_rank, 1, count, MPI_INT, win);
    MPI_Win_fence(0, win);
    expect(part_of(fetched, 0, count), 2 * last, 2);
    MPI_Get(fetched.at, count / 2, MPI_INT, next, 1, 1, every_other_int(count / 2), win);
    MPI_Win_fence(0, win);
    expect(part_of(fetched, 0, count / 2), 2 * world_rank, 4);
  }
  free_ints(own);
  free_ints(fetched);
}

TEST(puts_gets_and_accumulates_reach_any_memory_from_any, .ranks = "1 2 3") {
  for (int round = 0; round < 6; ++round) {
    const struct ints exposed =
        make_ints(round == 0 ? HOST : next_kind_of_memory(), 2 * LONG, 0, 0);
    MPI_Win win = window_over(exposed);
    access_between_fences(win, exposed, round < 2 ? DEVICE : next_kind_of_memory());
    MPI_Win_free(&win);
    free_ints(exposed);
  }
}

TEST(a_device_reaches_a_window_that_mpi_has_allocated, .ranks = "2") {
  struct ints exposed = {.count = 2 * LONG, .memory = HOST};
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_allocate(2L * LONG * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed.at,
                   &win);
  access_between_fences(win, exposed, DEVICE);
  MPI_Win_free(&win);
}

TEST(atomics_on_a_device_lose_no_update, .ranks = "3") {
  enum { TURNS = 50 };
  for (enum memory memory = HOST; memory <= DEVICE; ++memory) {
    const struct ints totals = make_ints(memory, 2, 0, 0), words = make_ints(DEVICE, 3, 1, 0);
    MPI_Win win = window_over(totals);
    MPI_Win_lock_all(0, win);
    for (int turn = 0; turn < TURNS; ++turn) {
      MPI_Fetch_and_op(words.at, words.at + 2, MPI_INT, 0, 0, MPI_SUM, win);
      MPI_Win_flush(0, win);
    }
    for (int seen = 0, expected = -1; seen != expected;) {
      fill(part_of(words, 0, 2), (expected = seen) + 1, -1);
      MPI_Compare_and_swap(words.at, words.at + 1, words.at + 2, MPI_INT, 0, 1, win);
      MPI_Win_flush(0, win);
      copy_with(DEVICE, &seen, words.at + 2, sizeof seen);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    if (world_rank == 0) expect(totals, TURNS * world_size, world_size - TURNS * world_size);
  }
}

TEST(a_dynamic_window_holds_both_kinds_of_memory, .ranks = "2") {
  const int peer = 1 - world_rank;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  const struct ints own = make_ints(DEVICE, LONG, world_rank, 1);
  for (enum memory memory = 0; memory < MEMORY_KINDS; ++memory) {
    const struct ints attached = make_ints(memory, LONG, 0, 0);
    MPI_Win_attach(win, attached.at, LONG * sizeof(int));
    MPI_Aint address = (MPI_Aint)attached.at;
    MPI_Sendrecv_replace(&address, 1, MPI_AINT, peer, 0, peer, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win);
    MPI_Rput(own.at, LONG, MPI_INT, peer, address, LONG, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(peer, win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    expect(attached, peer, 1);
  }
  MPI_Win_free(&win);
}

// Ranks hold the file's blocks of SHORT ints in turn.
static void write_and_read_back(const char *representation, enum memory writes, enum memory reads) {
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_WORLD, "data",
                   MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                   &file));
  MPI_Datatype view = MPI_DATATYPE_NULL;
  MPI_Type_vector(LONG / SHORT, SHORT, SHORT * world_size, MPI_INT, &view);
  MPI_Type_commit(&view);
  OK(MPI_File_set_view(file, (MPI_Offset)world_rank * SHORT * (int)sizeof(int), MPI_INT, view,
                       representation, MPI_INFO_NULL));
  const struct ints out = make_ints(writes, 2 * LONG, world_rank, 1);
  const struct ints in = make_ints(reads, LONG, 0, 0);
  OK(MPI_File_write_all(file, out.at, 1, every_other_int(LONG), MPI_STATUS_IGNORE));
  OK(MPI_File_read_at_all(file, 0, in.at, LONG, MPI_INT, MPI_STATUS_IGNORE));
  expect(in, world_rank, 2);

  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_File_iwrite_at(file, 0, out.at, LONG, MPI_INT, &request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  OK(MPI_File_read_at(file, SHORT, in.at, LONG - SHORT, MPI_INT, MPI_STATUS_IGNORE));
  expect(part_of(in, 0, LONG - SHORT), world_rank + SHORT, 1);
  OK(MPI_File_close(&file));
  free_ints(out);
  free_ints(in);
}

TEST(files_take_and_give_data_in_parts, .ranks = "2", .params = "mpi_conversion_size=30000") {
  for (int mix = 0; mix < 4; ++mix) {
    write_and_read_back("native", (mix + world_rank) % 2 ? HOST : DEVICE, mix / 2 ? HOST : POOL);
    write_and_read_back("external32", mix % 2 ? HOST : DEVICE, mix / 2 ? HOST : POOL);
  }
}

static int negate(const int *from, int *to, int count) {
  for (int index = 0; index < count; ++index) to[index] = -from[index];
  return MPI_SUCCESS;
}
static int decode(void *own, MPI_Datatype type, int count, void *file, MPI_Offset at, void *state) {
  (void)type, (void)state;
  return negate(file, (int *)own + at, count);
}
static int encode(void *own, MPI_Datatype type, int count, void *file, MPI_Offset at, void *state) {
  (void)type, (void)state;
  return negate((int *)own + at, file, count);
}
static int extent_in_file(MPI_Datatype type, MPI_Aint *extent, void *state) {
  (void)state;
  return MPI_Type_get_extent(type, &(MPI_Aint){0}, extent);
}

TEST(the_program_s_conversions_get_host_memory, .ranks = "1",
     .params = "mpi_conversion_size=30000") {
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_Register_datarep("negated", decode, encode, extent_in_file, NULL));
  OK(MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "negated", MPI_INFO_NULL));
  OK(MPI_File_write(file, make_ints(DEVICE, LONG, 5, 1).at, LONG, MPI_INT, MPI_STATUS_IGNORE));
  const struct ints in = make_ints(DEVICE, LONG, 0, 0);
  OK(MPI_File_read_at(file, 0, in.at, LONG, MPI_INT, MPI_STATUS_IGNORE));
  expect(in, 5, 1);
  OK(MPI_File_close(&file));
}

TEST(a_read_past_the_end_of_a_file_leaves_the_rest_of_the_buffer, .ranks = "1") {
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  OK(MPI_File_write(file, make_ints(DEVICE, SHORT, 5, 1).at, SHORT, MPI_INT, MPI_STATUS_IGNORE));
  const struct ints in = make_ints(DEVICE, LONG, -1, 0);
  OK(MPI_File_read_at(file, 0, in.at, LONG, MPI_INT, MPI_STATUS_IGNORE));
  expect(part_of(in, 0, SHORT), 5, 1);
  expect(part_of(in, SHORT, LONG - SHORT), -1, 0);
  OK(MPI_File_close(&file));
}
