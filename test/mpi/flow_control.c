// A flood costs its receiver little memory, and no program that runs elsewhere hangs for that.
#include "harness.h"

enum { allowed_gain_kib = 32 * 1024 };
enum { message_count = 256 / sizeof(int), most_messages = 1000000 };
enum { data_tag, other_tag };
enum { receiver, flooder, latecomer };

// Message n is the run of this sequence that starts at n: all differ, yet they take little memory.
static int sequence[most_messages + 1024];
static MPI_Request requests[most_messages];
static long baseline_kib;

static void prepare(void) {
  for (size_t index = 0; index < sizeof sequence / sizeof *sequence; index++)
    sequence[index] = (int)index;
  MPI_Barrier(MPI_COMM_WORLD);
  baseline_kib = resident_kib();
}

static void check_memory(void) { CHECK_LE(peak_resident_kib() - baseline_kib, allowed_gain_kib); }

// Waits, outside MPI, for a flood that flow control should never let end. An unchecked flood passes
// the bound within a tenth of a second; the length of the wait decides no outcome otherwise.
static void be_late(int most_ms) {
  for (int waited_ms = 0; waited_ms < most_ms && !event_happened("flooded"); waited_ms += 10)
    usleep(10000);
}

static void send_messages(int total, int count, int destination) {
  for (int number = 0; number < total; number++)
    MPI_Send(&sequence[number], count, MPI_INT, destination, data_tag, MPI_COMM_WORLD);
}

static void start_messages(int total) {
  for (int number = 0; number < total; number++)
    MPI_Isend(&sequence[number], message_count, MPI_INT, receiver, data_tag, MPI_COMM_WORLD,
              &requests[number]);
}

