#include "harness.h"

#include <pthread.h>

static MPI_Session new_session(void) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  CHECK(session != MPI_SESSION_NULL);
  return session;
}

static MPI_Comm comm_of_set(MPI_Session session, const char *set, const char *tag) {
  MPI_Group group;
  MPI_Comm comm;
  CHECK_EQ(MPI_Group_from_session_pset(session, set, &group), MPI_SUCCESS);
  MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Group_free(&group);
  return comm;
}

static void check_ranks_add_up(MPI_Comm comm) {
  int sum = -1;
  MPI_Allreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, comm);
  CHECK_EQ(sum, world_size * (world_size - 1) / 2);
}

static void work_in_a_session(const char *tag) {
  MPI_Session session = new_session();
  MPI_Comm comm = comm_of_set(session, "mpi://WORLD", tag);
  check_ranks_add_up(comm);
  MPI_Comm_free(&comm);
  CHECK_EQ(MPI_Session_finalize(&session), MPI_SUCCESS);
  CHECK(session == MPI_SESSION_NULL);
}

TEST(a_session_needs_no_world_and_can_start_again, .ranks = "1 3", .manual_init = true) {
  for (int round = 0; round < 3; ++round) work_in_a_session("again");
  int initialized = 1, finalized = 1;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  CHECK(!initialized && !finalized);
}

TEST(ranks_may_have_different_numbers_of_sessions, .ranks = "3", .manual_init = true) {
  for (int round = 0; round < world_rank; ++round) {
    MPI_Session own = new_session();
    MPI_Session_finalize(&own);
  }
  work_in_a_session("together");
}

TEST(a_session_is_of_use_before_other_ranks_start, .ranks = "3", .manual_init = true) {
  if (world_rank != 0) await_event(numbered("done", world_rank - 1));
  MPI_Session session = new_session();
  MPI_Group host;
  int size = 0, sum = 0;
  MPI_Group_from_session_pset(session, "weft://HOST", &host);
  MPI_Group_size(host, &size);
  CHECK_EQ(size, 3);
  MPI_Comm alone = comm_of_set(session, "mpi://SELF", "alone");
  MPI_Allreduce(&size, &sum, 1, MPI_INT, MPI_SUM, alone);
  CHECK_EQ(sum, 3);
  MPI_Comm_free(&alone);
  MPI_Group_free(&host);
  MPI_Session_finalize(&session);
  signal_event(numbered("done", world_rank));
  work_in_a_session("together");
}

