// MPI_Comm_spawn and its kin, and communicators that span jobs.
#include "dynamic.h"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/stat.h>

static MPI_Comm family(const char *name, int children) {
  return parent() != MPI_COMM_NULL ? parent()
                                   : spawn_case(name, children, MPI_INFO_NULL, MPI_COMM_WORLD);
}

TEST(parents_and_children_share_an_intercommunicator, .ranks = "2") {
  const bool is_child = parent() != MPI_COMM_NULL;
  MPI_Comm inter = family(__func__, 3);
  CHECK_EQ(remote_size_of(inter), is_child ? 2 : 3);
  int sum = 0;
  MPI_Allreduce(&(int){world_rank + 1}, &sum, 1, MPI_INT, MPI_SUM, inter);
  CHECK_EQ(sum, is_child ? 3 : 6);
  exercise_merged(inter);
  if (is_child) {
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(inter, name, &(int){0});
    CHECK_STREQ(name, "MPI_COMM_PARENT");
    CHECK_EQ(parent(), inter);
  }
  MPI_Comm_disconnect(&inter);
  CHECK_EQ(parent(), MPI_COMM_NULL);
}

// Each job makes communicators of its own first, so that their counters differ. Nothing is freed.
TEST(communicators_of_two_jobs_keep_their_messages_apart, .ranks = "2") {
  enum { COUNT = 12 };
  const bool is_child = parent() != MPI_COMM_NULL;
  MPI_Comm own, merged, made[COUNT];
  for (int index = 0; index <= is_child; ++index) MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &own);
  MPI_Intercomm_merge(family(__func__, 2), is_child, &merged);
  const int rank = rank_in(merged);
  CHECK_EQ(rank, world_rank + 2 * is_child);
  MPI_Group group;
  MPI_Comm_group(merged, &group);
  for (int index = 0; index < COUNT; index += 6) {
    MPI_Request request;
    MPI_Comm_dup(merged, &made[index]);
    MPI_Comm_idup(made[index], &made[index + 1], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(merged, 0, rank, &made[index + 2]);
    MPI_Comm_split_type(merged, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &made[index + 3]);
    MPI_Comm_create_group(merged, group, 0, &made[index + 4]);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made[index + 5]);
  }
  for (int index = 0; index < COUNT; ++index)
    MPI_Send(&index, 1, MPI_INT, 3 - rank, 0, made[index]);
  for (int index = COUNT - 1, got = -1; index >= 0; --index) {
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, made[index], MPI_STATUS_IGNORE);
    CHECK_EQ(got, index);
  }

  MPI_Group ours, theirs;
  MPI_Comm inter;
  MPI_Comm_group(MPI_COMM_WORLD, &ours);
  MPI_Group_difference(group, ours, &theirs);
  MPI_Intercomm_create_from_groups(ours, 1, theirs, 1, "sides", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                                   &inter);
  exercise_merged(inter);
}

// The first spawned job is merged with the parent, and that group then connects to the second
// through the parent alone. At last the spawned jobs have a communicator of their own, and the
// parent leaves.
TEST(jobs_meet_through_a_third, .ranks = "1 2") {
  const bool is_parent = parent() == MPI_COMM_NULL;
  const char *brood = is_parent ? "none" : getenv("BROOD");
  MPI_Comm first = parent(), second = parent(), side = MPI_COMM_WORLD, inter, all, broods;
  if (is_parent) {
    first = spawn_case(__func__, 2, info_of("env", "BROOD=first"), MPI_COMM_WORLD);
    second = spawn_case(__func__, 2, info_of("env", "BROOD=second"), MPI_COMM_WORLD);
  }
  if (strcmp(brood, "second") != 0) MPI_Intercomm_merge(first, !is_parent, &side);
  MPI_Intercomm_create(side, 0, second, 0, 7, &inter);
  MPI_Intercomm_merge(inter, 0, &all);
  MPI_Comm_split(all, is_parent ? MPI_UNDEFINED : 0, 0, &broods);
  MPI_Comm_disconnect(&all);
  MPI_Comm_disconnect(&inter);
  if (side != MPI_COMM_WORLD) MPI_Comm_disconnect(&side);
  MPI_Comm_disconnect(&first);
  if (is_parent) {
    MPI_Comm_disconnect(&second);
    return;
  }
  CHECK_EQ(size_of(broods), 4);
  exercise(broods);
}

