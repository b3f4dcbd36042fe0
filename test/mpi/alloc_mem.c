// Memory from MPI_Alloc_mem, which the ranks of a host share.
#include "harness.h"

#include "large_messages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { mib = 1 << 20, size = 3 * mib + 5 };

static unsigned char *allocate(MPI_Aint bytes) {
  unsigned char *block = NULL;
  MPI_Alloc_mem(bytes, MPI_INFO_NULL, (void *)&block);
  return block;
}

static void swap(unsigned char *out, unsigned char *in, int bytes, int seed) {
  fill(out, bytes, seed + world_rank);
  in[bytes] = 0x5a;
  MPI_Sendrecv(out, bytes, MPI_BYTE, 1 - world_rank, 0, in, bytes, MPI_BYTE, 1 - world_rank, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  verify(in, bytes, seed + 1 - world_rank);
  CHECK_EQ(in[bytes], 0x5a);
}

static void swap_between_every_sort_of_memory(void) {
  static unsigned char own[2][size + 8];
  unsigned char *shared[] = {allocate(size + 8), allocate(size + 8)};
  for (int round = 0; round < 24; ++round)
    swap((round & 1 ? own[0] : shared[0]) + 1, (round & 2 ? own[1] : shared[1]) + 3,
         size >> round / 4, round);
  MPI_Free_mem(shared[0]);
  MPI_Free_mem(shared[1]);
}

TEST(messages_pass_between_shared_and_private_memory, .ranks = "2") {
  swap_between_every_sort_of_memory();
}

TEST(a_sender_writes_straight_into_its_receivers_block, .ranks = "2", .transports = "sm",
     .params = "mpi_far_latency=1s btl_sm_split=never pml_weft_lead_limit=20000") {
  swap_between_every_sort_of_memory();
}

TEST(each_side_copies_half_without_the_kernel, .ranks = "2", .transports = "sm",
     .params = "btl_sm_split=always btl_sm_single_copy=false pml_weft_lead_limit=0") {
  swap_between_every_sort_of_memory();
}

// The message is longer than any lead, and the kernel may not copy it.
TEST(a_block_is_read_with_no_system_call_while_its_owner_computes, .ranks = "2",
     .transports = "sm") {
  deny_cross_process_copies();
  unsigned char *block = allocate(size);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Request request = MPI_REQUEST_NULL;
  if (world_rank == 0) {
    fill(block, size, 1);
    MPI_Isend(block, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  } else {
    MPI_Recv(block, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    verify(block, size, 1);
    signal_event("received");
  }
  await_event("received");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Free_mem(block);
}

TEST(blocks_never_overlap_as_they_come_and_go, .ranks = "2", .transports = "sm") {
  enum { count = 16 };
  unsigned char *blocks[count] = {0};
  int sizes[count] = {0};
  for (unsigned step = 1; step < 400; ++step) {
    const unsigned mixed = step * 2654435761U, index = mixed >> 28U;
    for (int at = 0; at < sizes[index]; at += 65536) CHECK_EQ(blocks[index][at], index);
    MPI_Free_mem(blocks[index]);
    sizes[index] = 1 + (int)(mixed % (20U * mib));
    blocks[index] = allocate(sizes[index]);
    CHECK_EQ((uintptr_t)blocks[index] % 64, 0);
    for (int at = 0; at < sizes[index]; at += 65536) blocks[index][at] = index;
  }
  for (int index = 0; index < count; ++index) MPI_Free_mem(blocks[index]);
}

TEST(a_freed_block_gives_its_memory_back, .ranks = "2", .transports = "sm") {
  const long before_kib = resident_kib();
  for (int round = 0; round < 3; ++round) {
    unsigned char *block = allocate(70 * mib + round * mib);
    memset(block, 1, 70 * mib);
    MPI_Free_mem(block);
  }
  CHECK_LE(resident_kib() - before_kib, 1024);
}

TEST(a_forked_child_and_its_parent_each_keep_their_own_data, .ranks = "2", .transports = "sm") {
  unsigned char *block = allocate(100 * mib); // Most of it is never touched.
  unsigned char *used = block + 50 * mib;
  fill(used, size, 1);
  const pid_t child = fork();
  if (child == 0) {
    await_event(numbered("overwritten", world_rank));
    verify(used, size, 1);
    fill(used, size, 3);
    _exit(block[0]);
  }
  fill(used, size, 2);
  signal_event(numbered("overwritten", world_rank));
  int status = -1;
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
  verify(used, size, 2);
  CHECK_LE(process_status_kib("RssShmem:"), 10 * 1024);
  MPI_Free_mem(block);
}

TEST(a_block_with_a_guard_page_survives_a_fork, .ranks = "2", .transports = "sm") {
  unsigned char *block = allocate(size);
  fill(block, size, 1);
  CHECK_EQ(mprotect(block + 2 * mib, getpagesize(), PROT_NONE), 0);
  const pid_t child = fork();
  if (child == 0) {
    verify(block, mib, 1);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
}

// As mlockall would, this fills pages of the segment that no block has.
TEST(a_fork_copies_nothing_beyond_the_blocks, .ranks = "2", .transports = "sm") {
  unsigned char *block = allocate(size);
  fill(block, size, 1);
  CHECK_EQ(madvise(block, 32 * (size_t)mib, MADV_POPULATE_WRITE), 0);
  unsigned char *neighbour = malloc(32 * (size_t)mib);
  fill(neighbour, 32 * mib, 2);
  const pid_t child = fork();
  verify(block, size, 1);
  verify(neighbour, 32 * mib, 2);
  if (child == 0) _exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
  free(neighbour);
}

static int count_mappings(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  int lines = 0;
  for (int character = 0; character != EOF; character = getc(maps)) lines += character == '\n';
  fclose(maps);
  return lines;
}

TEST(freeing_every_other_block_uses_up_no_mappings, .ranks = "2", .transports = "sm") {
  enum { count = 6000, bytes = 70000 };
  static unsigned char *blocks[count];
  const int before = count_mappings();
  for (int index = 0; index < count; ++index) blocks[index] = allocate(bytes);
  for (int index = 0; index < count; index += 2) MPI_Free_mem(blocks[index]);
  CHECK_LE(count_mappings() - before, 100);
  for (int index = 1; index < count; index += 2) MPI_Free_mem(blocks[index]);
}

TEST(a_rank_with_no_descriptor_left_receives_from_blocks, .ranks = "2", .transports = "sm") {
  static unsigned char in[size + 1];
  unsigned char *block = allocate(size);
  swap(block, in, 1, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  struct rlimit before;
  getrlimit(RLIMIT_NOFILE, &before);
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}), 0);
  for (int round = 0; round < 10; ++round) swap(block, in, size, round);
  setrlimit(RLIMIT_NOFILE, &before);
  MPI_Free_mem(block);
}

TEST(a_limit_on_the_size_of_files_only_keeps_blocks_private, .ranks = "2", .transports = "sm") {
  const struct rlimit limit = {mib, mib};
  CHECK_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  swap_between_every_sort_of_memory();
}

TEST(a_window_over_a_block_takes_puts_and_gets, .ranks = "2") {
  static unsigned char own[size];
  unsigned char *block = allocate(size);
  MPI_Win window;
  MPI_Win_create(block, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int round = 0; round < 3; ++round) {
    fill(own, size, round + world_rank);
    MPI_Win_fence(0, window);
    MPI_Put(own, size, MPI_BYTE, 1 - world_rank, 0, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    verify(block, size, round + 1 - world_rank);
    memset(own, 0, size);
    MPI_Get(own, size, MPI_BYTE, 1 - world_rank, 0, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    verify(own, size, round + world_rank);
  }
  MPI_Win_free(&window);
  MPI_Free_mem(block);
}
