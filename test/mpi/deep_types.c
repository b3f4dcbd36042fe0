// Datatypes that are nested very deeply, or that share their parts many times over.
#include "harness.h"

#include "io_files.h"

#include <arpa/inet.h>
#include <pthread.h>

// The walks run on a stack that has less than three bytes for each level.
enum { LEVELS = 100000, STACK_BYTES = SANITIZED ? 2 << 20 : 256 << 10, ROOM = 3 * LEVELS + 3 };

static void on_small_stack(void *(*work)(void *)) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  CHECK_EQ(pthread_create(&thread, &attributes, work, NULL), 0);
  pthread_join(thread, NULL);
}

// Which int of the memory an element is. The gaps are uneven, so that no stride describes them.
static int place_of(long index) { return (int)(3 * index + (index * index % 7 < 3)); }

// Has LEVELS elements, which are ints and `other`s in turn. Each level adds one at either end.
static MPI_Datatype deep_type(MPI_Datatype other) {
  int low = LEVELS / 3, high = low;
  MPI_Datatype type;
  MPI_Type_contiguous(0, MPI_INT, &type);
  while (high - low < LEVELS) {
    const bool in_front = (high - low) % 3 == 1 && low > 0;
    const int index = in_front ? --low : high++;
    MPI_Datatype inner = type, fields[2] = {inner, inner};
    MPI_Aint displacements[2] = {0, 0};
    fields[!in_front] = index % 2 ? other : MPI_INT;
    displacements[!in_front] = place_of(index) * (MPI_Aint)sizeof(int);
    MPI_Type_create_struct(2, (int[]){1, 1}, displacements, fields, &type);
    MPI_Type_free(&inner);
  }
  CHECK_EQ(low, 0);
  return committed(type);
}

static int spread[ROOM], copy[ROOM], packed[LEVELS];

static void fill(void) {
  for (int index = 0; index < LEVELS; ++index) spread[place_of(index)] = index;
}

static void check_and_clear_copy(void) {
  CHECK_EQ(memcmp(copy, spread, sizeof copy), 0);
  memset(copy, 0, sizeof copy);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
  CHECK(*count == 1 && *type != MPI_DATATYPE_NULL);
  for (int index = 0; index < LEVELS; ++index)
    ((int *)inout)[place_of(index)] += ((int *)in)[place_of(index)];
}

static void *pack_and_send(void *unused) {
  MPI_Datatype type = deep_type(MPI_FLOAT);
  fill();
  MPI_Pack_external("external32", spread, 1, type, packed, sizeof packed, &(MPI_Aint){0});
  for (int index = 0; index < LEVELS; ++index) CHECK_EQ(ntohl(packed[index]), index);
  MPI_Unpack_external("external32", packed, sizeof packed, &(MPI_Aint){0}, copy, 1, type);
  check_and_clear_copy();

  MPI_Status status;
  MPI_Sendrecv(spread, 1, type, 1 - world_rank, 0, copy, 1, type, 1 - world_rank, 0, MPI_COMM_WORLD,
               &status);
  check_and_clear_copy();
  int elements = 0;
  MPI_Status_set_elements(&status, type, LEVELS / 3);
  MPI_Get_elements(&status, type, &elements);
  CHECK(elements == LEVELS / 3 && count_of(&status, MPI_INT) == elements);

  MPI_Op sum;
  MPI_Op_create(add, 1, &sum);
  MPI_Allreduce(spread, copy, 1, type, sum, MPI_COMM_WORLD);
  for (int index = 0; index < LEVELS; ++index) CHECK_EQ(copy[place_of(index)], 2 * index);
  MPI_Type_free(&type);
  return unused;
}

TEST(a_deep_type_is_packed_sent_counted_and_reduced, .ranks = "2", .transports = "sm",
     .thread_level = MPI_THREAD_SERIALIZED) {
  on_small_stack(pack_and_send);
}

