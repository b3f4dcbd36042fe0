// usage: ulfm SCENE
// What each call of ULFM promises, on four ranks, of which rank 3 dies unless the scene says
// otherwise. Every survivor prints "done". It compiles against Open MPI's headers too.
#include <mpi.h>

#include <mpi-ext.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef OPEN_MPI // Version 5.0 lacks this one.
__attribute__((weak)) int MPIX_Comm_ishrink(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request);
#endif

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) check(condition, #condition, __LINE__)

enum { victim = 3, large = 1 << 22 };

static int rank;
static char buffer[large];

static void check(int holds, const char *text, int line) {
  if (holds) return;
  fprintf(stderr, "rank %d, line %d: expected %s\n", rank, line, text);
  MPI_Abort(WORLD, 99);
}

static void die_if(int is_victim) {
  if (is_victim) raise(SIGKILL);
}

static int size_of(MPI_Group group) {
  int size = 0;
  MPI_Group_size(group, &size);
  MPI_Group_free(&group);
  return size;
}

static int failed_count(MPI_Comm comm) {
  MPI_Group failed;
  MPIX_Comm_get_failed(comm, &failed);
  return size_of(failed);
}

// A barrier that a death cannot break.
static void meet(void) { MPIX_Comm_agree(WORLD, &(int){1}); }

static void lose_victim(void) {
  meet();
  die_if(rank == victim);
  while (failed_count(WORLD) == 0) usleep(100);
}

static void messages(void) {
  int value = 42;
  MPI_Request request;
  if (rank == victim) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 0) MPI_Probe(victim, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Isend(buffer, large, MPI_CHAR, victim, 0, WORLD, &request);
  if (rank == 2) MPI_Irecv(buffer, large, MPI_CHAR, victim, 0, WORLD, &request);
  lose_victim();
  value = 0;
  if (rank == 0) CHECK(!MPI_Recv(&value, 1, MPI_INT, victim, 0, WORLD, MPI_STATUS_IGNORE));
  if (rank == 0) CHECK(value == 42);
  if (rank != 0) CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Recv(&value, 1, MPI_INT, victim, 0, WORLD, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Send(&value, 1, MPI_INT, victim, 0, WORLD) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Probe(victim, 0, WORLD, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Barrier(WORLD) == MPIX_ERR_PROC_FAILED);
  CHECK(!MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % 3, 1, &value, 1, MPI_INT, (rank + 2) % 3, 1,
                      WORLD, MPI_STATUS_IGNORE));
  CHECK(value == (rank + 2) % 3);
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(MPIX_ERR_PROC_FAILED, text, &value);
  CHECK(strstr(text, "MPIX_ERR_PROC_FAILED") != NULL);
}

static void wildcards(void) {
  int value = -1, index = -1, count = -1;
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[1]);
  meet();
  die_if(rank == victim);
  CHECK(MPI_Wait(&requests[1], statuses) == MPIX_ERR_PROC_FAILED_PENDING);
  CHECK(MPI_Test(&requests[1], &count, statuses) == MPIX_ERR_PROC_FAILED_PENDING && !count);
  CHECK(MPI_Waitany(2, requests, &index, statuses) == MPIX_ERR_PROC_FAILED_PENDING && index == 1);
  CHECK(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
  CHECK(statuses[1].MPI_ERROR == MPIX_ERR_PROC_FAILED_PENDING && requests[1] != MPI_REQUEST_NULL);
  CHECK(MPI_Recv(&index, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, statuses) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, statuses) == MPIX_ERR_PROC_FAILED);
  CHECK(!MPIX_Comm_ack_failed(WORLD, 0, &count) && count == 0);
  CHECK(!MPIX_Comm_ack_failed(WORLD, 4, &count) && count == 1);
  meet();
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % 3, 0, WORLD);
  CHECK(!MPI_Wait(&requests[1], statuses) && value == (rank + 2) % 3);
}

static void agreement(void) {
  int *is_tolerant = NULL, found = 0, flag = ~(1 << rank);
  MPI_Comm_get_attr(WORLD, MPIX_FT, &is_tolerant, &found);
  CHECK(found && *is_tolerant);
  CHECK(!MPIX_Comm_agree(WORLD, &flag) && flag == ~15);
  die_if(rank == 0);
  flag = ~(1 << rank);
  CHECK(MPIX_Comm_agree(WORLD, &flag) == MPIX_ERR_PROC_FAILED && flag == ~14);
  CHECK(failed_count(WORLD) == 1);
  if (rank != 2) MPIX_Comm_failure_ack(WORLD);
  CHECK(MPIX_Comm_agree(WORLD, &flag) == MPIX_ERR_PROC_FAILED);
  MPIX_Comm_failure_ack(WORLD);
  MPI_Group acknowledged;
  MPIX_Comm_failure_get_acked(WORLD, &acknowledged);
  CHECK(size_of(acknowledged) == 1);

  MPI_Request requests[2];
  MPI_Comm shrunk;
  flag = 8 | rank;
  MPIX_Comm_iagree(WORLD, &flag, &requests[0]);
  MPIX_Comm_ishrink(WORLD, &shrunk, &requests[1]);
  CHECK(!MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) && flag == 8);
  CHECK(!MPI_Comm_rank(shrunk, &found) && found == rank - 1);
  CHECK(!MPI_Allreduce(&rank, &flag, 1, MPI_INT, MPI_SUM, shrunk) && flag == 6);
}