static void work_without_rank_0(void) {
  MPI_Session session = new_session();
  MPI_Group world, others;
  MPI_Comm comm;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_excl(world, 1, (int[]){0}, &others);
  MPI_Comm_create_from_group(others, "others", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  for (int round = 0; round < 40; ++round) check_ranks_add_up(comm);
  MPI_Win window;
  int *cell = NULL;
  MPI_Win_allocate(sizeof *cell, 1, MPI_INFO_NULL, comm, &cell, &window);
  MPI_Win_free(&window);
  MPI_Comm_free(&comm);
  MPI_Group_free(&others);
  MPI_Group_free(&world);
  MPI_Session_finalize(&session);
}

TEST(some_ranks_work_while_one_never_starts_mpi, .ranks = "4", .manual_init = true) {
  if (world_rank != 0) work_without_rank_0();
}

TEST(some_ranks_work_before_the_world_starts, .ranks = "4", .manual_init = true) {
  if (world_rank != 0) work_without_rank_0();
  if (world_rank == 1) signal_event("worked");
  await_event("worked");
  MPI_Init(NULL, NULL);
  check_ranks_add_up(MPI_COMM_WORLD);
  MPI_Finalize();
}

TEST(ranks_start_the_world_and_a_session_in_either_order, .ranks = "4", .manual_init = true) {
  if (world_rank % 2 == 0) MPI_Init(NULL, NULL);
  MPI_Session session = new_session();
  MPI_Comm comm = comm_of_set(session, "mpi://WORLD", "either");
  check_ranks_add_up(comm);
  if (world_rank % 2 != 0) MPI_Init(NULL, NULL);
  check_ranks_add_up(MPI_COMM_WORLD);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
  MPI_Finalize();
}

TEST(a_session_that_one_rank_keeps_holds_nobody_in_finalize, .ranks = "3", .manual_init = true) {
  MPI_Init(NULL, NULL);
  MPI_Session kept = world_rank == 1 ? new_session() : MPI_SESSION_NULL;
  work_in_a_session("before");
  MPI_Finalize();
  signal_event(numbered("finalized", world_rank));
  for (int rank = 0; rank < world_size; ++rank) await_event(numbered("finalized", rank));
  work_in_a_session("afterwards");
  if (world_rank == 1) MPI_Session_finalize(&kept);
}

static void *start_and_end_a_session(void *unused) {
  MPI_Session session = new_session();
  MPI_Session_finalize(&session);
  signal_event("started");
  return unused;
}

TEST(a_session_starts_while_another_thread_is_in_mpi, .ranks = "2",
     .thread_level = MPI_THREAD_FUNNELED) {
  pthread_t thread;
  if (world_rank == 0) pthread_create(&thread, NULL, start_and_end_a_session, NULL);
  if (world_rank == 1) await_event("started");
  for (int round = 0; round < 100; ++round) check_ranks_add_up(MPI_COMM_WORLD);
  if (world_rank == 0) pthread_join(thread, NULL);
}

static int use_a_session_on_deletion(MPI_Comm comm, int key, void *value, void *extra) {
  (void)comm, (void)key, (void)value, (void)extra;
  work_in_a_session("callback");
  return MPI_SUCCESS;
}

TEST(a_callback_starts_the_first_session, .ranks = "2", .transports = "sm") {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_a_session_on_deletion, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
  MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
  check_ranks_add_up(MPI_COMM_WORLD);
}

TEST(a_session_starts_after_the_world_has_ended, .ranks = "3", .manual_init = true) {
  MPI_Init(NULL, NULL);
  check_ranks_add_up(MPI_COMM_WORLD);
  MPI_Finalize();
  work_in_a_session("afterwards");
}

TEST(a_session_surrounds_the_world, .ranks = "3", .manual_init = true) {
  MPI_Session session = new_session();
  MPI_Comm comm = comm_of_set(session, "mpi://WORLD", "outer");
  MPI_Init(NULL, NULL);
  check_ranks_add_up(MPI_COMM_WORLD);
  MPI_Finalize();
  check_ranks_add_up(comm);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
}

TEST(a_past_session_holds_nobody_in_finalize, .ranks = "2", .manual_init = true) {
  MPI_Init(NULL, NULL);
  if (world_rank == 0) {
    MPI_Session own = new_session();
    MPI_Session_finalize(&own);
  }
  MPI_Finalize();
  if (world_rank == 1) signal_event("finalized");
  await_event("finalized");
  work_in_a_session("afterwards");
}

TEST(finalizing_a_session_leaves_the_buffered_sends_of_others, .ranks = "2") {
  enum { size = 1 << 20 };
  static char message[size], room[size + MPI_BSEND_OVERHEAD];
  if (world_rank == 0) {
    MPI_Buffer_attach(room, sizeof room);
    memset(message, 7, size);
    MPI_Bsend(message, size, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Session own = new_session();
    MPI_Session_finalize(&own);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 1) MPI_Recv(message, size, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK_EQ(message[size - 1], 7);
}

static void *work_on_a_thread(void *tag) {
  work_in_a_session(tag);
  return NULL;
}

TEST(threads_start_sessions_at_once, .ranks = "2", .manual_init = true) {
  char tags[4][2] = {"a", "b", "c", "d"};
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, work_on_a_thread, tags[i]);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}

TEST(every_listed_set_has_the_size_that_it_states, .ranks = "3", .transports = "sm") {
  MPI_Session session = new_session();
  int set_count = 0;
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &set_count);
  CHECK_GE(set_count, 2);
  for (int n = 0; n < set_count; ++n) {
    char name[MPI_MAX_PSET_NAME_LEN], stated[16];
    int length = sizeof name, size = 0, found = 0;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name);
    CHECK_EQ(length, strlen(name) + 1);
    MPI_Info info;
    MPI_Session_get_pset_info(session, name, &info);
    length = sizeof stated;
    MPI_Info_get_string(info, "mpi_size", &length, stated, &found);
    MPI_Info_free(&info);
    MPI_Comm comm = comm_of_set(session, name, "listed");
    MPI_Comm_size(comm, &size);
    CHECK(found);
    CHECK_EQ(size, strtol(stated, NULL, 10));
    MPI_Comm_free(&comm);
  }
  MPI_Group group;
  CHECK_ERROR(MPI_Group_from_session_pset(session, "mpi://NOBODY", &group), MPI_ERR_ARG);
  MPI_Session_finalize(&session);
}

