// Starting and ending, errors, info objects and the other services.
#include "harness.h"

#include <stdint.h>
#include <sys/wait.h>

static void check_phase(int initialized, int finalized) {
  int flag = -1;
  MPI_Initialized(&flag);
  CHECK_EQ(flag, initialized);
  MPI_Finalized(&flag);
  CHECK_EQ(flag, finalized);
}

static const char *value_of(MPI_Info info, const char *key) {
  static char value[MPI_MAX_INFO_VAL];
  int found = 0;
  MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
  return found ? value : "absent";
}

static const char *string_of(int code) {
  static char text[MPI_MAX_ERROR_STRING];
  int length = -1;
  MPI_Error_string(code, text, &length);
  CHECK_EQ(length, strlen(text));
  return text;
}

TEST(some_calls_work_before_init_and_after_finalize, .ranks = "2", .manual_init = true) {
  check_phase(0, 0);
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(version, &(int){0});
  CHECK_EQ(strncmp(version, "Weft ", 5), 0);
  MPI_Info info;
  char *arguments[] = {"solver", "-n", "4", NULL};
  MPI_Info_create_env(3, arguments, &info);

  int level = -1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  CHECK_EQ(level, MPI_THREAD_SERIALIZED);
  MPI_Query_thread(&level);
  CHECK_EQ(level, MPI_THREAD_SERIALIZED);
  check_phase(1, 0);
  CHECK_STREQ(value_of(MPI_INFO_ENV, "maxprocs"), "2");
  CHECK_STREQ(value_of(MPI_INFO_ENV, "thread_level"), "MPI_THREAD_SERIALIZED");
  MPI_Finalize();

  check_phase(1, 1);
  CHECK_STREQ(value_of(info, "command"), "solver");
  CHECK_STREQ(value_of(info, "argv"), "-n 4");
  CHECK_CONTAINS(string_of(MPI_ERR_TRUNCATE), "truncated");
  MPI_Info_free(&info);
}