TEST(windows_and_files_span_jobs, .ranks = "2") {
  MPI_Comm all;
  MPI_Intercomm_merge(family(__func__, 2), 0, &all);
  const int rank = rank_in(all), next = (rank + 1) % 4;
  int own = 0, *memory = NULL, got = -1;
  MPI_Win windows[2];
  MPI_Win_create(&own, sizeof own, sizeof own, MPI_INFO_NULL, all, &windows[0]);
  MPI_Win_allocate(sizeof own, sizeof own, MPI_INFO_NULL, all, &memory, &windows[1]);
  *memory = 0;
  MPI_Barrier(all);
  for (int index = 0; index < 2; ++index) {
    MPI_Win_lock_all(0, windows[index]);
    for (int target = 0; target < 4; ++target)
      MPI_Accumulate(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, windows[index]);
    MPI_Win_unlock_all(windows[index]);
    MPI_Win_fence(0, windows[index]);
    MPI_Get(&got, 1, MPI_INT, next, 0, 1, MPI_INT, windows[index]);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, windows[index]);
    CHECK_EQ(got, 6);
    MPI_Win_free(&windows[index]);
  }

  MPI_File file;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(all, "shared", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_set_atomicity(file, 1);
  MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_Barrier(all);
  MPI_File_read_at_all(file, next * (MPI_Offset)sizeof got, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_EQ(got, next);
  MPI_File_close(&file);
}

// The receiver waits for a rank of another job, which waits for the flooder. So the question
// whether waiting can help passes between jobs. Without the answer, the flood would never fit.
TEST(flow_control_follows_a_chain_through_other_jobs, .ranks = "2", .transports = "sm",
     .params = "pml_weft_flow_trickle=0 pml_weft_flow_budget=0") {
  enum { FLOOD = 1000, RECEIVER = 3, GO_BETWEEN = 1, FLOODER = 2 };
  static char bytes[1024];
  MPI_Comm all;
  MPI_Intercomm_merge(family(__func__, 2), parent() != MPI_COMM_NULL, &all);
  if (rank_in(all) == FLOODER) {
    for (int sent = 0; sent < FLOOD; ++sent)
      MPI_Send(bytes, sizeof bytes, MPI_CHAR, RECEIVER, 0, all);
    MPI_Send(NULL, 0, MPI_CHAR, GO_BETWEEN, 0, all);
  } else if (rank_in(all) == GO_BETWEEN) {
    MPI_Recv(NULL, 0, MPI_CHAR, FLOODER, 0, all, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_CHAR, RECEIVER, 0, all);
  } else if (rank_in(all) == RECEIVER) {
    MPI_Recv(NULL, 0, MPI_CHAR, GO_BETWEEN, 0, all, MPI_STATUS_IGNORE);
    for (int got = 0; got < FLOOD; ++got)
      MPI_Recv(bytes, sizeof bytes, MPI_CHAR, FLOODER, 0, all, MPI_STATUS_IGNORE);
  }
}

static int attribute(int key) {
  int *value = NULL, found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, (void *)&value, &found);
  CHECK(found);
  return *value;
}

TEST(each_command_gets_its_own_hints, .ranks = "1", .params = "mpi_port_address=127.0.0.1") {
  MPI_Comm inter = parent();
  if (inter == MPI_COMM_NULL) {
    CHECK_EQ(mkdir("a folder", 0700), 0);
    CHECK_EQ(symlink(own_program(), "a folder/alias"), 0);
    MPI_Info infos[] = {info_of("path", "/nowhere:a folder"), info_of("wdir", "a folder")};
    MPI_Info_set(infos[0], "soft", "9,0:5:2");
    MPI_Info_set(infos[1], "mpi_initial_errhandler", "MPI_ERRORS_RETURN");
    MPI_Info_set(infos[1], "host", "localhost");
    char *words[] = {(char *)__func__, NULL};
    int codes[4];
    MPI_Comm_spawn_multiple(2, (char *[]){"alias", own_program()}, (char **[]){words, words},
                            (int[]){3, 1}, infos, 0, MPI_COMM_SELF, &inter, codes);
    CHECK_EQ(remote_size_of(inter), 3);
    for (int index = 0; index < 4; ++index)
      CHECK_EQ(codes[index], index == 2 ? MPI_ERR_SPAWN : MPI_SUCCESS);
  } else {
    const bool is_second = world_rank == 2;
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(inter, &handler);
    CHECK_EQ(handler, is_second ? MPI_ERRORS_RETURN : MPI_ERRORS_ARE_FATAL);
    CHECK_EQ(attribute(MPI_APPNUM), is_second);
    CHECK_EQ(access("alias", F_OK) == 0, is_second);
    CHECK_GE(attribute(MPI_UNIVERSE_SIZE), world_size);
  }
  MPI_Comm_disconnect(&inter);
}

