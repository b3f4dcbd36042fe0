// Views, and the collective calls that aggregate them.
#include "harness.h"

#include "io_files.h"
#include "random_types.h"

enum { MOST_RANKS = 5, FILE_ROOM = 1 << 16, UNTOUCHED = 0xee };

// A type whose elements, one after the other, ascend without overlap from 0 or more.
static struct model ascending_type(void) {
  for (;;) {
    struct model model = random_type(between(0, 3));
    MPI_Aint end = 0;
    bool ascends = model.count > 0;
    for (int index = 0; index < model.count; ++index) {
      ascends &= model.entries[index].displacement >= end;
      end = model.entries[index].displacement + model.entries[index].size;
    }
    if (ascends && end <= model.entries[0].displacement + extent_of(&model) && end < 400 &&
        extent_of(&model) < 400) {
      MPI_Type_commit(&model.type);
      return model;
    }
    discard(&model);
  }
}

static int size_of(const struct model *model) {
  int size = 0;
  MPI_Type_size(model->type, &size);
  return size;
}

// Where a byte of the stream of repeated elements lies.
static long place_of(const struct model *model, long index) {
  long within = index % size_of(model);
  const struct entry *entry = model->entries;
  for (; within >= entry->size; ++entry) within -= entry->size;
  return index / size_of(model) * extent_of(model) + entry->displacement + within;
}

struct access {
  struct model filetype, memory;
  int displacement, offset, count, size;
};

static long file_place(const struct access *access, long index) {
  return access->displacement + place_of(&access->filetype, access->offset + index);
}

static struct access random_access(void) {
  struct access access;
  access.filetype = ascending_type();
  access.memory = ascending_type();
  access.displacement = between(0, 5) ? between(0, 40) : between(0, 4000);
  access.offset = between(0, 30);
  access.count = between(0, 6) ? between(1, 1 + 200 / size_of(&access.memory)) : 0;
  for (;; access.count /= 2) {
    access.size = access.count * size_of(&access.memory);
    if (access.count == 0 || (file_place(&access, access.size) < FILE_ROOM &&
                              place_of(&access.memory, access.size) < FILE_ROOM))
      return access;
  }
}

static MPI_Info random_hints(void) {
  MPI_Info info = info_of(NULL);
  const char *const sizes[] = {"cb_buffer_size", "ind_rd_buffer_size", "ind_wr_buffer_size"};
  const char *const choices[] = {"romio_cb_read", "romio_cb_write", "romio_ds_read"};
  char number[16];
  for (int index = 0; index < 3; ++index) {
    snprintf(number, sizeof number, "%d", between(0, 1) ? between(3, 70) : between(70, 3000));
    MPI_Info_set(info, sizes[index], number);
    MPI_Info_set(info, choices[index], between(0, 1) ? "enable" : "automatic");
  }
  snprintf(number, sizeof number, "%d", between(1, world_size));
  MPI_Info_set(info, "cb_nodes", number);
  return info;
}

// In one of the ways, chosen alike on all ranks. Returns how many bytes moved.
static int transfer(MPI_File file, bool writes, const struct access *access, void *memory) {
  MPI_Info hints = random_hints();
  OK(MPI_File_set_view(file, access->displacement, MPI_BYTE, access->filetype.type, "native",
                       hints));
  MPI_Info_free(&hints);
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
#define EITHER(read, write, last)                                                                  \
  OK(writes ? write(file, access->offset, memory, access->count, access->memory.type, last)        \
            : read(file, access->offset, memory, access->count, access->memory.type, last))
  switch (between(0, 5)) {
  case 0: EITHER(MPI_File_read_at, MPI_File_write_at, &status); break;
  case 1: EITHER(MPI_File_iread_at, MPI_File_iwrite_at, &request); break;
  case 2: EITHER(MPI_File_iread_at_all, MPI_File_iwrite_at_all, &request); break;
  default: EITHER(MPI_File_read_at_all, MPI_File_write_at_all, &status);
  }
  if (request != MPI_REQUEST_NULL) OK(MPI_Wait(&request, &status));
  return (int)count_of(&status, MPI_BYTE);
}

static unsigned char model_file[FILE_ROOM], memory[FILE_ROOM], expected[FILE_ROOM];
static long model_size;

// Ranks whose views overlap write the same bytes there.
static void check_write(MPI_File file, const struct access *all, int round) {
  for (int rank = 0; rank < world_size; ++rank) {
    for (long index = 0; index < all[rank].size; ++index) {
      const long place = file_place(&all[rank], index);
      model_file[place] = (unsigned char)(1 + (place * 7 + round) % 200);
      if (place >= model_size) model_size = place + 1;
      if (rank == world_rank) memory[place_of(&all[rank].memory, index)] = model_file[place];
    }
  }
  CHECK_EQ(transfer(file, true, &all[world_rank], memory), all[world_rank].size);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(contents("a", expected, FILE_ROOM), model_size);
  if (memcmp(expected, model_file, model_size) != 0) FAIL("round %d wrote wrong bytes", round);
}