static void *accumulate(void *unused) {
  MPI_Datatype type = deep_type(MPI_INT32_T);
  MPI_Datatype of_ints = deep_type(MPI_INT);
  fill();
  MPI_Win window;
  MPI_Win_create(copy, sizeof copy, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Accumulate(spread, 1, type, 1 - world_rank, 0, 1, type, MPI_REPLACE, window);
  MPI_Win_fence(0, window);
  check_and_clear_copy();
  MPI_Win_fence(0, window);
  MPI_Accumulate(spread, 1, of_ints, 1 - world_rank, 0, 1, of_ints, MPI_SUM, window);
  MPI_Win_fence(0, window);
  check_and_clear_copy();
  MPI_Win_free(&window);
  MPI_Type_free(&type);
  MPI_Type_free(&of_ints);
  return unused;
}

TEST(a_deep_type_describes_a_target, .ranks = "2", .thread_level = MPI_THREAD_SERIALIZED) {
  on_small_stack(accumulate);
}

static int four_bytes(MPI_Datatype type, MPI_Aint *extent, void *unused) {
  (void)type, (void)unused;
  *extent = 4;
  return MPI_SUCCESS;
}

static int convert_nothing(void *memory, MPI_Datatype type, int count, void *file,
                           MPI_Offset position, void *converted) {
  (void)memory, (void)type, (void)file, (void)position;
  *(int *)converted += count;
  return MPI_SUCCESS;
}

static void *use_as_view(void *unused) {
  MPI_Datatype type = deep_type(MPI_FLOAT);
  fill();
  MPI_File file = open_file("a", NEW_FILE | MPI_MODE_DELETE_ON_CLOSE, NULL);
  OK(MPI_File_write(file, spread, ROOM, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL));
  OK(MPI_File_read_all(file, copy, 1, type, MPI_STATUS_IGNORE));
  check_and_clear_copy();

  OK(MPI_File_set_view(file, 0, MPI_BYTE, type, "external32", MPI_INFO_NULL));
  OK(MPI_File_read_all(file, copy, 1, type, MPI_STATUS_IGNORE));
  for (int index = 0; index < LEVELS; ++index) CHECK_EQ(ntohl(copy[place_of(index)]), index);

  int converted = 0;
  OK(MPI_Register_datarep("own", convert_nothing, convert_nothing, four_bytes, &converted));
  OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "own", MPI_INFO_NULL));
  OK(MPI_File_read(file, copy, 1, type, MPI_STATUS_IGNORE));
  CHECK_EQ(converted, LEVELS);
  OK(MPI_File_close(&file));
  MPI_Type_free(&type);
  return unused;
}

TEST(a_deep_type_serves_as_a_view, .ranks = "1", .transports = "sm",
     .thread_level = MPI_THREAD_SERIALIZED) {
  on_small_stack(use_as_view);
}

static void *wrap_and_unwrap(void *unused) {
  MPI_Datatype type = MPI_INT;
  for (int level = 0; level < LEVELS; ++level) {
    MPI_Datatype inner = type;
    if (level % 3 == 0) MPI_Type_dup(inner, &type);
    if (level % 3 == 1) MPI_Type_create_resized(inner, 0, 8, &type);
    if (level % 3 == 2) MPI_Type_contiguous(1, inner, &type);
    if (level > 0) MPI_Type_free(&inner);
  }
  MPI_Datatype whole;
  MPI_Type_dup(type, &whole);
  for (int level = 0; level < LEVELS; ++level) {
    MPI_Datatype outer = type;
    MPI_Type_get_contents(outer, 1, 2, 1, (int[1]){0}, (MPI_Aint[2]){0}, &type);
    MPI_Type_free(&outer);
  }
  CHECK(type == MPI_INT);
  MPI_Type_free(&whole);
  return unused;
}

TEST(a_chain_of_wrappers_is_decoded_and_freed, .ranks = "1", .transports = "sm",
     .thread_level = MPI_THREAD_SERIALIZED) {
  on_small_stack(wrap_and_unwrap);
}

// A walk that followed each path through this type would take 2^48 steps.
TEST(a_part_that_is_shared_is_looked_at_once, .ranks = "1", .transports = "sm") {
  enum { DOUBLINGS = 48 };
  MPI_Datatype type = MPI_INT;
  for (int level = 0; level < DOUBLINGS; ++level) {
    MPI_Aint lower = 0, extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, extent + 4, extent + 12},
                           (MPI_Datatype[]){type, MPI_FLOAT, type}, &type);
  }
  MPI_Aint size = 0;
  MPI_Pack_external_size("external32", 1, committed(type), &size);
  CHECK_EQ(size, (8LL << DOUBLINGS) - 4);

  int converted = 0;
  OK(MPI_Register_datarep("own", NULL, NULL, four_bytes, &converted));
  MPI_File file = open_file("a", NEW_FILE | MPI_MODE_DELETE_ON_CLOSE, NULL);
  const char *const forms[] = {"native", "external32", "own"};
  for (int form = 0; form < 3; ++form) {
    MPI_Offset displacement = 0;
    OK(MPI_File_set_view(file, 0, MPI_INT, type, forms[form], MPI_INFO_NULL));
    OK(MPI_File_get_byte_offset(file, 2, &displacement));
    CHECK_EQ(displacement, 16);
  }
  OK(MPI_File_close(&file));
}