static void check_refusal(const char *command, MPI_Info info, int error_class, const char *words) {
  MPI_Comm inter;
  int codes[2] = {MPI_SUCCESS, MPI_SUCCESS};
  char text[MPI_MAX_ERROR_STRING];
  const bool is_root = world_rank == 1;
  const int code = MPI_Comm_spawn(is_root ? command : NULL, MPI_ARGV_NULL, is_root ? 2 : -1, info,
                                  1, MPI_COMM_WORLD, &inter, codes);
  CHECK_ERROR(code, error_class);
  MPI_Error_string(code, text, &(int){0});
  CHECK_CONTAINS(text, words);
  CHECK_EQ(inter, MPI_COMM_NULL);
  CHECK(codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
}

TEST(a_spawn_that_cannot_work_fails_on_every_rank, .ranks = "2", .transports = "sm") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (world_rank == 1) {
    FILE *script = fopen("script", "w");
    fputs("#!/no/such/interpreter\n", script);
    fclose(script);
    chmod("script", 0700);
  }
  check_refusal("no-such-thing", MPI_INFO_NULL, MPI_ERR_SPAWN, "cannot run no-such-thing");
  check_refusal("./script", MPI_INFO_NULL, MPI_ERR_SPAWN, "cannot run ./script");
  check_refusal("true", MPI_INFO_NULL, MPI_ERR_SPAWN, "without calling MPI_Init");
  check_refusal("false", MPI_INFO_NULL, MPI_ERR_SPAWN, "exited with status 1");
  check_refusal("true", info_of("wdir", "/no/where"), MPI_ERR_SPAWN, "/no/where");
  check_refusal("true", info_of("soft", "3:9"), MPI_ERR_SPAWN, "allows no number up to 2");
  check_refusal("true", info_of("soft", "1:x"), MPI_ERR_INFO_VALUE, "1:x");
  check_refusal("true", info_of("host", "a;b"), MPI_ERR_INFO_VALUE, "a;b");
}

static int open_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder) != NULL) ++count;
  closedir(folder);
  return count;
}

TEST(spawning_again_and_again_keeps_no_descriptors, .ranks = "2") {
  MPI_Comm inter = parent();
  const bool is_child = inter != MPI_COMM_NULL;
  if (!is_child) exercise(MPI_COMM_WORLD);
  const int before = open_descriptors();
  for (int round = 0; round < (is_child ? 1 : 6); ++round) {
    if (!is_child) inter = spawn_case(__func__, 1, MPI_INFO_NULL, MPI_COMM_WORLD);
    exercise_merged(inter);
    MPI_Comm_disconnect(&inter);
  }
  // The last child may take a moment to end, and the two ranks may have met in a second way.
  enum { SLACK = 4 };
  while (!is_child && open_descriptors() > before + SLACK) {
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    usleep(1000);
  }
}

// Only the first of each two children ever talks to the parent.
static void spawn_and_disconnect(const char *name, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm inter = spawn_case(name, 2, MPI_INFO_NULL, MPI_COMM_WORLD);
    MPI_Comm_disconnect(&inter);
  }
}

TEST(spawning_again_and_again_keeps_no_memory, .ranks = "1") {
  enum { ROUNDS = 12, SLACK_BYTES = 8192 };
  MPI_Comm inter = parent();
  if (inter != MPI_COMM_NULL) {
    MPI_Comm_disconnect(&inter);
    return;
  }
  if (SANITIZED) SKIP("a sanitizer has a heap of its own");
  // That fills the caches of malloc, whose blocks count as used.
  spawn_and_disconnect(__func__, ROUNDS);
  const size_t before = mallinfo2().uordblks;
  spawn_and_disconnect(__func__, ROUNDS);
  // The last children may take a moment to end.
  while (mallinfo2().uordblks > before + SLACK_BYTES) usleep(1000);
}

TEST(a_group_outlives_the_job_that_it_names, .ranks = "1", .transports = "sm") {
  MPI_Comm inter = parent();
  if (inter != MPI_COMM_NULL) {
    MPI_Comm_disconnect(&inter);
    return;
  }
  MPI_Group groups[2];
  for (int round = 0; round < 2; ++round) {
    inter = spawn_case(__func__, 2, MPI_INFO_NULL, MPI_COMM_WORLD);
    MPI_Comm_remote_group(inter, &groups[round]);
    MPI_Comm_disconnect(&inter);
  }
  int likeness = 0;
  MPI_Group_compare(groups[0], groups[1], &likeness);
  CHECK_EQ(likeness, MPI_UNEQUAL);
  MPI_Group_free(&groups[0]);
}

static void *raise_a_child(void *comm) {
  MPI_Comm inter = spawn_case("threads_spawn_at_once", 1, MPI_INFO_NULL, *(MPI_Comm *)comm);
  exercise_merged(inter);
  MPI_Comm_disconnect(&inter);
  return NULL;
}

TEST(threads_spawn_at_once, .ranks = "2", .thread_level = MPI_THREAD_MULTIPLE) {
  enum { THREADS = 3 };
  MPI_Comm inter = parent(), comms[THREADS];
  if (inter != MPI_COMM_NULL) {
    exercise_merged(inter);
    MPI_Comm_disconnect(&inter);
    return;
  }
  pthread_t threads[THREADS];
  own_program();
  for (int index = 0; index < THREADS; ++index) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
    pthread_create(&threads[index], NULL, raise_a_child, &comms[index]);
  }
  for (int index = 0; index < THREADS; ++index) pthread_join(threads[index], NULL);
}