static void check_read(MPI_File file, const struct access *own, int round) {
  memset(memory, UNTOUCHED, FILE_ROOM);
  memset(expected, UNTOUCHED, FILE_ROOM);
  long size = 0;
  for (; size < own->size && file_place(own, size) < model_size; ++size)
    expected[place_of(&own->memory, size)] = model_file[file_place(own, size)];
  CHECK_EQ(transfer(file, false, own, memory), size);
  if (memcmp(memory, expected, FILE_ROOM) != 0) FAIL("round %d read wrong bytes", round);
}

TEST(random_views_match_a_plain_model, .ranks = "1 2 3 5", .network_divisor = 3) {
  random_state = 9 + world_size;
  MPI_File file = open_file("a", NEW_FILE, NULL);
  for (int round = 0; round < scaled(1200 / (1 + world_size)); ++round) {
    struct access all[MOST_RANKS];
    for (int rank = 0; rank < world_size; ++rank) all[rank] = random_access();
    if (between(0, 7) == 0) {
      model_size = between(0, 500);
      memset(model_file + model_size, 0, FILE_ROOM - model_size);
      OK(MPI_File_set_size(file, model_size));
    }
    between(0, 1) ? check_write(file, all, round) : check_read(file, &all[world_rank], round);
    for (int rank = 0; rank < world_size; ++rank) {
      discard(&all[rank].filetype);
      discard(&all[rank].memory);
    }
  }
  OK(MPI_File_close(&file));
}

