// What datatypes promise beyond their maps, which type_maps.c covers.
#include "harness.h"

#include <stdint.h>
#include <sys/mman.h>

static MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return type;
}

TEST(absolute_addresses_go_with_mpi_bottom, .ranks = "2") {
  enum { LONG = 100000 };
  static double far[LONG];
  int near = world_rank;
  for (int length = 1; length <= LONG; length += LONG - 1) {
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(&near, &addresses[0]);
    MPI_Get_address(far, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, length}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE},
                           &type);
    MPI_Type_commit(&type);
    far[length - 1] = near = world_rank;
    MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, 1 - world_rank, 0, 1 - world_rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    CHECK(near == 1 - world_rank && far[length - 1] == near);
    MPI_Bcast(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD);
    CHECK(near == 1 && far[length - 1] == 1);
    MPI_Type_free(&type);
  }
}

// The integers, addresses and large counts, in that order, with "|" after each kind.
static void check_contents(MPI_Datatype type, int combiner, const char *expected) {
  MPI_Count sizes[4];
  int got_combiner = 0;
  int integers[16];
  MPI_Aint addresses[16];
  MPI_Count counts[16];
  MPI_Datatype types[2];
  MPI_Type_get_envelope_c(type, sizes, sizes + 1, sizes + 2, sizes + 3, &got_combiner);
  CHECK_EQ(got_combiner, combiner);
  MPI_Type_get_contents_c(type, sizes[0], sizes[1], sizes[2], sizes[3], integers, addresses, counts,
                          types);
  char text[256] = "";
  FILE *stream = fmemopen(text, sizeof text, "w");
  for (int kind = 0; kind < 3; ++kind) {
    for (int at = 0; at < sizes[kind]; ++at)
      fprintf(stream, "%lld ",
              (long long)(kind == 0   ? integers[at]
                          : kind == 1 ? addresses[at]
                                      : counts[at]));
    fputc('|', stream);
  }
  fclose(stream);
  CHECK_STREQ(text, expected);
  CHECK_EQ(sizes[3], combiner == MPI_COMBINER_STRUCT ? 2 : 1);
  CHECK_EQ(types[0], MPI_INT);
  MPI_Type_free(&type);
}

static const char *formatted(const char *format, int first, int second) {
  static char text[128];
  snprintf(text, sizeof text, format, first, second);
  return text;
}

TEST(contents_are_the_constructors_arguments, .ranks = "1") {
  const int lengths[] = {2, 0};
  const int indices[] = {7, -5};
  const MPI_Aint offsets[] = {24, -8};
  MPI_Datatype type;
  MPI_Type_dup(MPI_INT, &type);
  check_contents(type, MPI_COMBINER_DUP, "|||");
  MPI_Type_contiguous(3, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_CONTIGUOUS, "3 |||");
  MPI_Type_vector(3, 2, -4, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_VECTOR, "3 2 -4 |||");
  MPI_Type_create_hvector(3, 2, 40, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_HVECTOR, "3 2 |40 ||");
  MPI_Type_indexed(2, lengths, indices, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_INDEXED, "2 2 0 7 -5 |||");
  MPI_Type_create_hindexed(2, lengths, offsets, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_HINDEXED, "2 2 0 |24 -8 ||");
  MPI_Type_create_indexed_block(2, 3, indices, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_INDEXED_BLOCK, "2 3 7 -5 |||");
  MPI_Type_create_hindexed_block(2, 3, offsets, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_HINDEXED_BLOCK, "2 3 |24 -8 ||");
  MPI_Type_create_struct(2, lengths, offsets, (MPI_Datatype[]){MPI_INT, MPI_CHAR}, &type);
  check_contents(type, MPI_COMBINER_STRUCT, "2 2 0 |24 -8 ||");
  MPI_Type_create_resized(MPI_INT, -4, 12, &type);
  check_contents(type, MPI_COMBINER_RESIZED, "|-4 12 ||");
  MPI_Type_create_subarray(1, (int[]){9}, (int[]){4}, (int[]){3}, MPI_ORDER_C, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_SUBARRAY, formatted("1 9 4 3 %d |||", MPI_ORDER_C, 0));
  MPI_Type_create_darray(4, 3, 1, (int[]){9}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2},
                         (int[]){4}, MPI_ORDER_C, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_DARRAY,
                 formatted("4 3 1 9 %d 2 4 %d |||", MPI_DISTRIBUTE_CYCLIC, MPI_ORDER_C));
}

