// What differs between ABIs, in MPI-3.1, for another library's mpicc to compile.
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#include "../../mpi/harness.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define WORLD MPI_COMM_WORLD

// Open MPI's header has these only if it was configured for MPI-1. Its library always has them.
#ifndef MPI_LB
extern struct ompi_predefined_datatype_t ompi_mpi_lb, ompi_mpi_ub;
#define MPI_LB ((MPI_Datatype)&ompi_mpi_lb)
#define MPI_UB ((MPI_Datatype)&ompi_mpi_ub)
#endif

static int predefined_attribute(int keyval) {
  int *value = NULL, found = 0;
  MPI_Comm_get_attr(WORLD, keyval, &value, &found);
  CHECK(found);
  return *value;
}

TEST(the_library_is_weft, .ranks = "1", .thread_level = MPI_THREAD_SERIALIZED) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0, level = -1;
  MPI_Get_library_version(version, &length);
  CHECK_EQ(strncmp(version, "Weft ", 5), 0);
  CHECK_EQ(length, strlen(version));
  MPI_Query_thread(&level);
  CHECK_EQ(level, MPI_THREAD_SERIALIZED);
  CHECK_EQ(predefined_attribute(MPI_HOST), MPI_PROC_NULL);
  CHECK_EQ(predefined_attribute(MPI_IO), MPI_ANY_SOURCE);
  CHECK_EQ(predefined_attribute(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
}

TEST(statuses_hold_special_ranks_and_keep_their_error_field, .ranks = "2") {
  MPI_Status status = {.MPI_ERROR = 4711}, copy;
  int got[2] = {0}, count = -1, cancelled = 1;
  MPI_Sendrecv(&world_rank, 1, MPI_INT, 1 - world_rank, 7, got, 2, MPI_INT, MPI_ANY_SOURCE,
               MPI_ANY_TAG, WORLD, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(status.MPI_SOURCE == 1 - world_rank && status.MPI_TAG == 7 && count == 1);
  MPI_Recv(got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
  CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
  CHECK_EQ(status.MPI_ERROR, 4711);

  MPI_Count elements = 0;
  MPI_Fint in_fortran[sizeof status / sizeof(MPI_Fint)];
  MPI_Status_set_cancelled(&status, 1);
  MPI_Status_set_elements_x(&status, MPI_BYTE, 0x123456789ab);
  MPI_Status_c2f(&status, in_fortran);
  MPI_Status_f2c(in_fortran, &copy);
  MPI_Get_elements_x(&copy, MPI_BYTE, &elements);
  MPI_Test_cancelled(&copy, &cancelled);
  CHECK(elements == 0x123456789ab && cancelled && copy.MPI_SOURCE == MPI_PROC_NULL);
}

TEST(a_long_array_of_requests_reports_each_failure, .ranks = "1") {
  enum { COUNT = 300, SHORT = 200 };
  MPI_Request requests[COUNT + 1];
  MPI_Status statuses[COUNT + 1];
  int got[COUNT];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int tag = 0; tag < COUNT; ++tag)
    MPI_Irecv(&got[tag], tag != SHORT, MPI_INT, 0, tag, WORLD, &requests[tag]);
  requests[COUNT] = MPI_REQUEST_NULL;
  for (int tag = 0; tag < COUNT; ++tag) MPI_Send(&tag, 1, MPI_INT, 0, tag, WORLD);
  CHECK_EQ(MPI_Waitall(COUNT + 1, requests, statuses), MPI_ERR_IN_STATUS);
  for (int tag = 0; tag < COUNT; ++tag) {
    CHECK(requests[tag] == MPI_REQUEST_NULL && statuses[tag].MPI_TAG == tag);
    CHECK_ERROR(statuses[tag].MPI_ERROR, tag == SHORT ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  }
  CHECK_EQ(statuses[COUNT].MPI_SOURCE, MPI_ANY_SOURCE);
}

TEST(waiting_on_two_arrays_in_turn_starves_no_request, .ranks = "1") {
  MPI_Request arrays[2][4];
  int served[2][4] = {0};
  for (int index = 0; index < 8; ++index)
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &arrays[index / 4][index % 4]);
  for (int turn = 0, index = 0; turn < 8; ++turn) {
    MPI_Waitany(4, arrays[turn % 2], &index, MPI_STATUS_IGNORE);
    CHECK_EQ(++served[turn % 2][index], 1);
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &arrays[turn % 2][index]);
  }
}

static int heard;
static void listen(MPI_Comm *comm, int *code, ...) { heard = *comm == WORLD ? *code : -1; }

TEST(error_codes_keep_their_class_and_text, .ranks = "1") {
  MPI_Errhandler handler;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0, added_class = 0, added_code = 0;
  MPI_Comm_create_errhandler(listen, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  const int code = MPI_Bcast(text, 1, MPI_CHAR, 5, WORLD);
  CHECK(code == heard && code <= MPI_ERR_LASTCODE);
  CHECK_ERROR(code, MPI_ERR_ROOT);
  MPI_Error_string(code, text, &length);
  CHECK_CONTAINS(text, "MPI_Bcast: root is 5");
  // In the standard ABI these are MPI_PROC_NULL and MPI_ANY_TAG.
  CHECK_ERROR(MPI_Send(text, 0, MPI_CHAR, -3, 0, WORLD), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Probe(0, -2, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG);

  MPI_Add_error_class(&added_class);
  MPI_Add_error_code(added_class, &added_code);
  CHECK_GT(added_class, MPI_ERR_LASTCODE);
  CHECK_EQ(predefined_attribute(MPI_LASTUSEDCODE), added_class);
  CHECK_ERROR(added_code, added_class);
  const int passed[] = {MPI_ERR_PENDING, added_code, 54, 90, 1005, 20000};
  for (size_t index = 0; index < sizeof passed / sizeof *passed; ++index) {
    MPI_Comm_call_errhandler(WORLD, passed[index]);
    CHECK_EQ(heard, passed[index]);
  }
}

int MPI_Abi_get_fortran_info(MPI_Info *info) __attribute__((weak)); // Newer than the headers.

#ifdef OPEN_MPI
enum { is_open_mpi = true };
#else
enum { is_open_mpi = false };
#endif

TEST(the_version_and_the_classes_suit_the_header, .ranks = "1") {
  char text[MPI_MAX_ERROR_STRING];
  int version = 0, subversion = 0, length = 0;
  MPI_Get_version(&version, &subversion);
  CHECK_EQ(10 * version + subversion, is_open_mpi ? 31 : 50);
  MPI_Info info = MPI_INFO_ENV;
  MPI_Abi_get_fortran_info(&info);
  CHECK_EQ(info == MPI_INFO_NULL, is_open_mpi);
  // Open MPI 5 has added the classes from 74 to 79.
  for (int code = 74; code <= 79 && is_open_mpi; ++code) {
    CHECK_ERROR(code, code);
    MPI_Error_string(code, text, &length);
    CHECK_GT(length, 0);
  }
}

static void add_pairs(void *in, void *inout, int *length, MPI_Datatype *type) {
  CHECK(*type == MPI_2INT);
  for (int index = 0; index < 2 * *length; ++index) ((int *)inout)[index] += ((int *)in)[index];
}

TEST(collectives_ignore_what_they_need_not_read, .ranks = "2") {
  int values[2] = {world_rank, world_rank}, ones[2] = {1, 1}, places[2] = {0, sizeof(int)};
  MPI_Datatype garbage, types[2] = {MPI_INT, MPI_INT};
  memset(&garbage, 0x5a, sizeof garbage);
  MPI_Gather(world_rank == 0 ? MPI_IN_PLACE : values, 1, world_rank == 0 ? garbage : MPI_INT,
             values, 1, world_rank == 0 ? MPI_INT : garbage, 0, WORLD);
  MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, values, ones, places, types, WORLD);
  MPI_Op op;
  MPI_Op_create(add_pairs, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_2INT, op, WORLD);
  CHECK(values[0] == 1 && values[1] == 2);
  MPI_Op_free(&op);
  CHECK(op == MPI_OP_NULL);
}

TEST(a_datatype_gives_back_the_constants_it_was_made_with, .ranks = "1") {
  // 19 is the standard ABI's MPI_DISTRIBUTE_DFLT_DARG.
  int sizes[] = {100, 8}, grid[] = {2, 1}, arguments[] = {19, MPI_DISTRIBUTE_DFLT_DARG};
  int ways[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK}, got[12], size, unused, combiner;
  MPI_Datatype type, element;
  MPI_Type_create_darray(2, 0, 2, sizes, ways, arguments, grid, MPI_ORDER_FORTRAN, MPI_CHAR, &type);
  MPI_Type_size(type, &size);
  CHECK_EQ(size, 3 * 19 * 8);
  MPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner);
  CHECK_EQ(combiner, MPI_COMBINER_DARRAY);
  MPI_Type_get_contents(type, 12, 0, INT_MAX, got, NULL, &element);
  CHECK(!memcmp(got + 5, ways, sizeof ways) && !memcmp(got + 7, arguments, sizeof arguments));
  CHECK(got[11] == MPI_ORDER_FORTRAN && element == MPI_CHAR);
}

TEST(what_mpi_3_removed_still_works, .ranks = "1") {
  MPI_Datatype marked, rows, types[] = {MPI_LB, MPI_INT, MPI_UB};
  MPI_Aint places[] = {-4, 0, 12}, lower, upper, extent;
  int ones[] = {1, 1, 1}, from[9] = {1, [4] = 2, [8] = 3}, to[3] = {0};
  MPI_Type_struct(3, ones, places, types, &marked);
  MPI_Type_lb(marked, &lower);
  MPI_Type_ub(marked, &upper);
  CHECK(lower == -4 && upper == 12);
  MPI_Type_create_struct(2, ones, places + 1, types + 1, &rows);
  MPI_Type_extent(rows, &extent);
  CHECK_EQ(extent, 12);
  MPI_Type_hvector(1, 3, 0, marked, &rows);
  MPI_Type_commit(&rows);
  MPI_Sendrecv(from, 1, rows, 0, 0, to, 3, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  CHECK(to[0] == 1 && to[1] == 2 && to[2] == 3);
}

// These versions' headers lack some of the extensions.
#ifdef OPEN_MPI
#define HALF MPI_Type_f2c(74)
#define HALF_COMPLEX MPI_Type_f2c(75)
#define HALF_NAME "MPI_SHORT_FLOAT"
#else
#define HALF MPIX_C_FLOAT16
#define HALF_NAME "MPIX_C_FLOAT16"
#define BFLOAT ((MPI_Datatype)0x4c00024c)
#endif

TEST(the_peers_own_datatypes_carry_and_reduce_data, .ranks = "2") {
  char name[MPI_MAX_OBJECT_NAME];
  int length;
  MPI_Type_get_name(HALF, name, &length);
  CHECK(strcmp(name, HALF_NAME) == 0);
  CHECK(MPI_Type_f2c(MPI_Type_c2f(HALF)) == HALF);

  unsigned short halves[2] = {0x3e00, 0xc000}; // 1.5 and -2
  MPI_Allreduce(MPI_IN_PLACE, halves, 2, HALF, MPI_SUM, WORLD);
  unsigned char packed[4];
  MPI_Pack_external("external32", halves, 2, HALF, packed, 4, &(MPI_Aint){0});
  CHECK(memcmp(packed, "\x42\x00\xc4\x00", 4) == 0);

#ifdef OPEN_MPI
  MPI_Allreduce(MPI_IN_PLACE, halves, 1, HALF_COMPLEX, MPI_PROD, WORLD);
  CHECK_EQ(halves[0], 0xc700); // (3 - 4i)^2 = -7 - 24i
  CHECK_EQ(halves[1], 0xce00);
  double pair[4] = {0, 0, 0, world_rank + 1};
  MPI_Bcast(pair, 1, MPI_2DOUBLE_COMPLEX, 1, WORLD);
  CHECK(pair[3] == 2);
  MPI_Type_size(MPI_2COMPLEX, &length);
  CHECK_EQ(length, 16);
#else
  // 256 + 1 and 256 + 3 lie halfway between two numbers, and go to the even one.
  unsigned short terms[2][2] = {{0x4380, 0x4380}, {0x3f80, 0x4040}}, sums[2];
  MPI_Allreduce(terms[world_rank], sums, 2, BFLOAT, MPI_SUM, WORLD);
  CHECK_EQ(sums[0], 0x4380);
  CHECK_EQ(sums[1], 0x4382);
#endif
}

TEST(handles_survive_a_trip_through_fortran, .ranks = "1") {
  MPI_Comm comm;
  MPI_Info info;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Info_create(&info);
  CHECK(MPI_Comm_f2c(MPI_Comm_c2f(comm)) == comm && MPI_Info_f2c(MPI_Info_c2f(info)) == info);
  CHECK(MPI_Type_f2c(MPI_Type_c2f(MPI_DOUBLE)) == MPI_DOUBLE);
  CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
  const MPI_Comm stale = comm;
  MPI_Comm_free(&comm);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (!SANITIZED) CHECK_ERROR(MPI_Barrier(stale), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Barrier(comm), MPI_ERR_COMM);
}

TEST(texts_fit_the_programs_room, .ranks = "1") {
  char name[MPI_MAX_OBJECT_NAME + 1] = {[MPI_MAX_OBJECT_NAME] = '!'}, long_name[200] = {0};
  int length = 0, count = 0, found = 0;
  MPI_Comm_set_name(WORLD, memset(long_name, 'n', sizeof long_name - 1));
  MPI_Comm_get_name(WORLD, name, &length);
  CHECK(length == MPI_MAX_OBJECT_NAME - 1 && !name[length] && name[length + 1] == '!');

  MPI_Info hints;
  MPI_Comm_get_info(WORLD, &hints);
  MPI_Info_get_nkeys(hints, &count);
  for (int index = 0; index < count; ++index) {
    char key[MPI_MAX_INFO_KEY];
    MPI_Info_get_nthkey(hints, index, key);
    MPI_Info_get_valuelen(hints, key, &length, &found);
    CHECK(found);
  }
}

TEST(communicators_take_this_abis_constants, .ranks = "2") {
  MPI_Comm node, graph;
  int result = -1, source = 0, destination = 0;
#ifdef OPEN_MPI
  MPI_Comm_split_type(WORLD, OMPI_COMM_TYPE_HOST, 0, MPI_INFO_NULL, &node);
#else
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
#endif
  MPI_Comm_compare(node, WORLD, &result);
  CHECK_EQ(result, MPI_CONGRUENT);
  int *volatile unweighted = MPI_UNWEIGHTED; // GCC takes the constant for a short array.
  MPI_Dist_graph_create_adjacent(WORLD, 1, &(int){MPI_PROC_NULL}, unweighted, 1, &world_rank,
                                 unweighted, MPI_INFO_NULL, 0, &graph);
  MPI_Dist_graph_neighbors(graph, INT_MAX, &source, unweighted, 1, &destination, unweighted);
  MPI_Topo_test(graph, &result);
  CHECK(source == MPI_PROC_NULL && destination == world_rank && result == MPI_DIST_GRAPH);
}

TEST(windows_take_this_abis_constants, .ranks = "2") {
  int *base, *attribute, found;
  MPI_Win win;
  MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, WORLD, &base, &win);
  MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &attribute, &found);
  CHECK_EQ(*attribute, MPI_WIN_FLAVOR_ALLOCATE);
  MPI_Win_get_attr(win, MPI_WIN_MODEL, &attribute, &found);
  CHECK_EQ(*attribute, MPI_WIN_UNIFIED);
  MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE, win);
  MPI_Put(&world_rank, 1, MPI_INT, 1 - world_rank, 0, 1, MPI_INT, win);
  MPI_Put(&world_rank, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  MPI_Win_lock(MPI_LOCK_SHARED, world_rank, MPI_MODE_NOCHECK, win);
  CHECK_EQ(*base, 1 - world_rank);
  MPI_Win_unlock(world_rank, win);
  MPI_Win_free(&win);
  CHECK(win == MPI_WIN_NULL);
}