static void receive_message(int number, int count, int source) {
  int message[1024];
  MPI_Recv(message, count, MPI_INT, source, data_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK_EQ(message[0], number);
  CHECK_EQ(message[count - 1], number + count - 1);
}

static void receive_messages(int total, int count, int source) {
  for (int number = 0; number < total; number++) receive_message(number, count, source);
}

static void notify(int rank) { MPI_Send(NULL, 0, MPI_INT, rank, other_tag, MPI_COMM_WORLD); }

static void await_notice(int rank) {
  MPI_Recv(NULL, 0, MPI_INT, rank, other_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void reduce_loop(int calls, int late_rank) {
  enum { count = 512 / sizeof(int) };
  // A transport may set up pools for its first long message.
  MPI_Allreduce(MPI_IN_PLACE, sequence, 4096, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  prepare();
  if (world_rank == late_rank) be_late(500);
  for (int call = 0; call < calls; call++) {
    int sums[count];
    MPI_Reduce(&sequence[call], sums, count, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (world_rank == 0) CHECK_EQ(sums[count - 1], world_size * (call + count - 1));
  }
  signal_event("flooded");
  check_memory();
}

TEST(reduce_loop_with_a_late_rank_floods_nobody, .ranks = "3", .memory_mib = 512,
     .network_divisor = 4) {
  reduce_loop(scaled(400000), 1);
}

TEST(reduce_loop_with_a_late_root_floods_nobody, .ranks = "3", .memory_mib = 512) {
  reduce_loop(scaled(100000), 0);
}

static void receive_flood_after_latecomer(int total) {
  await_notice(latecomer);
  receive_messages(total, message_count, flooder);
  check_memory();
}

// The long wait lets flow control's trickle (pml_weft_flow_trickle) run too.
TEST(sends_do_not_flood_a_rank_that_waits_for_another, .ranks = "3", .memory_mib = 512,
     .network_divisor = 4) {
  int total = scaled(most_messages);
  prepare();
  if (world_rank == receiver) {
    receive_flood_after_latecomer(total);
  } else if (world_rank == flooder) {
    send_messages(total, message_count, receiver);
    signal_event("flooded");
  } else {
    be_late(3000);
    notify(receiver);
  }
}

// Nothing is received until every MPI_Isend has returned, so one that blocked would hang the job.
TEST(isends_return_but_do_not_flood, .ranks = "3", .memory_mib = 1024, .network_divisor = 4) {
  int total = scaled(most_messages);
  prepare();
  if (world_rank == receiver) {
    receive_flood_after_latecomer(total);
  } else if (world_rank == flooder) {
    start_messages(total);
    signal_event("started");
    MPI_Waitall(total, requests, MPI_STATUSES_IGNORE);
    signal_event("flooded");
  } else {
    await_event("started");
    be_late(500);
    notify(receiver);
  }
}

// The windows of the communicators alone would admit 125 MiB from each flooder.
TEST(a_flood_over_many_communicators_stays_bounded, .ranks = "3 5", .memory_mib = 512) {
  enum { most = 1000, rounds = 40, count = 1024 };
  static MPI_Comm comms[most];
  int total = scaled(most), message[count];
  for (int index = 0; index < total; index++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
  prepare();
  if (world_rank == latecomer) {
    be_late(500);
    notify(receiver);
  } else if (world_rank == receiver) {
    await_notice(latecomer);
    for (int source = flooder; source < world_size; source++)
      for (int number = 0; number < rounds * total && source != latecomer; number++) {
        MPI_Recv(message, count, MPI_INT, source, data_tag, comms[number % total],
                 MPI_STATUS_IGNORE);
        CHECK_EQ(message[count - 1], number + count - 1);
      }
    check_memory();
  } else {
    for (int number = 0; number < rounds * total; number++)
      MPI_Isend(&sequence[number], count, MPI_INT, receiver, data_tag, comms[number % total],
                &requests[number]);
    MPI_Waitall(rounds * total, requests, MPI_STATUSES_IGNORE);
    signal_event("flooded");
  }
  for (int index = 0; index < total; index++) MPI_Comm_free(&comms[index]);
}

// The sender waits for credit, and the receiver for the sender, yet neither is stuck.
TEST(receiving_the_last_communicator_first_invites_no_flood, .ranks = "2", .memory_mib = 512) {
  enum { most = 1000, each = 32, count = 1000 };
  static MPI_Comm comms[most];
  static int messages[each][count];
  int total = scaled(most);
  for (int index = 0; index < total; index++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
  prepare();
  if (world_rank == flooder) {
    for (int number = 0; number < total * each; number++)
      MPI_Isend(&sequence[number], count, MPI_INT, receiver, data_tag, comms[number / each],
                &requests[number]);
    MPI_Waitall(total * each, requests, MPI_STATUSES_IGNORE);
  } else {
    for (int index = total - 1; index >= 0; index--) {
      for (int turn = 0; turn < each; turn++) {
        MPI_Irecv(messages[turn], count, MPI_INT, flooder, data_tag, comms[index], &requests[turn]);
        if (index % 2 == 0) MPI_Wait(&requests[turn], MPI_STATUS_IGNORE);
      }
      MPI_Waitall(each, requests, MPI_STATUSES_IGNORE);
      CHECK_EQ(messages[each - 1][0], index * each + each - 1);
    }
    check_memory();
  }
  for (int index = 0; index < total; index++) MPI_Comm_free(&comms[index]);
}

TEST(probing_for_a_stop_message_invites_no_flood, .ranks = "2", .memory_mib = 512,
     .network_divisor = 2) {
  int total = scaled(400000);
  prepare();
  if (world_rank == flooder) {
    send_messages(total, message_count, receiver);
    notify(receiver);
    return;
  }
  for (int number = 0; number < total; number++) {
    int stop = 0;
    MPI_Iprobe(flooder, other_tag, MPI_COMM_WORLD, &stop, MPI_STATUS_IGNORE);
    receive_message(number, message_count, flooder);
    if (number % 1000 == 0) usleep(2000); // What makes this consumer slow.
  }
  await_notice(flooder);
  check_memory();
}

static void probe_now_and_then(void) {
  for (int waited_ms = 0; waited_ms < 700 && !event_happened("flooded"); waited_ms++) {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, other_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    usleep(1000);
  }
}

// On two ranks the receiver itself probes; on three, the rank that it waits for.
TEST(a_rank_that_probes_as_it_works_is_not_taken_for_blocked, .ranks = "2 3", .memory_mib = 512) {
  enum { count = 1024 };
  int total = scaled(25000);
  prepare();
  if (world_rank == flooder) {
    send_messages(total, count, receiver);
    signal_event("flooded");
  } else if (world_rank == latecomer) {
    probe_now_and_then();
    notify(receiver);
  } else {
    if (world_size == 2)
      probe_now_and_then();
    else
      await_notice(latecomer);
    receive_messages(total, count, flooder);
    check_memory();
  }
}

static void converse(int peer, MPI_Comm comm) {
  for (int turn = 0; turn < scaled(2000); turn++) {
    int heard = -1;
    MPI_Sendrecv(&turn, 1, MPI_INT, peer, other_tag, &heard, 1, MPI_INT, peer, other_tag, comm,
                 MPI_STATUS_IGNORE);
    CHECK_EQ(heard, turn);
  }
}

// The conversations must end while the flood is still held back: the memory bound shows that.
TEST(a_held_stream_impedes_no_other_rank_or_communicator, .ranks = "3", .memory_mib = 512) {
  int total = scaled(400000);
  MPI_Comm other;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  prepare();
  if (world_rank == receiver) {
    converse(flooder, other);
    converse(latecomer, MPI_COMM_WORLD);
    receive_messages(total, message_count, flooder);
    check_memory();
  } else if (world_rank == flooder) {
    start_messages(total);
    converse(receiver, other);
    converse(latecomer, MPI_COMM_WORLD);
    MPI_Waitall(total, requests, MPI_STATUSES_IGNORE);
  } else {
    converse(flooder, MPI_COMM_WORLD);
    converse(receiver, MPI_COMM_WORLD);
  }
  MPI_Comm_free(&other);
}

static void receive_last_first(int source, bool across_barrier) {
  int total = scaled(200000);
  prepare();
  if (world_rank == flooder) {
    start_messages(total);
    MPI_Isend(NULL, 0, MPI_INT, receiver, other_tag, MPI_COMM_WORLD, &requests[total]);
    if (across_barrier) MPI_Wait(&requests[total], MPI_STATUS_IGNORE);
    if (across_barrier) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Waitall(total + 1, requests, MPI_STATUSES_IGNORE);
  } else {
    MPI_Irecv(NULL, 0, MPI_INT, source, other_tag, MPI_COMM_WORLD, &requests[0]);
    if (across_barrier) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    receive_messages(total, message_count, flooder);
  }
}

TEST(last_isend_is_received_first_by_name, .ranks = "2", .memory_mib = 512) {
  receive_last_first(flooder, false);
}

TEST(last_isend_is_received_first_by_wildcard, .ranks = "2", .memory_mib = 512) {
  receive_last_first(MPI_ANY_SOURCE, false);
}

TEST(last_isend_is_received_first_across_a_barrier, .ranks = "2", .memory_mib = 512) {
  receive_last_first(flooder, true);
}

// These programs are unsafe by the standard, but other libraries run them, by buffering 100 MB.
enum { buffered_messages = 100000, buffered_count = 1000 / sizeof(int) };

TEST(overdrafts_buffer_head_to_head_and_round_a_ring, .ranks = "2 3", .memory_mib = 512,
     .mistakes = "needs-buffering") {
  prepare();
  send_messages(scaled(buffered_messages), buffered_count, (world_rank + 1) % world_size);
  receive_messages(scaled(buffered_messages), buffered_count,
                   (world_rank + world_size - 1) % world_size);
}

// On four ranks, the receiver's barrier may wait for the flooder only through others.
TEST(overdrafts_buffer_across_a_barrier, .ranks = "2 4", .memory_mib = 512,
     .mistakes = "needs-buffering") {
  prepare();
  if (world_rank == flooder) send_messages(scaled(buffered_messages), buffered_count, receiver);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == receiver) receive_messages(scaled(buffered_messages), buffered_count, flooder);
}

// With no trickle, only an overdraft that is meant for it lets either of these end.
TEST(overdrafts_buffer_for_a_loop_of_tests, .ranks = "2", .params = "pml_weft_flow_trickle=0",
     .memory_mib = 512) {
  int total = scaled(buffered_messages / 4);
  prepare();
  if (world_rank == flooder) {
    send_messages(total, buffered_count, receiver);
    notify(receiver);
    return;
  }
  MPI_Irecv(NULL, 0, MPI_INT, flooder, other_tag, MPI_COMM_WORLD, &requests[0]);
  for (int done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  receive_messages(total, buffered_count, flooder);
}

// The array's first request waits for an answer to its last, which is held back behind the flood.
// So MPI_Testall must tell flow control of more than the request at which it has stopped.
TEST(overdrafts_buffer_for_the_end_of_a_long_testall, .ranks = "2",
     .params = "pml_weft_flow_trickle=0", .memory_mib = 512) {
  enum { total = 20000 };
  prepare();
  if (world_rank == receiver) {
    await_notice(flooder);
    notify(flooder);
    receive_messages(total, message_count, flooder);
    return;
  }
  start_messages(total);
  requests[total] = requests[0];
  MPI_Irecv(NULL, 0, MPI_INT, receiver, other_tag, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(NULL, 0, MPI_INT, receiver, other_tag, MPI_COMM_WORLD, &requests[total + 1]);
  for (int done = 0; !done;) MPI_Testall(total + 2, requests, &done, MPI_STATUSES_IGNORE);
}

enum polling { fetching_own_flag, getting_remote_flag, locking_each_time, loading_after_sync };

static long read_flag(enum polling polling, const long *own, int owner, MPI_Win win) {
  long flag = 0;
  if (polling == loading_after_sync) {
    MPI_Win_sync(win);
    return *(const volatile long *)own;
  }
  if (polling == locking_each_time) MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, win);
  if (polling == getting_remote_flag)
    MPI_Get(&flag, 1, MPI_LONG, owner, 0, 1, MPI_LONG, win);
  else
    MPI_Fetch_and_op(NULL, &flag, MPI_LONG, owner, 0, MPI_NO_OP, win);
  if (polling == locking_each_time)
    MPI_Win_unlock(owner, win);
  else
    MPI_Win_flush(owner, win);
  return flag;
}

static void poll_window_behind_flood(enum polling polling) {
  int total = scaled(4000), owner = polling == getting_remote_flag ? flooder : receiver;
  long *own, one = 1;
  MPI_Win win;
  MPI_Win_allocate(sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  *own = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  if (polling != locking_each_time) MPI_Win_lock_all(0, win);
  if (world_rank == flooder) {
    send_messages(total, buffered_count, receiver);
    if (polling == locking_each_time) MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, win);
    MPI_Accumulate(&one, 1, MPI_LONG, owner, 0, 1, MPI_LONG, MPI_SUM, win);
    if (polling == locking_each_time) MPI_Win_unlock(owner, win);
  } else {
    while (read_flag(polling, own, owner, win) == 0) continue;
    receive_messages(total, buffered_count, flooder);
  }
  if (polling != locking_each_time) MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

TEST(overdrafts_buffer_for_a_loop_that_polls_a_window, .ranks = "2",
     .params = "pml_weft_flow_trickle=0", .memory_mib = 512) {
  prepare();
  for (enum polling polling = 0; polling <= loading_after_sync; polling++)
    poll_window_behind_flood(polling);
}

enum file_polling { asking_for_size, asking_for_shared_pointer, reading_a_byte };

static bool has_been_written(MPI_File file, enum file_polling polling) {
  MPI_Offset sign = 0;
  if (polling == asking_for_size) MPI_File_get_size(file, &sign);
  if (polling == asking_for_shared_pointer) MPI_File_get_position_shared(file, &sign);
  if (polling == reading_a_byte) MPI_File_read_at(file, 0, &sign, 1, MPI_BYTE, MPI_STATUS_IGNORE);
  return sign != 0;
}

TEST(buffering_is_lent_to_a_loop_that_polls_a_file, .ranks = "2") {
  enum { total = 300 };
  prepare();
  for (enum file_polling polling = 0; polling <= reading_a_byte; polling++) {
    MPI_File file;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_File_open(comm, numbered("sign", polling), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    if (world_rank == receiver)
      while (!has_been_written(file, polling)) continue;
    for (int number = 0; number < total; number++) {
      int message[buffered_count];
      if (world_rank == flooder)
        MPI_Send(sequence, buffered_count, MPI_INT, receiver, data_tag, comm);
      else
        MPI_Recv(message, buffered_count, MPI_INT, flooder, data_tag, comm, MPI_STATUS_IGNORE);
    }
    if (world_rank == flooder) MPI_File_write_shared(file, "x", 1, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Comm_free(&comm);
  }
}

TEST(a_rank_that_fills_a_window_is_not_taken_for_blocked, .ranks = "2", .memory_mib = 512) {
  enum { count = 1024 };
  int total = scaled(25000), *own;
  MPI_Win win;
  MPI_Win_allocate(sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  prepare();
  if (world_rank == flooder) {
    send_messages(total, count, receiver);
  } else {
    MPI_Win_lock_all(0, win);
    for (double end = MPI_Wtime() + 0.4; MPI_Wtime() < end; MPI_Win_flush(receiver, win))
      MPI_Put(&total, 1, MPI_INT, receiver, 0, 1, MPI_INT, win);
    MPI_Win_unlock_all(win);
    receive_messages(total, count, flooder);
    check_memory();
  }
  MPI_Win_free(&win);
}

// The others wait or probe for any source too, and so cannot name whom they depend on.
TEST(overdrafts_buffer_for_a_wildcard_among_many_ranks, .ranks = "66", .transports = "sm",
     .params = "pml_weft_flow_trickle=0") {
  int total = 2000;
  prepare();
  if (world_rank == flooder) {
    send_messages(total, buffered_count, receiver);
    notify(receiver);
    return;
  }
  for (int found = world_rank % 4 != 3; !found;)
    MPI_Iprobe(MPI_ANY_SOURCE, other_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  await_notice(MPI_ANY_SOURCE);
  if (world_rank != receiver) return;
  receive_messages(total, buffered_count, flooder);
  for (int rank = latecomer; rank < world_size; rank++) notify(rank);
}

TEST(overdrafts_buffer_over_many_communicators, .ranks = "2", .params = "pml_weft_flow_trickle=0",
     .memory_mib = 512, .mistakes = "needs-buffering") {
  enum { most = 12500, count = 1024 };
  static MPI_Comm comms[most];
  int total = scaled(most), other = 1 - world_rank, message[count];
  prepare();
  for (int index = 0; index < total; index++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
  for (int index = 0; index < total; index++)
    MPI_Send(&sequence[index], count, MPI_INT, other, data_tag, comms[index]);
  for (int index = 0; index < total; index++) {
    MPI_Recv(message, count, MPI_INT, other, data_tag, comms[index], MPI_STATUS_IGNORE);
    CHECK_EQ(message[count - 1], index + count - 1);
    MPI_Comm_free(&comms[index]);
  }
}