// Nobody dies.
static void revocation(void) {
  MPI_Comm comm, shrunk;
  int flag = 1;
  MPI_Comm_dup(WORLD, &comm);
  for (int call = 0; call < 40; ++call) MPI_Barrier(comm); // The team now shares memory, if it may.
  CHECK(!MPIX_Comm_is_revoked(comm, &flag) && !flag);
  MPI_Barrier(WORLD);
  if (rank == 0) CHECK(!MPIX_Comm_revoke(comm));
  if (rank == 1) CHECK(MPI_Barrier(comm) == MPIX_ERR_REVOKED);
  if (rank == 2) CHECK(MPI_Send(buffer, large, MPI_CHAR, 3, 0, comm) == MPIX_ERR_REVOKED);
  if (rank == 3)
    CHECK(MPI_Recv(&flag, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
  CHECK(!MPIX_Comm_is_revoked(comm, &flag) && flag);
  CHECK(MPI_Bcast(&flag, 1, MPI_INT, 0, comm) == MPIX_ERR_REVOKED);
  CHECK(MPI_Comm_dup(comm, &shrunk) == MPIX_ERR_REVOKED);
  CHECK(!MPI_Barrier(WORLD));
  CHECK(!MPIX_Comm_shrink(comm, &shrunk) && !MPI_Comm_free(&comm));
  CHECK(!MPI_Allreduce(&rank, &flag, 1, MPI_INT, MPI_SUM, shrunk) && flag == 6);
}

static void intercommunicator(void) {
  MPI_Comm half, both, shrunk;
  MPI_Comm_split(WORLD, rank / 2, rank, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 0, &both);
  lose_victim();
  int flag = ~(1 << rank), size = 0;
  CHECK(MPI_Barrier(both) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Barrier(half) == (rank < 2 ? MPI_SUCCESS : MPIX_ERR_PROC_FAILED));
  CHECK(MPIX_Comm_agree(both, &flag) == MPIX_ERR_PROC_FAILED && flag == (rank < 2 ? ~4 : ~3));
  CHECK(!MPIX_Comm_shrink(both, &shrunk) && !MPI_Barrier(shrunk));
  CHECK(!MPI_Comm_remote_size(shrunk, &size) && size == (rank < 2 ? 1 : 2));
}

static void held_lock(void) {
  MPI_Win win;
  int *memory = NULL;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  if (rank == victim) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
  meet();
  die_if(rank == victim);
  CHECK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, win) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Win_unlock(0, win) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Win_fence(0, win) == MPIX_ERR_PROC_FAILED);
  CHECK(!MPI_Win_free(&win));
}

// The victim's accumulate reads from a page that is not there, while it holds the target's mutex.
static void held_mutex(void) {
  MPI_Win win;
  int *memory = NULL, code = MPI_SUCCESS;
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_lock_all(0, win);
  meet();
  signal(SIGSEGV, SIG_DFL);
  const int *operand = rank == victim ? (const int *)4096 : &rank;
  while (!code)
    code =
        MPI_Accumulate(operand, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win) | MPI_Win_flush(0, win);
  CHECK(code == MPIX_ERR_PROC_FAILED && !MPI_Win_free(&win));
}

