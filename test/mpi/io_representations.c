// What the bytes in a file are. Files that exist depend on every one of these.
#include "harness.h"

#include "io_files.h"

#include <stddef.h>

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
  MPI_Aint extent = -1;
  OK(MPI_File_get_type_extent(file, type, &extent));
  return extent;
}

static void check_contents(const char *expected, long size) {
  char found[256];
  CHECK_EQ(contents("a", found, sizeof found), size);
  CHECK_EQ(memcmp(found, expected, size), 0);
}

TEST(native_and_internal_files_hold_the_bytes_of_memory, .ranks = "1", .transports = "sm") {
  const long values[2] = {-2, 1L << 40};
  MPI_File file = open_file("a", NEW_FILE, NULL);
  OK(MPI_File_write(file, &values[0], 1, MPI_LONG, MPI_STATUS_IGNORE));
  OK(MPI_File_set_view(file, sizeof(long), MPI_LONG, MPI_LONG, "internal", MPI_INFO_NULL));
  OK(MPI_File_write(file, &values[1], 1, MPI_LONG, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  check_contents((const char *)values, sizeof values);
}

TEST(a_native_filetype_has_the_extent_that_it_has_in_memory, .ranks = "1", .transports = "sm") {
  MPI_File file = open_file("a", NEW_FILE, NULL);
  MPI_Datatype odd;
  MPI_Type_create_hvector(2, 1, 3, MPI_SHORT, &odd);
  CHECK_EQ(extent_in(file, odd), 6);
  OK(MPI_File_set_view(file, 0, MPI_SHORT, committed(odd), "native", MPI_INFO_NULL));
  OK(MPI_File_write(file, (short[]){0x6161, 0x6262, 0x6363}, 3, MPI_SHORT, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  check_contents("aa\0bb\0cc", 8);
}

// Weft 0.1 did not pad that type, and wrote these bytes through it. This is the changelog's step.
TEST(a_resized_filetype_reads_tiles_that_were_not_padded, .ranks = "1", .transports = "sm") {
  MPI_File file = open_file("a", NEW_FILE, NULL);
  OK(MPI_File_write(file, "aa\0bbcc\0ddee", 12, MPI_BYTE, MPI_STATUS_IGNORE));
  MPI_Datatype odd, unpadded;
  MPI_Aint lower, extent;
  MPI_Type_create_hvector(2, 1, 3, MPI_SHORT, &odd);
  MPI_Type_get_true_extent(odd, &lower, &extent);
  MPI_Type_create_resized(odd, lower, extent, &unpadded);
  OK(MPI_File_set_view(file, 0, MPI_SHORT, committed(unpadded), "native", MPI_INFO_NULL));
  short found[5];
  OK(MPI_File_read(file, found, 5, MPI_SHORT, MPI_STATUS_IGNORE));
  CHECK_EQ(memcmp(found, "aabbccddee", sizeof found), 0);
  OK(MPI_File_close(&file));
}

TEST(external32_is_big_endian_and_has_no_padding, .ranks = "1", .transports = "sm",
     .params = "mpi_conversion_size=5") {
  struct record {
    char letter;
    double real;
    long integer;
  } out[2] = {{'a', 1.5, -2}, {'b', -2.0, 258}}, in[2] = {0};
  MPI_Datatype type;
  MPI_Type_create_struct(3, (int[]){1, 1, 1},
                         (MPI_Aint[]){offsetof(struct record, letter),
                                      offsetof(struct record, real),
                                      offsetof(struct record, integer)},
                         (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_LONG}, &type);
  MPI_File file = open_file("a", NEW_FILE, NULL);
  MPI_Status status;
  OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
  OK(MPI_File_write(file, out, 2, committed(type), &status));
  CHECK_EQ(count_of(&status, type), 2);
  check_contents("a\x3f\xf8\0\0\0\0\0\0\xff\xff\xff\xfe"
                 "b\xc0\0\0\0\0\0\0\0\0\0\1\2",
                 26);

  // The file ends within the last scalar, which is not converted.
  OK(MPI_File_set_size(file, 24));
  OK(MPI_File_read_at(file, 0, in, 2, type, &status));
  int scalars = 0;
  MPI_Get_elements(&status, type, &scalars);
  CHECK(scalars == 5 && in[0].integer == -2 && in[1].real == -2.0 && in[1].integer == 0);
  OK(MPI_File_close(&file));
}

// `places` are those in the file of the first two longs, and of the next element's first.
static void check_scaling(MPI_File file, MPI_Datatype type, int longs, const int places[3]) {
  OK(MPI_File_set_view(file, 0, MPI_LONG, committed(type), "external32", MPI_INFO_NULL));
  const int offsets[3] = {0, 1, longs};
  for (int index = 0; index < 3; ++index) {
    MPI_Offset place = -1;
    OK(MPI_File_get_byte_offset(file, offsets[index], &place));
    CHECK_EQ(place, places[index]);
  }
  CHECK_EQ(extent_in(file, type), places[2] - places[0]);
  MPI_Type_free(&type);
}

TEST(a_filetype_is_scaled_except_for_its_bytes, .ranks = "1", .transports = "sm") {
  MPI_File file = open_file("a", NEW_FILE, NULL);
  MPI_Datatype type;
  MPI_Datatype inner;
  MPI_Type_contiguous(2, MPI_LONG, &type);
  check_scaling(file, type, 2, (int[]){0, 4, 8});
  MPI_Type_vector_c(2, 1, 3, MPI_LONG, &type);
  check_scaling(file, type, 2, (int[]){0, 12, 16});
  MPI_Type_create_hvector(2, 1, 9, MPI_LONG, &type);
  check_scaling(file, type, 2, (int[]){0, 9, 13});
  MPI_Type_indexed(2, (int[]){1, 2}, (int[]){1, 3}, MPI_LONG, &type);
  check_scaling(file, type, 3, (int[]){4, 12, 20});
  MPI_Type_create_hindexed_c(2, (MPI_Count[]){1, 2}, (MPI_Count[]){1, 7}, MPI_LONG, &type);
  check_scaling(file, type, 3, (int[]){1, 7, 15});
  MPI_Type_create_indexed_block(2, 1, (int[]){0, 5}, MPI_LONG, &type);
  check_scaling(file, type, 2, (int[]){0, 20, 24});
  MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){0, 5}, MPI_LONG, &inner);
  MPI_Type_dup(inner, &type);
  check_scaling(file, type, 2, (int[]){0, 5, 9});
  MPI_Type_create_resized(inner, 0, 50, &type);
  check_scaling(file, type, 2, (int[]){0, 5, 50});
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 6}, (MPI_Datatype[]){MPI_LONG, inner},
                         &type);
  check_scaling(file, type, 3, (int[]){0, 6, 15});
  MPI_Type_create_subarray_c(2, (MPI_Count[]){3, 4}, (MPI_Count[]){2, 1}, (MPI_Count[]){1, 2},
                             MPI_ORDER_C, MPI_LONG, &type);
  check_scaling(file, type, 2, (int[]){24, 40, 72});
  MPI_Type_create_darray(2, 1, 1, (int[]){6}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){1},
                         (int[]){2}, MPI_ORDER_C, MPI_LONG, &type);
  check_scaling(file, type, 3, (int[]){4, 12, 28});
  CHECK_EQ(extent_in(file, MPI_DOUBLE_INT), 12);
  OK(MPI_File_close(&file));
}