TEST(large_constructors_report_large_counts, .ranks = "1") {
  const MPI_Count lengths[] = {5000000000, 0};
  const MPI_Count offsets[] = {24, -8};
  MPI_Datatype type;
  MPI_Type_vector_c(5000000000, 2, 3, MPI_INT, &type);
  int size = 0;
  MPI_Count large_size = 0;
  MPI_Type_size(type, &size);
  MPI_Type_size_c(type, &large_size);
  CHECK(size == MPI_UNDEFINED && large_size == 40000000000);
  check_contents(type, MPI_COMBINER_VECTOR, "||5000000000 2 3 |");
  MPI_Type_create_struct_c(2, lengths, offsets, (MPI_Datatype[]){MPI_INT, MPI_CHAR}, &type);
  check_contents(type, MPI_COMBINER_STRUCT, "||2 5000000000 0 24 -8 |");
  MPI_Type_create_subarray_c(1, lengths, offsets, offsets, MPI_ORDER_C, MPI_INT, &type);
  check_contents(type, MPI_COMBINER_SUBARRAY,
                 formatted("1 %d ||5000000000 24 24 |", MPI_ORDER_C, 0));
}

TEST(contents_give_back_a_part_that_was_freed, .ranks = "1") {
  MPI_Datatype part;
  MPI_Datatype whole;
  MPI_Type_vector(3, 2, 4, MPI_INT, &part);
  MPI_Type_contiguous(2, part, &whole);
  MPI_Type_free(&part);
  MPI_Type_get_contents(whole, 1, 0, 1, &(int){0}, NULL, &part);
  MPI_Type_free(&whole);
  check_contents(part, MPI_COMBINER_VECTOR, "3 2 4 |||");
}

static void check_external(const void *value, MPI_Datatype type, const char *bytes, int size) {
  char packed[32];
  long double back[2] = {0};
  MPI_Aint position = 0;
  MPI_Pack_external_size("external32", 1, type, &position);
  CHECK_EQ(position, size);
  MPI_Pack_external("external32", value, 1, type, packed, size, &(MPI_Aint){0});
  CHECK(memcmp(packed, bytes, size) == 0);
  MPI_Unpack_external("external32", bytes, size, &(MPI_Aint){0}, back, 1, type);
  MPI_Type_size(type, &size);
  CHECK(type == MPI_LONG_DOUBLE ? back[0] == *(const long double *)value
                                : memcmp(back, value, size) == 0);
}

TEST(every_constructor_rounds_the_extent_up_to_the_alignment, .ranks = "1", .transports = "sm") {
  MPI_Datatype types[3];
  MPI_Type_create_hvector(2, 1, 12, MPI_DOUBLE, &types[0]);
  MPI_Type_create_hindexed(2, (int[]){1, 1}, (MPI_Aint[]){0, 12}, MPI_DOUBLE, &types[1]);
  MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){13, 4}, MPI_DOUBLE, &types[2]);
  for (int index = 0; index < 3; ++index) {
    MPI_Aint lower = 0, extent = 0;
    MPI_Type_get_extent(types[index], &lower, &extent);
    CHECK_EQ(extent, 24);
  }
}