TEST(a_forked_child_that_finalizes_leaves_the_job_alone, .ranks = "2") {
  MPI_Barrier(MPI_COMM_WORLD);
  const pid_t child = fork();
  if (child == 0) {
    MPI_Finalize();
    exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
  int total = 0;
  MPI_Allreduce(&(int){1}, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQ(total, 2);
}

static MPI_Comm heard_on;
static int heard_code;

static void note_error(MPI_Comm *comm, int *code, ...) {
  heard_on = *comm;
  heard_code = *code;
}

TEST(an_error_reaches_the_handler_of_its_communicator, .ranks = "1") {
  MPI_Errhandler handler;
  MPI_Comm comm;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Errhandler_free(&handler);

  const int code = MPI_Send(NULL, 0, MPI_INT, 5, 0, comm);
  CHECK(heard_on == comm && heard_code == code);
  CHECK_ERROR(code, MPI_ERR_RANK);
  CHECK_LE(code, MPI_ERR_LASTCODE);
  CHECK_CONTAINS(string_of(code), "MPI_Send: dest");
  CHECK_EQ(MPI_Comm_call_errhandler(comm, MPI_ERR_IO), MPI_SUCCESS);
  CHECK_EQ(heard_code, MPI_ERR_IO);

  // An error with no communicator is MPI_COMM_SELF's, once the program has given that a handler.
  CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
  CHECK_EQ(heard_on, MPI_COMM_WORLD);
  MPI_Comm_get_errhandler(comm, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  CHECK_ERROR(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
  CHECK_EQ(heard_on, MPI_COMM_SELF);
}

TEST(endless_errors_take_bounded_memory, .ranks = "1") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int other = MPI_Send(NULL, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  const long before_kib = resident_kib();
  int code = MPI_SUCCESS;
  for (int dest = scaled(30000); dest >= 77; --dest)
    code = MPI_Send(NULL, 0, MPI_INT, dest, 0, MPI_COMM_WORLD);
  CHECK_LT(resident_kib() - before_kib, 2048);
  CHECK_CONTAINS(string_of(code), " 77");
  CHECK_CONTAINS(string_of(other), "count");
}

static int last_used_code(void) {
  int *value = NULL;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &(int){0});
  return *value;
}

TEST(programs_add_and_remove_error_classes, .ranks = "1") {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  int own_class = 0;
  int code = 0;
  MPI_Add_error_class(&own_class);
  MPI_Add_error_code(own_class, &code);
  MPI_Add_error_string(code, "diverged");
  CHECK_GT(own_class, MPI_ERR_LASTCODE);
  CHECK_EQ(last_used_code(), own_class);
  CHECK_ERROR(code, own_class);
  CHECK_STREQ(string_of(code), "diverged");
  CHECK_STREQ(string_of(own_class), "");

  CHECK_ERROR(MPI_Add_error_string(MPI_ERR_ARG, "mine"), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Remove_error_class(own_class), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG);
  CHECK_EQ(MPI_Remove_error_string(code), MPI_SUCCESS);
  CHECK_EQ(MPI_Remove_error_code(code), MPI_SUCCESS);
  CHECK_EQ(MPI_Remove_error_class(own_class), MPI_SUCCESS);
  CHECK_EQ(last_used_code(), MPI_ERR_LASTCODE);
  CHECK_ERROR(MPI_Error_class(code, &own_class), MPI_ERR_ARG);
}

TEST(info_keeps_its_order_and_never_overruns_a_buffer, .ranks = "1") {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Info original;
  MPI_Info info;
  MPI_Info_create(&original);
  MPI_Info_set(original, "z", "first");
  MPI_Info_set(original, "gone", "soon");
  MPI_Info_set(original, "a", "");
  MPI_Info_set(original, "z", "second");
  MPI_Info_dup(original, &info);
  MPI_Info_delete(info, "gone");
  CHECK_STREQ(value_of(original, "gone"), "soon");
  CHECK_STREQ(value_of(info, "gone"), "absent");

  char text[MPI_MAX_INFO_KEY + 1] = "";
  int number = 0;
  MPI_Info_get_nkeys(info, &number);
  CHECK_EQ(number, 2);
  MPI_Info_get_nthkey(info, 1, text);
  CHECK_STREQ(text, "a");

  memset(text, 'x', MPI_MAX_INFO_KEY);
  CHECK_ERROR(MPI_Info_set(info, text, "long key"), MPI_ERR_INFO_KEY);
  CHECK_ERROR(MPI_Info_delete(info, "gone"), MPI_ERR_INFO_NOKEY);
  CHECK_ERROR(MPI_Info_get_nthkey(info, 2, text), MPI_ERR_ARG);

  number = 0;
  MPI_Info_get_string(info, "z", &number, text, &(int){0});
  CHECK(number == sizeof "second" && text[0] == 'x');
  MPI_Info_get_string(info, "z", &(int){3}, text, &(int){0});
  CHECK_EQ(memcmp(text, "se\0x", 4), 0);
}

TEST(alloc_mem_aligns_as_asked_and_admits_defeat, .ranks = "1") {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  char *memory = NULL;
  CHECK_EQ(MPI_Alloc_mem(100, info, &memory), MPI_SUCCESS);
  CHECK_EQ((uintptr_t)memory % 65536, 0);
  memset(memory, 1, 100);
  MPI_Free_mem(memory);

  CHECK_ERROR(MPI_Alloc_mem(INTPTR_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "48");
  CHECK_ERROR(MPI_Alloc_mem(100, info, &memory), MPI_ERR_INFO_VALUE);
}

TEST(queries_describe_this_library_and_host, .ranks = "1") {
  char expected[MPI_MAX_PROCESSOR_NAME];
  char name[MPI_MAX_PROCESSOR_NAME];
  gethostname(expected, sizeof expected);
  MPI_Get_processor_name(name, &(int){0});
  CHECK_STREQ(name, expected);

  const double start = MPI_Wtime();
  usleep(2000);
  CHECK_GE(1e6 * (MPI_Wtime() - start), 1999);
  CHECK(MPI_Wtick() > 0 && MPI_Wtick() < 0.1);

  MPI_Info info;
  MPI_Abi_get_info(&info);
  CHECK_STREQ(value_of(info, "mpi_count_size"), "8");
  MPI_Abi_get_fortran_info(&info);
  CHECK_STREQ(value_of(info, "mpi_double_precision_size"), "8");
  int truth[2] = {-1, -1};
  MPI_Abi_get_fortran_booleans(sizeof(int), &truth[1], &truth[0], &(int){0});
  CHECK(truth[0] == 0 && truth[1] == 1);
}

TEST(an_empty_message_needs_no_datatype, .ranks = "1") {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Status status;
  CHECK_EQ(MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, 0, 7, NULL, 0, MPI_DATATYPE_NULL, 0,
                        MPI_ANY_TAG, MPI_COMM_SELF, &status),
           MPI_SUCCESS);
  CHECK_EQ(status.MPI_TAG, 7);
  CHECK_ERROR(MPI_Send("a", 1, MPI_DATATYPE_NULL, 0, 7, MPI_COMM_SELF), MPI_ERR_TYPE);
}

TEST(arguments_end_at_the_first_null, .ranks = "1", .transports = "sm") {
  MPI_Info info;
  MPI_Info_create_env(4, (char *[]){"solve", "-v", NULL, "lost"}, &info);
  CHECK_STREQ(value_of(info, "argv"), "-v");
  MPI_Info_free(&info);
}

TEST(info_keys_keep_their_order_while_a_loop_deletes_some, .ranks = "1") {
  char key[MPI_MAX_INFO_KEY];
  MPI_Info info;
  MPI_Info_create(&info);
  for (int index = 0; index < 30; ++index) MPI_Info_set(info, numbered("key", index), "value");
  MPI_Info_get_nthkey(info, 20, key);
  for (int index = 0, kept = 0; index < 30; ++index) {
    MPI_Info_get_nthkey(info, kept, key);
    CHECK_STREQ(key, numbered("key", index));
    if (index % 3 == 1) ++kept;
    if (index % 3 != 1) MPI_Info_delete(info, key);
  }
  MPI_Info_set(info, "key-0", "again");
  for (int number = 10; number >= 0; --number) {
    MPI_Info_get_nthkey(info, number, key);
    CHECK_STREQ(key, numbered("key", number == 10 ? 0 : 3 * number + 1));
  }
  MPI_Info_free(&info);
}
