// Messages that the transports move from user memory to user memory.
#include "harness.h"

#include "large_messages.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { largest = 3 << 20, beyond_caches = (8 << 20) + 77 };

// From and to odd addresses. Both ranks send at once, and then rank 0 alone, which takes another
// path.
static void swap_bytes(int size) {
  static _Alignas(4096) unsigned char out[beyond_caches + 1], in[beyond_caches + 4];
  fill(out + 1, size, size + world_rank);
  in[3 + size] = 0x5a;
  MPI_Sendrecv(out + 1, size, MPI_BYTE, 1 - world_rank, 0, in + 3, size, MPI_BYTE, 1 - world_rank,
               0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  verify(in + 3, size, size + 1 - world_rank);
  if (world_rank == 0) {
    MPI_Send(in + 3, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(in + 3, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    verify(in + 3, size, size + 1);
  }
  CHECK_EQ(in[3 + size], 0x5a);
}

static void swap_every_size(void) {
  for (int power = 1; power <= largest; power *= 2)
    for (int size = power - 1; size <= power + (power < 1 << 18); ++size) swap_bytes(size);
}

TEST(sizes_around_every_power_of_two_arrive_whole, .ranks = "2") { swap_every_size(); }

TEST(a_message_too_long_for_the_caches_arrives_whole, .ranks = "2", .transports = "sm",
     .params = "btl_sm_split=never") {
  swap_bytes(beyond_caches);
}

TEST(sizes_arrive_whole_when_each_side_copies_half, .ranks = "2", .transports = "sm",
     .params = "btl_sm_split=always pml_weft_lead_limit=0 mpi_trait_slow_distances=false") {
  swap_every_size();
}

// The two buffers lie at one of the slow distances.
TEST(sizes_arrive_whole_when_the_halves_take_a_detour, .ranks = "2", .transports = "sm",
     .params = "btl_sm_split=always pml_weft_lead_limit=0 mpi_trait_slow_distances=true") {
  swap_every_size();
}

TEST(sizes_arrive_whole_when_a_read_follows_a_short_lead, .ranks = "2", .transports = "sm",
     .params = "pml_weft_lead_limit=20000") {
  swap_every_size();
}

TEST(sizes_arrive_whole_through_the_ring_alone, .ranks = "2", .transports = "sm",
     .params = "btl_sm_cell_memory=0 mpi_trait_string_copy=true mpi_trait_wide_copy=true") {
  swap_every_size();
}

TEST(sizes_arrive_whole_between_far_cores, .ranks = "2", .transports = "sm",
     .params = "mpi_far_latency=0 mpi_trait_string_copy=false btl_sm_cell_memory=16KiB") {
  swap_every_size();
}

// Between them, these two run the copy loops of other machines on this one.
TEST(sizes_arrive_whole_with_the_traits_of_a_cluster, .ranks = "2", .transports = "sm",
     .params = "mpi_trait_clustered_cache=true mpi_trait_vector_copy=true btl_sm_split=never "
               "mpi_trait_line_demotion=false mpi_trait_shared_cache_size=256KiB "
               "mpi_trait_string_copy=false mpi_trait_wide_copy=false pml_weft_lead_limit=64KiB") {
  swap_every_size();
}

TEST(sizes_arrive_whole_with_the_traits_of_a_large_cache, .ranks = "2", .transports = "sm",
     .params = "mpi_trait_clustered_cache=false mpi_trait_vector_copy=false btl_sm_split=never "
               "mpi_trait_line_demotion=true mpi_far_latency=1s mpi_trait_string_copy=false "
               "mpi_trait_wide_copy=false") {
  swap_every_size();
}

TEST(copies_denied_in_mid_job_fall_back_silently, .ranks = "2", .transports = "sm") {
  swap_bytes(largest);
  for (int denied = 0; denied < 2; ++denied) {
    if (world_rank == denied) deny_cross_process_copies();
    swap_bytes(largest);
    swap_every_size();
  }
}

TEST(a_buffer_that_is_mapped_anew_gives_its_new_data, .ranks = "2") {
  enum { size = 1 << 19 };
  unsigned char *address = NULL;
  for (int round = 0; round < 3; ++round) {
    address = mmap(address, size, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
    CHECK(address != MAP_FAILED);
    if (world_rank == 0) {
      fill(address, size, round);
      CHECK_EQ(mprotect(address, size, PROT_READ), 0);
      MPI_Send(address, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(address, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      verify(address, size, round);
    }
  }
}

TEST(fork_and_system_leave_a_transfer_unharmed, .ranks = "2") {
  enum { size = 1 << 19 };
  static unsigned char out[size], in[size];
  swap_bytes(1);
  fill(out, size, world_rank);
  MPI_Request requests[2];
  MPI_Irecv(in, size, MPI_BYTE, 1 - world_rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(out, size, MPI_BYTE, 1 - world_rank, 0, MPI_COMM_WORLD, &requests[1]);

  const pid_t child = fork();
  if (child == 0) {
    verify(out, size, world_rank);
    memset(out, 0, size);
    exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
  CHECK_EQ(system("true"), 0);

  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  verify(in, size, 1 - world_rank);
  swap_bytes(size);
}

TEST(hundreds_of_small_sends_need_no_receiver, .ranks = "2") {
  enum { count = 700 };
  for (int index = 0; index < count && world_rank == 0; ++index)
    MPI_Send(&index, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (world_rank == 0) signal_event("sent");
  await_event("sent");
  for (int index = 0, value = -1; index < count && world_rank == 1; ++index) {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(value, index);
  }
}

static int entries_in(const char *path) {
  DIR *folder = opendir(path);
  int count = 0;
  while (readdir(folder)) ++count;
  closedir(folder);
  return count;
}

TEST(finalize_gives_back_descriptors_and_pinned_memory, .ranks = "2", .manual_init = true) {
  const int descriptors = entries_in("/proc/self/fd");
  MPI_Init(NULL, NULL);
  swap_bytes(largest);
  MPI_Finalize();
  CHECK_LE(entries_in("/proc/self/fd"), descriptors);
  CHECK_EQ(process_status_kib("VmPin:"), 0);
}

// A range of addresses past 4 GiB that takes little memory: its tiles are all the same pages, but
// for the first, the last, and those that hold the offsets 2^31 and 2^32.
enum { tile = 251 << 16, tiles = (1LL << 32) / tile + 2 };

static bool is_private(int index) {
  return index == 0 || index == (1LL << 31) / tile || index >= tiles - 2;
}

static unsigned char *map_tiles(void) {
  const int pages = memfd_create("tile", 0);
  CHECK_EQ(ftruncate(pages, tile), 0);
  unsigned char *base =
      mmap(NULL, (size_t)tile * tiles, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(base != MAP_FAILED);
  for (int index = 0; index < tiles; ++index) {
    const int sharing = is_private(index) ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    CHECK(mmap(base + (size_t)tile * index, tile, PROT_READ | PROT_WRITE,
               sharing | MAP_FIXED | MAP_POPULATE, pages, 0) != MAP_FAILED);
  }
  close(pages);
  return base;
}

// With a gap, the last byte of each tile is left out.
static void send_past_4_gib(int gap) {
  if (scaled(2) < 2) SKIP("4 GiB cannot be scaled down");
  unsigned char *base = map_tiles();
  for (int index = 0; index < tiles && world_rank == 0; ++index)
    if (is_private(index) || index == 1) fill(base + (size_t)tile * index, tile, index);
  const MPI_Count size = (MPI_Count)(tile - gap) * tiles;
  MPI_Datatype type = MPI_BYTE;
  if (gap) MPI_Type_vector(tiles, tile - gap, tile, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  if (world_rank == 0) {
    MPI_Send_c(base, gap ? 1 : size, type, 1, 0, MPI_COMM_WORLD);
    return;
  }
  MPI_Status status;
  MPI_Count large_count = 0;
  int count = 0;
  MPI_Recv_c(base, gap ? 1 : size, type, 0, 0, MPI_COMM_WORLD, &status);
  MPI_Get_count_c(&status, MPI_BYTE, &large_count);
  MPI_Get_count(&status, MPI_BYTE, &count);
  CHECK(large_count == size && count == MPI_UNDEFINED);
  for (int index = 0; index < tiles; ++index)
    if (is_private(index) || index == 1) verify(base + (size_t)tile * index, tile - gap, index);
}

TEST(a_message_past_4_gib_arrives, .ranks = "2", .transports = "sm tcp") { send_past_4_gib(0); }

TEST(a_strided_message_past_4_gib_arrives, .ranks = "2", .transports = "sm") { send_past_4_gib(1); }
