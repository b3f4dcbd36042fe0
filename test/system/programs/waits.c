// Ranks that wait in known ways. Each scene makes the file "ready-RANK" just before its last wait,
// and those that can end do so once the file "go" exists.
#include "gate.h"

#include <mpi.h>

#include <string.h>
#include <sys/mman.h>

static int rank;
static char bytes[256];

static void receive(int source, int tag, MPI_Comm comm) {
  MPI_Recv(bytes, sizeof bytes, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
}

// Rank 1 sends with the wrong tag, and waits for the reply. The rest go on to MPI_Finalize.
static void wrong_tag(void) {
  if (rank == 1) MPI_Send(bytes, 1, MPI_BYTE, 0, 8, MPI_COMM_WORLD);
  say_ready(rank);
  if (rank < 2) receive(1 - rank, rank == 0 ? 7 : 9, MPI_COMM_WORLD);
}

// Rank 0 waits for rank 1, which computes, while rank 2 floods rank 0.
static void flood(void) {
  enum { count = 20000 };
  MPI_Comm work;
  MPI_Comm_dup(MPI_COMM_WORLD, &work);
  MPI_Comm_set_name(work, "my \"work\"");
  say_ready(rank);
  if (rank == 0) {
    receive(1, 7, work);
    for (int index = 0; index < count; ++index) receive(2, 3, work);
    say("drained");
  } else if (rank == 1) {
    compute_until_go();
    MPI_Send(bytes, 1, MPI_BYTE, 0, 7, work);
    compute_until("drained"); // Or on a slow machine, it would wait as long as the others have.
  } else {
    for (int index = 0; index < count; ++index) MPI_Send(bytes, sizeof bytes, MPI_BYTE, 0, 3, work);
  }
  MPI_Comm_free(&work);
}

// Rank 0 waits for rank 1, which computes.
static void slow(void) {
  say_ready(rank);
  if (rank == 0) receive(1, 7, MPI_COMM_WORLD);
  if (rank != 1) return;
  compute_until_go();
  MPI_Send(bytes, 1, MPI_BYTE, 0, 7, MPI_COMM_WORLD);
}

// Rank 0 keeps probing, between naps, for a message that comes with another tag.
static void probing(void) {
  if (rank == 1) MPI_Send(bytes, 1, MPI_BYTE, 0, 8, MPI_COMM_WORLD);
  say_ready(rank);
  for (; rank == 0 && access("go", F_OK) != 0; usleep(5000))
    MPI_Iprobe(1, 7, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}

// Rank 0 spins on a test of a barrier, for which rank 1 is late.
static void testing(void) {
  say_ready(rank);
  if (rank == 1) compute_until_go();
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

// Rank 2 skips a reduction, and waits for a message with the source and tag of one of its steps.
static void skipping(void) {
  say_ready(rank);
  if (rank == 2) receive(0, 0, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &(int){1}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

// The leaders of two groups use different tags.
static void leaders(void) {
  MPI_Comm half, joined;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &half);
  MPI_Comm_set_name(half, "half");
  say_ready(rank);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, rank < 2 ? 8 : 7, &joined);
}

// Rank 0 waits for many like sends, which reach rank 1 in MPI_Finalize.
static void unreceived(void) {
  enum { count = 20 };
  MPI_Request requests[count];
  say_ready(rank);
  if (rank != 0) return;
  compute_until_go();
  for (int index = 0; index < count; ++index)
    MPI_Issend(bytes, 1, MPI_BYTE, 1, 4, MPI_COMM_WORLD, &requests[index]);
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

// Rank 1 sends from memory that it may not read.
static void bad_buffer(void) {
  enum { size = 4 << 20 };
  const int access = rank == 1 ? PROT_NONE : PROT_READ | PROT_WRITE;
  void *buffer = mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (rank == 0) MPI_Recv(buffer, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(buffer, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

// Rank 0 accesses a window that rank 1 has posted for rank 2, which never starts.
static void unposted(void) {
  MPI_Win win;
  MPI_Group world, partner;
  MPI_Win_create(bytes, sizeof bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_get_group(win, &world);
  MPI_Group_incl(world, 1, &(int){(rank + 1) % 3}, &partner);
  say_ready(rank);
  if (rank == 0) MPI_Win_start(partner, 0, win), MPI_Win_complete(win);
  if (rank == 1) MPI_Win_post(partner, 0, win), MPI_Win_wait(win);
}

// Rank 0 forgets one of two partitions, and rank 1 expects them under another tag.
static void partitions(void) {
  MPI_Request request;
  if (rank == 0)
    MPI_Psend_init(bytes, 2, 1, MPI_BYTE, 1, 3, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  else
    MPI_Precv_init(bytes, 2, 1, MPI_BYTE, 0, 4, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (rank == 0) MPI_Pready(0, request);
  say_ready(rank);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "wrong-tag") == 0) wrong_tag();
  if (strcmp(argv[1], "flood") == 0) flood();
  if (strcmp(argv[1], "slow") == 0) slow();
  if (strcmp(argv[1], "probing") == 0) probing();
  if (strcmp(argv[1], "testing") == 0) testing();
  if (strcmp(argv[1], "skipping") == 0) skipping();
  if (strcmp(argv[1], "leaders") == 0) leaders();
  if (strcmp(argv[1], "unreceived") == 0) unreceived();
  if (strcmp(argv[1], "unposted") == 0) unposted();
  if (strcmp(argv[1], "partitions") == 0) partitions();
  if (strcmp(argv[1], "bad-buffer") == 0) bad_buffer();
  MPI_Finalize();
}