TEST(a_collective_write_spares_what_another_job_writes_into_its_holes, .ranks = "4") {
  enum { COUNT = 2000 };
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
  MPI_File file;
  OK(MPI_File_open(half, "a", NEW_FILE, info_of(HINTS("cb_buffer_size", "4096")), &file));
  interleave(file, 1, MPI_INT, "native");
  static int values[4 * COUNT];
  for (int index = 0; index < COUNT; ++index) values[index] = 1 + 4 * index + world_rank;
  MPI_Barrier(MPI_COMM_WORLD);
  OK(MPI_File_write_all(file, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(contents("a", values, sizeof values), sizeof values);
  for (int index = 0; index < 4 * COUNT; ++index) CHECK_EQ(values[index], 1 + index);
}

// An aggregator keeps a bit for each byte. Here every run has the same place in a word of those
// bits.
TEST(short_runs_a_multiple_of_64_bytes_apart_leave_their_holes_alone, .ranks = "2") {
  enum { STRIDE = 192, RUNS = 40, SIZE = STRIDE * RUNS };
  static char expected[SIZE], found[SIZE], own[64 * RUNS];
  memset(own, 'a' + world_rank, sizeof own);
  for (int length = 1; length <= 64; length += 21) {
    const int starts[] = {3, 3 + 64 + length / 2};
    memset(expected, '-', SIZE);
    MPI_File file = open_file("a", NEW_FILE, HINTS("romio_cb_write", "enable"));
    OK(MPI_File_write_at_all(file, 0, expected, world_rank == 0 ? SIZE : 0, MPI_CHAR,
                             MPI_STATUS_IGNORE));
    MPI_Datatype runs;
    MPI_Type_vector(RUNS, length, STRIDE, MPI_CHAR, &runs);
    OK(MPI_File_set_view(file, starts[world_rank], MPI_CHAR, committed(runs), "native",
                         MPI_INFO_NULL));
    OK(MPI_File_write_all(file, own, RUNS * length, MPI_CHAR, MPI_STATUS_IGNORE));
    MPI_Type_free(&runs);
    OK(MPI_File_close(&file));

    for (int rank = 0; rank < 2; ++rank)
      for (size_t run = 0; run < RUNS; ++run)
        memset(expected + run * STRIDE + starts[rank], 'a' + rank, length);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(contents("a", found, SIZE), SIZE);
    CHECK(memcmp(found, expected, SIZE) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST(aggregation_skips_the_empty_stretches_of_a_huge_file, .ranks = "3") {
  MPI_File file = open_file("a", NEW_FILE | MPI_MODE_DELETE_ON_CLOSE, HINTS("cb_buffer_size", "8"));
  MPI_Datatype far_apart;
  MPI_Type_create_resized(MPI_INT, 0, 100LL << 30, &far_apart);
  OK(MPI_File_set_view(file, 4 * world_rank, MPI_INT, committed(far_apart), "native",
                       MPI_INFO_NULL));
  const int out[3] = {world_rank, 7, 8};
  int in[4] = {0};
  MPI_Status status;
  OK(MPI_File_write_all(file, out, 3, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_read_at_all(file, 0, in, 4, MPI_INT, &status));
  CHECK(count_of(&status, MPI_INT) == 3 && memcmp(in, out, sizeof out) == 0);
  OK(MPI_File_close(&file));
}

TEST(a_view_of_a_million_pieces_takes_little_memory, .ranks = "2", .transports = "sm") {
  enum { TILES = 1 << 18, SIZE = 4 * TILES };
  MPI_File file = open_file("a", NEW_FILE, HINTS("cb_buffer_size", "16384"));
  const int places[2][4] = {{0, 2, 5, 7}, {1, 3, 4, 6}};
  MPI_Datatype pieces;
  MPI_Datatype tile;
  MPI_Type_create_indexed_block(4, 1, places[world_rank], MPI_CHAR, &pieces);
  MPI_Type_create_resized(pieces, 0, 8, &tile);
  OK(MPI_File_set_view(file, 0, MPI_CHAR, committed(tile), "native", MPI_INFO_NULL));
  static char data[2 * SIZE];
  memset(data, 'a' + world_rank, sizeof data);

  const long before_kib = peak_resident_kib();
  OK(MPI_File_write_at_all(file, 0, data, SIZE, MPI_CHAR, MPI_STATUS_IGNORE));
  OK(MPI_File_read_at_all(file, 0, data + SIZE, SIZE, MPI_CHAR, MPI_STATUS_IGNORE));
  // A list of the pieces would take 16 MiB. The transport's rings take up to 4.
  CHECK_LT(peak_resident_kib() - before_kib, 8192);
  OK(MPI_File_close(&file));
  CHECK_EQ(memcmp(data, data + SIZE, SIZE), 0);
  CHECK_EQ(contents("a", data, sizeof data), sizeof data);
  for (int index = 0; index < 2 * SIZE; index += 8) CHECK(memcmp(data + index, "ababbaba", 8) == 0);
}

TEST(nonblocking_collectives_overlap_and_end_in_any_order, .ranks = "3") {
  enum { CALLS = 6, COUNT = 500 };
  MPI_File file = open_file("a", NEW_FILE, HINTS("cb_buffer_size", "1000"));
  interleave(file, 5, MPI_INT, "native");
  int out[CALLS * COUNT];
  int in[CALLS * COUNT];
  MPI_Request requests[CALLS];
  for (int index = 0; index < CALLS * COUNT; ++index) out[index] = index * 3 + world_rank;
  for (int call = 0; call < CALLS; ++call)
    OK(MPI_File_iwrite_all(file, out + call * COUNT, COUNT, MPI_INT, &requests[call]));
  for (int call = 0; call < CALLS; ++call)
    OK(MPI_Wait(&requests[(call + 2 * world_rank) % CALLS], MPI_STATUS_IGNORE));
  OK(MPI_File_read_at_all_begin(file, 0, in, CALLS * COUNT, MPI_INT));
  OK(MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE));
  CHECK_EQ(memcmp(in, out, sizeof in), 0);
  OK(MPI_File_close(&file));
}

TEST(only_a_file_that_is_read_may_show_bytes_twice, .ranks = "2") {
  MPI_Datatype twice;
  MPI_Datatype backwards;
  MPI_Type_indexed(2, (int[]){3, 2}, (int[]){0, 1}, MPI_CHAR, &twice);
  MPI_Type_indexed(2, (int[]){1, 1}, (int[]){2, 0}, MPI_CHAR, &backwards);
  MPI_File file = open_file("a", NEW_FILE, NULL);
  OK(MPI_File_write_all(file, "abcdef", 6, MPI_CHAR, MPI_STATUS_IGNORE));
  // One rank's mistake leaves all with the view that they had.
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_CHAR, world_rank == 1 ? committed(twice) : MPI_CHAR,
                                "native", MPI_INFO_NULL),
              MPI_ERR_IO);
  OK(MPI_File_close(&file));

  file = open_file("a", MPI_MODE_RDONLY, NULL);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_CHAR, committed(backwards), "native", MPI_INFO_NULL),
              MPI_ERR_IO);
  OK(MPI_File_set_view(file, 0, MPI_CHAR, committed(twice), "native", MPI_INFO_NULL));
  char text[16] = "";
  OK(MPI_File_read_all(file, text, 15, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_STREQ(text, "abcbcdefef");
  OK(MPI_File_close(&file));
}

TEST(a_view_is_returned_as_it_was_set, .ranks = "1", .transports = "sm") {
  MPI_File file = open_file("a", NEW_FILE, NULL);
  MPI_Datatype filetype;
  MPI_Type_vector(2, 1, 3, MPI_LONG, &filetype);
  OK(MPI_File_set_view(file, 5, MPI_LONG, committed(filetype), "external32", MPI_INFO_NULL));
  MPI_Type_free(&filetype);
  for (int round = 0; round < 2; ++round) {
    MPI_Offset displacement = 0;
    MPI_Datatype etype;
    char form[MPI_MAX_DATAREP_STRING];
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, form));
    MPI_Type_get_extent(filetype, &lower, &extent);
    CHECK(displacement == 5 && etype == MPI_LONG && extent == 4 * sizeof(long));
    CHECK_STREQ(form, "external32");
    MPI_Type_free(&filetype);
  }
  OK(MPI_File_close(&file));
}
