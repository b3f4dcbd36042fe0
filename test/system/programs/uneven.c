// Work for ranks whose components or parameters differ.
#include "../../mpi/harness.h"

static void check_sum(MPI_Comm comm, int count) {
  int *numbers = malloc(count * sizeof(int));
  for (int index = 0; index < count; ++index) numbers[index] = world_rank + 1;
  MPI_Allreduce(MPI_IN_PLACE, numbers, count, MPI_INT, MPI_SUM, comm);
  CHECK_EQ(numbers[count - 1], world_size * (world_size + 1) / 2);
  free(numbers);
}

TEST(sum) {
  for (int call = 0; call < 20; ++call) check_sum(MPI_COMM_WORLD, 1 << call);
}

// Each rank sends more than any window holds before it receives.
TEST(flood) {
  enum { MESSAGES = 3000, WORDS = 64 };
  int words[WORDS] = {0};
  for (words[0] = 0; words[0] < MESSAGES; ++words[0])
    MPI_Send(words, WORDS, MPI_INT, 1 - world_rank, 0, MPI_COMM_WORLD);
  for (int message = 0; message < MESSAGES; ++message) {
    MPI_Recv(words, WORDS, MPI_INT, 1 - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(words[0], message);
  }
}

TEST(window) {
  void *base = NULL;
  MPI_Win win;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  MPI_Win_free(&win);
}

TEST(file) {
  MPI_File handle;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  const int code = MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR,
                                 MPI_INFO_NULL, &handle);
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(code, text, &(int){0});
  puts(text);
}

static void write_rules(const char *name, const char *rules) {
  int index = 0;
  MPI_T_cvar_handle handle;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
  MPI_T_cvar_get_index(name, &index);
  MPI_T_cvar_handle_alloc(index, NULL, &handle, &(int){0});
  CHECK_EQ(MPI_T_cvar_write(handle, rules), MPI_SUCCESS);
  MPI_T_finalize();
}

// Ranks that have RULES in their environment write them in the running job.
TEST(sum_after_a_write) {
  const char *rules = getenv("RULES");
  check_sum(MPI_COMM_WORLD, 1);
  if (rules != NULL) write_rules("coll_tuned_allreduce", rules);
  check_sum(MPI_COMM_WORLD, 1);
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  check_sum(copy, 1);
  MPI_Comm_free(&copy);
}

// The root may be done with the communicator before the other rank has made its call.
TEST(bcast_after_a_write) {
  const char *rules = getenv("RULES");
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  if (world_rank == 1) await_event("freed");
  if (rules != NULL) write_rules("coll_tuned_bcast", rules);
  MPI_Bcast(&(int){7}, 1, MPI_INT, 0, copy);
  MPI_Comm_free(&copy);
  if (world_rank == 0) signal_event("freed");
}