// A representation in which an int is three decimal digits.
static int to_digits(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position,
                     void *most_at_once) {
  CHECK(type == MPI_INT && count <= *(int *)most_at_once);
  for (int index = 0; index < count; ++index) {
    const int value = ((int *)memory)[position + index];
    if (value > 999) return MPI_ERR_OTHER;
    const char digits[3] = {'0' + value / 100, '0' + value / 10 % 10, '0' + value % 10};
    memcpy((char *)file + 3 * index, digits, 3);
  }
  return MPI_SUCCESS;
}

static int from_digits(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position,
                       void *most_at_once) {
  CHECK(type == MPI_INT && count <= *(int *)most_at_once);
  for (const char *digit = file; count > 0; --count, digit += 3)
    ((int *)memory)[position++] = (digit[0] - '0') * 100 + (digit[1] - '0') * 10 + digit[2] - '0';
  return MPI_SUCCESS;
}

static int three(MPI_Datatype type, MPI_Aint *extent, void *unused) {
  (void)unused;
  *extent = type == MPI_INT ? 3 : MPI_UNDEFINED;
  return MPI_SUCCESS;
}

static MPI_File open_in_digits(void) {
  static int most_at_once = 2;
  OK(MPI_Register_datarep("digits", from_digits, to_digits, three, &most_at_once));
  MPI_File file = open_file("a", NEW_FILE, NULL);
  interleave(file, 1, MPI_INT, "digits");
  return file;
}