#if MPI_VERSION >= 5
TEST(a_communicator_splits_by_process_set, .ranks = "3", .transports = "sm") {
  MPI_Session session = new_session();
  MPI_Comm whole = comm_of_set(session, "mpi://WORLD", "whole"), part;
  MPI_Info info;
  MPI_Info_create(&info);
  const char *names[] = {"mpi://SELF", "mpi://WORLD", "mpi://NOBODY"};
  const int sizes[] = {1, 3, 0};
  for (int i = 0; i < 3; ++i) {
    MPI_Info_set(info, "mpi_pset_name", names[i]);
    MPI_Comm_split_type(whole, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &part);
    int size = 0;
    if (part != MPI_COMM_NULL) {
      MPI_Comm_size(part, &size);
      MPI_Comm_free(&part);
    }
    CHECK_EQ(size, sizes[i]);
  }
  MPI_Info_free(&info);
  MPI_Comm_free(&whole);
  MPI_Session_finalize(&session);
}

TEST(a_buffer_serves_only_descendants_of_its_session, .ranks = "2") {
  enum { size = 1 << 20 };
  static char message[size];
  MPI_Session session = new_session();
  MPI_Comm whole = comm_of_set(session, "mpi://WORLD", "buffered"), reversed;
  MPI_Comm_split(whole, 0, -world_rank, &reversed);
  MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Bsend(message, size, MPI_CHAR, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);

  memset(message, 1 + world_rank, size);
  CHECK_EQ(MPI_Bsend(message, size, MPI_CHAR, world_rank, 0, reversed), MPI_SUCCESS);
  MPI_Recv(message, size, MPI_CHAR, world_rank, 0, reversed, MPI_STATUS_IGNORE);
  CHECK_EQ(message[size - 1], 2 - world_rank);
  MPI_Comm_free(&reversed);
  MPI_Comm_free(&whole);
  MPI_Session_finalize(&session);
}
#endif

TEST(finalizing_a_session_finishes_its_freed_sends, .ranks = "2", .manual_init = true) {
  enum { size = 1 << 20 };
  static char message[size];
  MPI_Session session = new_session();
  MPI_Comm comm = comm_of_set(session, "mpi://WORLD", "freed");
  if (world_rank == 0) {
    MPI_Request request;
    memset(message, 7, size);
    MPI_Isend(message, size, MPI_CHAR, 1, 0, comm, &request);
    MPI_Request_free(&request);
  } else {
    usleep(50000);
    MPI_Recv(message, size, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(message[size - 1], 7);
  }
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
  memset(message, 0, size);
}

static int heard_class;
static MPI_Session heard_of;
static void hear(MPI_Session *session, int *code, ...) {
  heard_of = *session;
  heard_class = error_class_of(*code);
}

TEST(errors_reach_the_handler_of_the_session, .ranks = "1", .manual_init = true) {
  MPI_Errhandler handler;
  MPI_Session session;
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "many");
  MPI_Session_create_errhandler(hear, &handler);
  MPI_Session_init(info, handler, &session);
  CHECK(heard_class == MPI_ERR_INFO_VALUE && heard_of == MPI_SESSION_NULL);
  MPI_Info_free(&info);

  MPI_Session_init(MPI_INFO_NULL, handler, &session);
  MPI_Session_get_pset_info(session, "mpi://NOBODY", &info);
  CHECK(heard_class == MPI_ERR_ARG && heard_of == session);
  MPI_Errhandler_free(&handler);
  MPI_Session_finalize(&session);
}