static void files(void) {
  MPI_File file;
  MPI_File_open(WORLD, "ulfm.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  lose_victim();
  CHECK(!MPI_File_write_at(file, rank, buffer, 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK(MPI_File_write_all(file, buffer, 1, MPI_CHAR, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_File_sync(file) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_File_close(&file) == MPIX_ERR_PROC_FAILED);
}

// Nobody dies. Rank 0 gives up its part, while the others wait for it in a window and in a file.
static void revoked_owner(void) {
  MPI_Comm comm;
  MPI_Win win;
  MPI_File file;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Win_create(buffer, large, 1, MPI_INFO_NULL, comm, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_File_open(comm, "ulfm.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  meet();
  if (rank == 0) MPIX_Comm_revoke(comm);
  const int code = rank % 2 != 0 ? MPI_Win_fence(0, win)
                                 : MPI_File_write_all(file, buffer, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK(code == MPIX_ERR_REVOKED || code == MPIX_ERR_PROC_FAILED);
  CHECK(!MPI_Win_free(&win));
  MPI_File_close(&file);
}

// Nobody dies. Rank 0 is the first to talk to rank 3, which is stopped for three seconds.
static void stopped(void) {
  int pid = getpid();
  if (rank == victim) {
    FILE *file = fopen("new-pid", "w");
    fprintf(file, "%d", pid), fclose(file), rename("new-pid", "pid");
    raise(SIGSTOP);
    MPI_Recv(&pid, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 0) {
    MPI_Request request;
    CHECK(!system("until grep -qs 'T (stopped)' /proc/$(cat pid 2>&-)/status; do :; done"));
    MPI_Issend(&pid, 1, MPI_INT, victim, 0, WORLD, &request);
    CHECK(!system("sleep 3; kill -CONT $(cat pid)"));
    CHECK(!MPI_Wait(&request, MPI_STATUS_IGNORE));
    sleep(3); // A silence would by now have ended the job.
  }
  CHECK(!MPI_Barrier(WORLD));
}

// The victim's MPI_Comm_dup has returned, so the others' must too.
static void late_duplicate(void) {
  MPI_Comm comm, refused;
  if (rank != victim) usleep(200000);
  for (int flag = 0, turn = 0; turn < 100; ++turn) // Takes the news, and tells the program nothing.
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
  CHECK(!MPI_Comm_dup(WORLD, &comm));
  die_if(rank == victim);
  CHECK(MPI_Barrier(comm) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Comm_dup(WORLD, &refused) == MPIX_ERR_PROC_FAILED);
}

static int handled_code;
static void keep_code(MPI_Comm *comm, int *code, ...) { handled_code = *comm == WORLD ? *code : 0; }

static void handler(void) {
  MPI_Errhandler own;
  MPI_Request request;
  MPI_Status status;
  MPI_Comm_create_errhandler(keep_code, &own);
  MPI_Irecv(buffer, 1, MPI_CHAR, victim, 0, WORLD, &request);
  lose_victim();
  MPI_Comm_set_errhandler(WORLD, own);
  CHECK(MPI_Waitall(1, &request, &status) == MPI_ERR_IN_STATUS);
  CHECK(handled_code == MPIX_ERR_PROC_FAILED && status.MPI_ERROR == handled_code);
}

static void abort_of_one(void) {
  meet();
  if (rank == 0) MPI_Abort(WORLD, 7);
  MPI_Recv(buffer, 1, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
  puts("has outlived the abort");
}

static void later_session(void) {
  MPI_Session session;
  lose_victim();
  MPI_Finalize();
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Session_finalize(&session);
  exit(0);
}

// Ranks 1 and 2 are outside MPI until rank 0, whose watchers they are, has heard of the death.
static void computing(void) {
  meet();
  die_if(rank == victim);
  if (rank == 0) {
    while (failed_count(WORLD) == 0) usleep(100);
    fclose(fopen("heard", "w"));
  }
  while (access("heard", F_OK) != 0) usleep(1000);
}

// The ranks wait while the test breaks a host or the network, and then count who is left.
static void outage(void) {
  meet();
  if (rank == 0) puts("ready"), fflush(stdout);
  while (failed_count(WORLD) == 0) usleep(1000);
  MPI_Comm shrunk;
  int count = 0;
  CHECK(!MPIX_Comm_shrink(WORLD, &shrunk));
  CHECK(!MPI_Allreduce(&(int){1}, &count, 1, MPI_INT, MPI_SUM, shrunk));
  printf("%d left\n", count);
}

static void leaving(void) {
  meet();
  if (rank == 1) exit(0);
  if (rank == 2) MPI_Abort(MPI_COMM_SELF, 5);
  die_if(rank == victim);
}

static void extinction(void) {
  meet();
  die_if(1);
}

static void fatal_error(void) {
  lose_victim();
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
#define SCENE(name)                                                                                \
  { #name, name }
  static const struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {
      SCENE(messages),       SCENE(wildcards),     SCENE(agreement),   SCENE(revocation),
      SCENE(held_lock),      SCENE(held_mutex),    SCENE(files),       SCENE(intercommunicator),
      SCENE(computing),      SCENE(outage),        SCENE(leaving),     SCENE(extinction),
      SCENE(fatal_error),    SCENE(revoked_owner), SCENE(stopped),     SCENE(later_session),
      SCENE(late_duplicate), SCENE(handler),       SCENE(abort_of_one)};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  size_t index = 0;
  while (strcmp(scenes[index].name, argv[1]) != 0) CHECK(++index < sizeof scenes / sizeof *scenes);
  scenes[index].play();
  CHECK(!MPI_Finalize());
  puts("done");
  return 0;
}