TEST(external32_has_the_standards_sizes_and_formats, .ranks = "1") {
  check_external(&(int){0x01020304}, MPI_INT, "\1\2\3\4", 4);
  check_external(&(long){-2}, MPI_LONG, "\xff\xff\xff\xfe", 4);
  check_external(&(unsigned long){0xfffffffe}, MPI_UNSIGNED_LONG, "\xff\xff\xff\xfe", 4);
  check_external(&(MPI_Aint){1}, MPI_AINT, "\0\0\0\0\0\0\0\1", 8);
  check_external(&(double){-2}, MPI_DOUBLE, "\xc0\0\0\0\0\0\0\0", 8);
  check_external((float[]){1, -2}, MPI_C_FLOAT_COMPLEX, "\x3f\x80\0\0\xc0\0\0\0", 8);
  check_external(&(long double){1.5L}, MPI_LONG_DOUBLE, "\x3f\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0",
                 16);
  check_external((int[]){1, 2}, MPI_2INT, "\0\0\0\1\0\0\0\2", 8);
}

TEST(a_types_memory_does_not_grow_with_its_counts, .ranks = "1", .memory_mib = 256) {
  const long before_kib = resident_kib();
  MPI_Datatype record;
  MPI_Datatype rows;
  MPI_Datatype type;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_CHAR, MPI_INT},
                         &record);
  MPI_Type_vector(INT_MAX, 2, 3, record, &rows);
  MPI_Type_vector(1000000, 1, 2, committed(rows), &type);
  MPI_Count size = 0;
  MPI_Type_size_c(committed(type), &size);
  CHECK_EQ(size, 10000000LL * INT_MAX);
  MPI_Type_create_darray(4, 1, 2, (int[]){100000001, 100000001},
                         (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC}, (int[]){3, 3},
                         (int[]){2, 2}, MPI_ORDER_C, record, &type);
  MPI_Type_commit(&type);
  CHECK_LT(resident_kib() - before_kib, 1024);
}

TEST(a_strided_message_needs_no_full_size_temporary, .ranks = "2") {
  enum { COUNT = 4 << 20, STREAM_KIB = COUNT / 1024 * 8 };
  int64_t *values = calloc(COUNT, 2 * sizeof *values);
  MPI_Datatype type;
  MPI_Type_vector(COUNT, 1, 2, MPI_INT64_T, &type);
  MPI_Type_commit(&type);
  // A transport may set up pools for its first long message.
  MPI_Sendrecv_replace(values, 1 << 16, MPI_BYTE, world_rank ^ 1, 0, world_rank ^ 1, 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int index = 0; index < 2 * COUNT; ++index) values[index] = world_rank ? -1 : index;
  const long before_kib = peak_resident_kib();
  if (world_rank == 0) MPI_Send(values, 1, type, 1, 0, MPI_COMM_WORLD);
  if (world_rank == 1) MPI_Recv(values, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK_LT(peak_resident_kib() - before_kib, STREAM_KIB / 4);
  values[0] = world_rank ? -1 : 0;
  MPI_Bcast(values, 1, type, 0, MPI_COMM_WORLD);
  CHECK_LT(peak_resident_kib() - before_kib, STREAM_KIB / 4);
  for (int index = 0; index < 2 * COUNT; ++index)
    CHECK_EQ(values[index], world_rank && index % 2 ? -1 : index);
  free(values);
}

TEST(packing_touches_nothing_past_the_last_block, .ranks = "1") {
  const long page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  for (int size = 1; size <= 40; ++size) {
    char packed[32 * 40];
    MPI_Datatype type;
    MPI_Type_vector(32, size, 2 * size, MPI_BYTE, &type);
    char *first = pages + page - 63L * size;
    pages[page - 1] = (char)size;
    MPI_Pack(first, 1, committed(type), packed, sizeof packed, &(int){0}, MPI_COMM_SELF);
    CHECK_EQ(packed[32 * size - 1]++, size);
    MPI_Unpack(packed, sizeof packed, &(int){0}, first, 1, type, MPI_COMM_SELF);
    CHECK_EQ(pages[page - 1], size + 1);
    MPI_Type_free(&type);
  }
}