TEST(files_take_this_abis_constants, .ranks = "2") {
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  MPI_File file;
  MPI_Status status;
  int got = 0, count = 0;
  CHECK_ERROR(MPI_File_open(WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
  CHECK_EQ(MPI_File_open(WORLD, "ranks", mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_File_get_amode(file, &got);
  CHECK_EQ(got, mode);
  MPI_File_write_ordered(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(WORLD);
  MPI_File_seek(file, -(MPI_Offset)sizeof got, MPI_SEEK_END);
  MPI_File_read(file, &got, 1, MPI_INT, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(got == 1 && count == 1);
  MPI_File_close(&file);

  MPI_File_open(WORLD, "stream", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL,
                MPI_INFO_NULL, &file);
  CHECK_EQ(
      MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL),
      MPI_SUCCESS);
  MPI_File_close(&file);
  CHECK(file == MPI_FILE_NULL);
}

TEST(a_failed_spawn_gives_every_rank_this_abis_codes, .ranks = "2") {
  MPI_Comm children;
  int codes[3] = {0};
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Comm_spawn("/absent", MPI_ARGV_NULL, world_rank == 0 ? 2 : 0, MPI_INFO_NULL, 0,
                             WORLD, &children, codes),
              MPI_ERR_SPAWN);
  CHECK_ERROR(codes[1], MPI_ERR_SPAWN);
  CHECK_EQ(codes[2], 0);
}