TEST(a_programs_representation_converts_in_bounded_parts, .ranks = "2",
     .params = "mpi_conversion_size=7") {
  MPI_File file = open_in_digits();
  CHECK_ERROR(MPI_Register_datarep("digits", from_digits, to_digits, three, NULL),
              MPI_ERR_DUP_DATAREP);
  CHECK_EQ(extent_in(file, MPI_INT), 3);
  CHECK_ERROR(MPI_File_get_type_extent(file, MPI_FLOAT, &(MPI_Aint){0}), MPI_ERR_VALUE_TOO_LARGE);

  // The ranks need different numbers of parts.
  const int out[2][5] = {{1, 20, 300, 4, 5}, {999}};
  MPI_Request request;
  MPI_Status status;
  OK(MPI_File_iwrite_all(file, out[world_rank], world_rank == 0 ? 5 : 1, MPI_INT, &request));
  OK(MPI_Wait(&request, &status));
  CHECK_EQ(count_of(&status, MPI_INT), world_rank == 0 ? 5 : 1);
  check_contents("001999020\0\0\0"
                 "300\0\0\0"
                 "004\0\0\0"
                 "005",
                 27);
  int in[9] = {0};
  OK(MPI_File_read_at_all(file, 0, in, world_rank == 0 ? 9 : 1, MPI_INT, &status));
  CHECK_EQ(count_of(&status, MPI_INT), world_rank == 0 ? 5 : 1);
  CHECK_EQ(memcmp(in, out[world_rank], sizeof out[0]), 0);
  OK(MPI_File_close(&file));
}

TEST(a_conversion_that_fails_leaves_no_rank_waiting, .ranks = "2",
     .params = "mpi_conversion_size=7") {
  MPI_File file = open_in_digits();
  const int out[5] = {1, 2, world_rank == 0 ? 1000 : 3, 4, 5};
  CHECK_ERROR(MPI_File_write_all(file, out, 5, MPI_INT, MPI_STATUS_IGNORE),
              world_rank == 0 ? MPI_ERR_CONVERSION : MPI_SUCCESS);
  OK(MPI_File_close(&file));
  check_contents("001001002002\0\0\0"
                 "003\0\0\0"
                 "004\0\0\0"
                 "005",
                 30);
}

static int native_extent(MPI_Datatype type, MPI_Aint *extent, void *unused) {
  (void)unused;
  return MPI_Type_get_extent(type, &(MPI_Aint){0}, extent);
}

TEST(a_null_conversion_copies, .ranks = "1", .transports = "sm") {
  OK(MPI_Register_datarep_c("same", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C,
                            native_extent, NULL));
  MPI_File file = open_file("a", NEW_FILE, NULL);
  interleave(file, 1, MPI_INT, "same");
  const int out[2] = {1, 2};
  OK(MPI_File_write(file, out, 2, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  check_contents((const char *)out, sizeof out);
}
