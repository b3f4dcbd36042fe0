// MPI can be used and finalized from whatever runs while a thread or the process ends.
#include "harness.h"

#include <pthread.h>

static void use_a_window(MPI_Comm comm) {
  int cell = -1;
  MPI_Win window;
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&world_rank, 1, MPI_INT, 1 - world_rank, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  CHECK_EQ(cell, 1 - world_rank);
  MPI_Win_free(&window);
}

static void use_a_file(MPI_Comm comm) {
  MPI_File file;
  CHECK_ERROR(MPI_File_open(comm, "missing/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
  MPI_File_open(comm, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  const MPI_Offset offset = world_rank * (MPI_Offset)sizeof(int);
  int back = -1;
  MPI_Request request;
  MPI_File_write_at_all(file, offset, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iread_at(file, offset, &back, 1, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(back, world_rank);
  MPI_File_close(&file);
}

static void use_the_tools_interface(void) {
  int provided = 0, count = 0;
  CHECK_EQ(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
  MPI_T_cvar_get_num(&count);
  CHECK_GT(count, 0);
  MPI_T_finalize();
}

static void use_everything(MPI_Comm parent) {
  MPI_Comm comm;
  MPI_Comm_dup(parent, &comm);
  for (int round = 0; round < 40; ++round) {
    int sum = 0;
    MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, 2 * round);
  }
  use_a_window(comm);
  use_a_file(comm);
  use_the_tools_interface();
  MPI_Comm_free(&comm);
}

static void use_and_finalize(void) {
  use_everything(MPI_COMM_WORLD);
  use_everything(MPI_COMM_WORLD);
  CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
}

static void use_a_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "exit", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  use_everything(comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}

TEST(a_handler_that_is_older_than_mpi_uses_it, .ranks = "2", .manual_init = true) {
  atexit(use_and_finalize);
  MPI_Init(NULL, NULL);
  use_everything(MPI_COMM_WORLD);
}

TEST(a_handler_is_the_first_to_use_windows_and_files, .ranks = "2", .manual_init = true) {
  MPI_Init(NULL, NULL);
  atexit(use_and_finalize);
}

TEST(a_handler_starts_a_session_after_the_last, .ranks = "2", .manual_init = true) {
  atexit(use_a_session);
  use_a_session();
}

static void use_world(void *unused) {
  (void)unused;
  use_everything(MPI_COMM_WORLD);
}

static void *use_world_now_and_at_the_end(void *key) {
  pthread_setspecific(*(pthread_key_t *)key, key);
  use_world(NULL);
  return NULL;
}

TEST(a_thread_uses_mpi_while_it_ends, .ranks = "2", .thread_level = MPI_THREAD_SERIALIZED) {
  pthread_key_t key;
  pthread_t thread;
  pthread_key_create(&key, use_world);
  pthread_create(&thread, NULL, use_world_now_and_at_the_end, &key);
  pthread_join(thread, NULL);
}
