// The standard's info keys for kinds of memory.
#include "buffers.h"

// Frees the info. The text lasts until the next call.
static const char *value_in(MPI_Info info, const char *key) {
  static char value[MPI_MAX_INFO_VAL];
  int found = false;
  MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
  MPI_Info_free(&info);
  return found ? value : "(none)";
}

static MPI_Info info_with(const char *key, const char *value) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

static MPI_Info info_of(MPI_Comm comm) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Comm_get_info(comm, &info);
  return info;
}

TEST(cuda_is_listed_once_the_program_uses_it, .ranks = "1") {
  CHECK_STREQ(value_in(info_of(MPI_COMM_WORLD), "mpi_memory_alloc_kinds"), "mpi,system");
  use_device(0);
  CHECK_STREQ(value_in(info_of(MPI_COMM_WORLD), "mpi_memory_alloc_kinds"), "mpi,system,cuda");
}

TEST(kinds_that_the_job_asks_for_are_confirmed_in_its_words, .ranks = "1",
     .params = "mpi_memory_alloc_kinds=rocm,cuda:device,cuda:texture") {
  CHECK_STREQ(value_in(info_of(MPI_COMM_WORLD), "mpi_memory_alloc_kinds"),
              "mpi,system,cuda:device,cuda");
}

TEST(a_session_asks_for_itself, .ranks = "1", .manual_init = true) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Info info = info_with("mpi_memory_alloc_kinds", "system,cuda:managed,level_zero");
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Session_get_info(session, &info);
  CHECK_STREQ(value_in(info, "mpi_memory_alloc_kinds"), "mpi,system,cuda:managed,cuda");
  MPI_Session_finalize(&session);
}

TEST(an_assertion_is_kept_only_if_its_kinds_are_supported, .ranks = "1") {
  const char *key = "mpi_assert_memory_alloc_kinds";
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info_with(key, "cuda:device,system"), &comm);
  CHECK_STREQ(value_in(info_of(comm), key), "cuda:device,system");
  MPI_Comm_set_info(comm, info_with(key, "system,rocm"));
  CHECK_STREQ(value_in(info_of(comm), key), "(none)");

  MPI_Info info = MPI_INFO_NULL;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create_dynamic(info_with(key, "cuda"), comm, &win);
  MPI_Win_get_info(win, &info);
  CHECK_STREQ(value_in(info, key), "cuda");
  MPI_Win_free(&win);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, info_with(key, "cuda:host"), &file);
  MPI_File_get_info(file, &info);
  CHECK_STREQ(value_in(info, key), "cuda:host");
  MPI_File_close(&file);
}
