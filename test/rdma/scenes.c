// What test_openib.py runs, to watch the transport or to do something to it.
#include "../mpi/tools.h"

#include <weft/btl.h>
#include <weft/peers.h>

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { mebibyte = 1 << 20, mebibyte_count = mebibyte / sizeof(int) };

static int numbers[mebibyte_count];

static void talk_to(int peer) {
  int word = 0;
  MPI_Sendrecv_replace(&word, 1, MPI_INT, peer, 0, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void talk(void) { talk_to(1 - world_rank); }

static void prepare(int sender, int *buffer, int count) {
  for (int index = 0; index < count; ++index) buffer[index] = world_rank == sender ? index : -1;
}

static void verify(const int *buffer, int count) {
  for (int index = 0; index < count; ++index) CHECK_EQ(buffer[index], index);
}

static void transfer(int sender, int *buffer, int count) {
  prepare(sender, buffer, count);
  if (world_rank == sender)
    MPI_Send(buffer, count, MPI_INT, 1 - sender, 0, MPI_COMM_WORLD);
  else
    MPI_Recv(buffer, count, MPI_INT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  verify(buffer, count);
}

TEST(talk_once, .ranks = "2") { talk(); }

static void print_rdma_requests_of(void (*scene)(void)) {
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle requests = meter(session, "btl_openib_rdma_requests", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_start(session, requests);
  scene();
  printf("rank %d posted %llu\n", world_rank, reading(session, requests));
  MPI_T_finalize();
}

static void transfer_a_mebibyte(void) { transfer(0, numbers, mebibyte_count); }

TEST(send_a_mebibyte, .ranks = "2") { print_rdma_requests_of(transfer_a_mebibyte); }

TEST(send_a_mebibyte_and_compute, .ranks = "2") {
  talk();
  prepare(0, numbers, mebibyte_count);
  if (world_rank == 0) {
    MPI_Request send;
    MPI_Isend(numbers, mebibyte_count, MPI_INT, 1, 0, MPI_COMM_WORLD, &send);
    await_event("received");
    MPI_Wait(&send, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(numbers, mebibyte_count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    signal_event("received");
  }
  verify(numbers, mebibyte_count);
}

// Prints how much of its buffer the sender has pinned while the message waits to be received.
TEST(pin_for_a_blocking_send, .ranks = "2") {
  char sender[32];
  snprintf(sender, sizeof sender, "/proc/%d", getpid());
  MPI_Bcast(sender, sizeof sender, MPI_CHAR, 0, MPI_COMM_WORLD);
  talk();
  const long before_kib = process_status_kib("VmPin:");
  const long senders_before_kib = status_kib_in(sender, "VmPin:");
  talk();
  if (world_rank == 1) {
    MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("pinned %ld KiB\n", status_kib_in(sender, "VmPin:") - senders_before_kib);
  }
  transfer(0, numbers, mebibyte_count);
  CHECK_EQ(process_status_kib("VmPin:"), before_kib);
}

// Each rank sends while it receives, into room for all of the message, or only for a part.
static void swap_into_buffers_of_many_sizes(void) {
  enum { count = mebibyte_count / 4 };
  const int capacities[] = {count, count - 1, count / 3, 1};
  int *in = numbers + count;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  talk();
  prepare(world_rank, numbers, count);
  for (size_t index = 0; index < sizeof capacities / sizeof *capacities; ++index) {
    const int capacity = capacities[index];
    prepare(1 - world_rank, in, count + 1);
    CHECK_ERROR(MPI_Sendrecv(numbers, count, MPI_INT, 1 - world_rank, 0, in, capacity, MPI_INT,
                             1 - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                capacity == count ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    verify(in, capacity);
    for (int beyond = capacity; beyond <= count; ++beyond) CHECK_EQ(in[beyond], -1);
  }
}

TEST(swap_whole_and_truncated, .ranks = "2") {
  print_rdma_requests_of(swap_into_buffers_of_many_sizes);
}

enum { thread_count = 4, share_count = mebibyte_count / thread_count };

// Half of the threads of each rank send, while the others receive.
static void *transfer_a_share(void *share) {
  const int tag = (int)((int *)share - numbers) / share_count, sender = tag % 2;
  for (int round = 0; round < 3; ++round) {
    prepare(sender, share, share_count);
    if (world_rank == sender)
      MPI_Send(share, share_count, MPI_INT, 1 - sender, tag, MPI_COMM_WORLD);
    else
      MPI_Recv(share, share_count, MPI_INT, sender, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    verify(share, share_count);
  }
  return NULL;
}

TEST(send_from_many_threads, .ranks = "2", .thread_level = MPI_THREAD_MULTIPLE) {
  pthread_t threads[thread_count];
  for (int index = 0; index < thread_count; ++index)
    pthread_create(&threads[index], NULL, transfer_a_share,
                   numbers + (ptrdiff_t)index * share_count);
  for (int index = 0; index < thread_count; ++index) pthread_join(threads[index], NULL);
}

TEST(send_many_sizes_both_ways, .ranks = "2") {
  for (int count = 1; count <= mebibyte_count; count *= 2)
    for (int sender = 0; sender < 2; ++sender) transfer(sender, numbers, count);
}

// The kernel lets no device reach secret memory. Rank 1 has some in its buffer, as a source and as
// a destination.
static void use_secret_memory(int offset, int size) {
  char *buffer = mmap(NULL, mebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(buffer != MAP_FAILED);
  if (world_rank == 1) {
    const int secret = (int)syscall(SYS_memfd_secret, 0);
    CHECK_EQ(ftruncate(secret, size), 0);
    CHECK(mmap(buffer + offset, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, secret, 0) !=
          MAP_FAILED);
  }
  for (int sender = 0; sender < 2; ++sender) transfer(sender, (int *)buffer, mebibyte_count);
}

TEST(use_odd_memory, .ranks = "2") { use_secret_memory(0, mebibyte); }
TEST(use_memory_with_an_odd_page, .ranks = "2") { use_secret_memory(mebibyte / 2, 4096); }

// Prints the sizes, in KiB, whose sends complete before their receives are posted.
TEST(list_eager_sizes, .ranks = "2") {
  for (int kib = 2; kib <= 128; kib *= 4) {
    if (world_rank == 1) {
      talk();
      talk();
      MPI_Recv(numbers, kib << 10, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      continue;
    }
    MPI_Request send;
    int complete = 0;
    MPI_Isend(numbers, kib << 10, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &send);
    talk();
    MPI_Test(&send, &complete, MPI_STATUS_IGNORE);
    if (complete) printf("eager %d\n", kib);
    talk();
    MPI_Wait(&send, MPI_STATUS_IGNORE);
  }
}

TEST(pin_no_more_for_more_peers, .ranks = "4") {
  if (world_rank != 0) {
    talk_to(0);
    return;
  }
  talk_to(1);
  const long pinned_kib = process_status_kib("VmPin:");
  CHECK_GT(pinned_kib, 0);
  for (int peer = 2; peer < world_size; ++peer) talk_to(peer);
  CHECK_EQ(process_status_kib("VmPin:"), pinned_kib);
}

TEST(exchange_halos, .ranks = "2") {
  enum { count = 400 * 1000 / sizeof(int) };
  int *in = numbers + count;
  MPI_Request requests[2];
  talk();
  prepare(world_rank, numbers, count);
  MPI_Irecv(in, count, MPI_INT, 1 - world_rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(numbers, count, MPI_INT, 1 - world_rank, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  verify(in, count);
}

// Every rank sends to all others at once, in messages that are inline, buffered and read by turns.
TEST(exchange_with_all, .ranks = "6") {
  enum { most_ranks = 6, rounds = 6, longest = 20000 };
  static int out[longest], in[most_ranks][longest];
  const int counts[] = {1, 1000, longest};
  for (int round = 0; round < rounds; ++round) {
    const int count = counts[round % 3];
    MPI_Request requests[2 * most_ranks];
    for (int index = 0; index < count; ++index) out[index] = index + round * world_rank;
    for (int peer = 0; peer < world_size; ++peer) {
      MPI_Irecv(in[peer], count, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
      MPI_Isend(out, count, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[world_size + peer]);
    }
    MPI_Waitall(2 * world_size, requests, MPI_STATUSES_IGNORE);
    for (int peer = 0; peer < world_size; ++peer)
      for (int index = 0; index < count; ++index) CHECK_EQ(in[peer][index], index + round * peer);
  }
}

TEST(send_to_all_that_compute, .ranks = "5") {
  enum { rounds = 2 };
  if (world_rank != 0) await_event("sent");
  for (int round = 0; round < rounds; ++round) {
    int received = round;
    for (int peer = 1; peer < world_size && world_rank == 0; ++peer)
      MPI_Send(&round, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    if (world_rank != 0) MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(received, round);
  }
  if (world_rank == 0) signal_event("sent");
}

static int count_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder)) ++count;
  closedir(folder);
  return count;
}

// Stays alive after MPI_Finalize, so that the kernel can be asked what the process still holds.
TEST(finalize_and_linger, .ranks = "2", .manual_init = true) {
  enum { kept_by_librdmacm = 4 }; // It never closes a device: two descriptors, and two devices.
  const int descriptors = count_descriptors();
  MPI_Init(NULL, NULL);
  const long before_kib = process_status_kib("VmPin:");
  transfer(0, numbers, mebibyte_count);
  transfer(1, numbers, mebibyte_count);
  signal_event(numbered("connected", world_rank));
  await_event("finalize");
  CHECK_GT(process_status_kib("VmPin:"), before_kib);
  MPI_Finalize();
  CHECK_LE(count_descriptors(), descriptors + kept_by_librdmacm);
  CHECK_EQ(process_status_kib("VmPin:"), 0);
  signal_event(numbered("finalized", world_rank));
  await_event("stop");
}

TEST(talk_until_told_to_stop, .ranks = "2") {
  talk();
  talk();
  signal_event(numbered("connected", world_rank));
  for (int stop = 0; !stop; usleep(10000)) {
    talk();
    stop = event_happened("stop");
    MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
}

// Nothing is in flight, so no completion tells rank 0. The child must not keep rank 1 looking
// alive.
TEST(kill_rank_1, .ranks = "2") {
  talk();
  if (world_rank == 1) {
    await_event("listening");
    if (fork() == 0) pause();
    raise(SIGKILL);
  }
  signal_event("listening");
  MPI_Recv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static weft_result copy_result;

static void note_result(weft_copy *copy, weft_result result) {
  (void)copy;
  copy_result = result;
}

static bool has_result(weft_waiter *waiter) {
  (void)waiter;
  return copy_result != WEFT_PENDING;
}

static void copy_with_rank_1(weft_copy copy, bool writes) {
  CHECK_EQ(weft_start(), WEFT_OK);
  const weft_route *route = weft_route_to(1);
  copy.local = numbers;
  copy.done = note_result;
  copy_result = (writes ? route->btl->write : route->btl->read)(route->link, &copy);
  weft_wait(&(weft_waiter){.done = has_result});
  CHECK_EQ(copy_result, WEFT_OK);
  weft_stop();
}

enum mistake { READ_TOO_LATE, READ_TOO_MUCH, REQUEST_TOO_MUCH, WRITE };

// Rank 1 exposes some bytes for reading. Rank 0 reads them, and then makes the mistake.
static void overstep_a_region(enum mistake mistake) {
  weft_copy region = {.remote = (uintptr_t)numbers, .size = 100};
  talk();
  if (world_rank == 0) {
    MPI_Recv(&region, sizeof region, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    copy_with_rank_1(region, false);
    talk();
    await_event("ready");
    region.size += mistake == READ_TOO_MUCH || mistake == REQUEST_TOO_MUCH;
    copy_with_rank_1(region, mistake == WRITE);
    return;
  }
  CHECK_EQ(weft_start(), WEFT_OK);
  const weft_route *route = weft_route_to(0);
  CHECK_EQ(
      mistake == REQUEST_TOO_MUCH
          ? route->btl->expose_attended(route->link, numbers, region.size, &region.key)
          : route->btl->expose(route->link, numbers, region.size, WEFT_ACCESS_READ, &region.key),
      WEFT_OK);
  MPI_Send(&region, sizeof region, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  talk();
  if (mistake == READ_TOO_LATE) route->btl->conceal(route->link, region.key);
  weft_stop();
  signal_event("ready");
  // This rank must keep polling to see a bad request. The job ends before any message comes.
  MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

TEST(read_after_the_transfer, .ranks = "2") { overstep_a_region(READ_TOO_LATE); }
TEST(read_beyond_the_buffer, .ranks = "2") { overstep_a_region(READ_TOO_MUCH); }
TEST(request_beyond_the_buffer, .ranks = "2") { overstep_a_region(REQUEST_TOO_MUCH); }
TEST(write_to_a_send_buffer, .ranks = "2") { overstep_a_region(WRITE); }

TEST(put_and_get_a_mebibyte, .ranks = "2") {
  static int sent[mebibyte_count], fetched[mebibyte_count];
  MPI_Win win;
  MPI_Win_create(numbers, mebibyte, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  if (world_rank == 0) {
    for (int index = 0; index < mebibyte_count; ++index) sent[index] = index;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Put(sent, mebibyte_count, MPI_INT, 1, 0, mebibyte_count, MPI_INT, win);
    MPI_Win_flush(1, win);
    MPI_Get(fetched, mebibyte_count, MPI_INT, 1, 0, mebibyte_count, MPI_INT, win);
    MPI_Win_unlock(1, win);
    CHECK(memcmp(sent, fetched, mebibyte) == 0);
  }
  MPI_Win_free(&win);
}

// In these two, rank 1 starts to copy from rank 0 only when told to. Both then wait in MPI.
TEST(receive_when_told_to, .ranks = "2") {
  talk();
  if (world_rank == 1) {
    MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    signal_event("receive-ready");
    await_event("copy");
  }
  transfer_a_mebibyte();
}

TEST(get_when_told_to, .ranks = "2") {
  MPI_Win win;
  prepare(0, numbers, mebibyte_count);
  MPI_Win_create(numbers, mebibyte, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  if (world_rank == 1) {
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    signal_event("get-ready");
    await_event("copy");
    MPI_Get(numbers, mebibyte_count, MPI_INT, 0, 0, mebibyte_count, MPI_INT, win);
    MPI_Win_unlock(0, win);
  }
  talk();
  verify(numbers, mebibyte_count);
  MPI_Win_free(&win);
}

// Making the window has not connected the last rank to each of the others.
TEST(put_into_all_that_compute, .ranks = "6") {
  const int last = world_size - 1;
  MPI_Win win;
  MPI_Win_create(numbers, sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  if (world_rank == last) {
    for (int target = 0; target < last; ++target) await_event(numbered("away", target));
    for (int target = 0; target < last; ++target) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
      MPI_Put(&last, 1, MPI_INT, target, 0, 1, MPI_INT, win);
      MPI_Win_unlock(target, win);
    }
    signal_event("done");
  } else {
    signal_event(numbered("away", world_rank));
    await_event("done");
  }
  MPI_Win_free(&win);
  CHECK_EQ(numbers[0], world_rank == last ? 0 : last);
}
