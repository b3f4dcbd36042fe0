// Send modes, probes, exchanges and truncation.
#include "harness.h"

#include "messages.h"

#include <signal.h>

#define WORLD MPI_COMM_WORLD

enum { STANDARD, BUFFERED, SYNCHRONOUS, READY, MODE_COUNT };
enum { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT };

#define SEND(Name, Iname, suffix)                                                                  \
  (form == BLOCKING ? MPI_##Name##suffix(outgoing, length, MPI_INT, dest, tag, WORLD)              \
   : form == NONBLOCKING                                                                           \
       ? MPI_##Iname##suffix(outgoing, length, MPI_INT, dest, tag, WORLD, &made)                   \
       : MPI_##Name##_init##suffix(outgoing, length, MPI_INT, dest, tag, WORLD, &made))
#define SEND_IN_MODE(suffix)                                                                       \
  (mode == STANDARD      ? SEND(Send, Isend, suffix)                                               \
   : mode == BUFFERED    ? SEND(Bsend, Ibsend, suffix)                                             \
   : mode == SYNCHRONOUS ? SEND(Ssend, Issend, suffix)                                             \
                         : SEND(Rsend, Irsend, suffix))

static void send_in(int mode, int form, bool large, int length, int dest, int tag) {
  MPI_Request made = MPI_REQUEST_NULL;
  message(length, tag);
  CHECK_EQ(large ? SEND_IN_MODE(_c) : SEND_IN_MODE(), MPI_SUCCESS);
  if (form == PERSISTENT) MPI_Start(&made);
  MPI_Wait(&made, MPI_STATUS_IGNORE);
  if (form == PERSISTENT) MPI_Request_free(&made);
  CHECK_EQ(made, MPI_REQUEST_NULL);
  memset(outgoing, 0, sizeof(int) * length);
}

TEST(every_mode_and_form_delivers, .ranks = "1 2") {
  const int other = world_size - 1 - world_rank;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int tag = 0; tag < MODE_COUNT * FORM_COUNT * LENGTH_COUNT * 2; ++tag) {
    const int length = lengths[tag / 2 % LENGTH_COUNT];
    const int variant = tag / 2 / LENGTH_COUNT;
    MPI_Request request;
    MPI_Status status;
    if (tag % 2)
      MPI_Irecv_c(room(), LONG, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &request);
    else
      MPI_Irecv(room(), length, MPI_INT, other, MPI_ANY_TAG, WORLD, &request);
    MPI_Barrier(WORLD);
    send_in(variant % MODE_COUNT, variant / MODE_COUNT, tag % 2, length, other, tag);
    MPI_Wait(&request, &status);
    check_status(&status, other, tag, length);
    check_incoming(length, tag);
  }
}

TEST(messages_of_mixed_lengths_and_modes_keep_their_order, .ranks = "2") {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int tag = 0; tag < 60; ++tag) {
    const int length = lengths[tag % LENGTH_COUNT];
    if (world_rank == 0)
      send_in(tag % 5 < 3    ? BUFFERED
              : tag % 5 == 3 ? STANDARD
                             : SYNCHRONOUS,
              tag % FORM_COUNT, false, length, 1, tag);
    else
      expect_from(0, tag, length);
  }
}

TEST(a_synchronous_send_outlasts_a_probe_and_ends_with_the_receive, .ranks = "2") {
  for (int tag = 0; tag < LENGTH_COUNT; ++tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank == 0)
      MPI_Issend(message(lengths[tag], tag), lengths[tag], MPI_INT, 1, tag, WORLD, &request);
    else
      MPI_Probe(0, tag, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    if (world_rank == 0) CHECK(!is_complete(request));
    MPI_Barrier(WORLD);
    if (world_rank == 1) expect_from(0, tag, lengths[tag]);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST(persistent_requests_carry_new_data_at_each_start, .ranks = "1 2") {
  const int other = world_size - 1 - world_rank;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int variant = 0; variant < 3 * LENGTH_COUNT; ++variant) {
    const int length = lengths[variant / 3];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Recv_init(incoming, LONG, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    (variant % 3 == 0   ? MPI_Send_init
     : variant % 3 == 1 ? MPI_Ssend_init
                        : MPI_Bsend_init)(outgoing, length, MPI_INT, other, 5, WORLD, &requests[1]);
    for (int round = 0; round < 3; ++round) {
      room();
      message(length, round);
      MPI_Startall(2, requests);
      MPI_Waitall(2, requests, statuses);
      check_status(&statuses[0], other, 5, length);
      check_incoming(length, round);
    }
    MPI_Wait(&requests[0], statuses);
    check_status(statuses, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
  }
}

TEST(a_probe_describes_a_message_and_leaves_it, .ranks = "2") {
  for (int tag = 0; tag < LENGTH_COUNT; ++tag) {
    MPI_Status status;
    int flag = -1;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &status);
    CHECK_EQ(flag, false);
    MPI_Barrier(WORLD);
    if (world_rank == 0) {
      send_to(1, tag, lengths[tag]);
    } else {
      while (!flag) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &status);
      check_status(&status, 0, tag, lengths[tag]);
      MPI_Iprobe(0, tag + 1, WORLD, &flag, &status);
      CHECK_EQ(flag, false);
      MPI_Probe(0, tag, WORLD, &status);
      check_status(&status, 0, tag, lengths[tag]);
      expect_from(0, tag, lengths[tag]);
    }
  }
}

TEST(a_matched_probe_hides_its_message_from_other_receives, .ranks = "1 2") {
  const int other = world_size - 1 - world_rank;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int tag = 0; tag < 2 * LENGTH_COUNT; ++tag) {
    const int length = lengths[tag / 2];
    MPI_Message claimed;
    MPI_Status status;
    MPI_Request request;
    send_in(BUFFERED, BLOCKING, false, length, other, tag);
    send_in(BUFFERED, BLOCKING, false, TINY, other, tag);
    if (tag % 2) MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &claimed, &status);
    for (int flag = tag % 2; !flag;) MPI_Improbe(other, tag, WORLD, &flag, &claimed, &status);
    check_status(&status, other, tag, length);
    expect_from(other, tag, TINY);
    if (tag % 2) {
      MPI_Mrecv(room(), LONG, MPI_INT, &claimed, &status);
    } else {
      MPI_Imrecv_c(room(), LONG, MPI_INT, &claimed, &request);
      MPI_Wait(&request, &status);
    }
    CHECK_EQ(claimed, MPI_MESSAGE_NULL);
    check_status(&status, other, tag, length);
    check_incoming(length, tag);
  }
}

// `form` chooses among the four calls; those that replace send from `incoming`.
static MPI_Status exchange(int form, int length, int dest, int source) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  memcpy(room(), message(length, world_rank), form < 2 ? 0 : sizeof(int) * length);
  if (form == 0)
    MPI_Sendrecv(outgoing, length, MPI_INT, dest, 7, incoming, LONG, MPI_INT, source, 7, WORLD,
                 &status);
  if (form == 1)
    MPI_Isendrecv(outgoing, length, MPI_INT, dest, 7, incoming, LONG, MPI_INT, source, 7, WORLD,
                  &request);
  if (form == 2)
    MPI_Sendrecv_replace(incoming, length, MPI_INT, dest, 7, source, 7, WORLD, &status);
  if (form == 3)
    MPI_Isendrecv_replace(incoming, length, MPI_INT, dest, 7, source, 7, WORLD, &request);
  if (form % 2) MPI_Wait(&request, &status);
  return status;
}

TEST(exchanges_shift_data_round_a_ring, .ranks = "1 3") {
  const int source = (world_rank + world_size - 1) % world_size;
  for (int variant = 0; variant < 4 * LENGTH_COUNT; ++variant) {
    const int length = lengths[variant / 4];
    const MPI_Status status = exchange(variant % 4, length, (world_rank + 1) % world_size, source);
    check_status(&status, source, 7, length);
    check_incoming(length, source);
  }
}

TEST(exchanges_shift_data_along_a_line_with_null_ends, .ranks = "1 2") {
  const int dest = world_rank + 1 < world_size ? world_rank + 1 : MPI_PROC_NULL;
  for (int variant = 0; variant < 4 * LENGTH_COUNT; ++variant) {
    const int length = lengths[variant / 4];
    const MPI_Status status = exchange(variant % 4, length, dest, world_rank ? 0 : MPI_PROC_NULL);
    if (world_rank == 0) check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    if (world_rank == 1) check_status(&status, 0, 7, length);
    check_incoming(world_rank == 0 && variant % 4 < 2 ? 0 : length, 0);
  }
}

static void check_from_nobody(MPI_Status *status) {
  check_status(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  check_incoming(0, 0);
  memset(status, 1, sizeof *status);
}

TEST(the_null_process_takes_everything_and_gives_nothing, .ranks = "1") {
  for (int variant = 0; variant < MODE_COUNT * FORM_COUNT; ++variant)
    send_in(variant % MODE_COUNT, variant / MODE_COUNT, false, LONG, MPI_PROC_NULL, 0);
  MPI_Status status;
  MPI_Request request;
  MPI_Message claimed;
  int flag = false;
  MPI_Recv(room(), 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &status);
  check_from_nobody(&status);
  MPI_Irecv(incoming, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  check_from_nobody(&status);
  MPI_Recv_init(incoming, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &request);
  MPI_Start(&request);
  MPI_Wait(&request, &status);
  MPI_Request_free(&request);
  check_from_nobody(&status);
  MPI_Probe(MPI_PROC_NULL, 3, WORLD, &status);
  check_from_nobody(&status);
  MPI_Iprobe(MPI_PROC_NULL, 3, WORLD, &flag, &status);
  CHECK(flag);
  check_from_nobody(&status);
  MPI_Mprobe(MPI_PROC_NULL, 3, WORLD, &claimed, &status);
  CHECK_EQ(claimed, MPI_MESSAGE_NO_PROC);
  check_from_nobody(&status);
  MPI_Mrecv(incoming, 1, MPI_INT, &claimed, &status);
  CHECK_EQ(claimed, MPI_MESSAGE_NULL);
  check_from_nobody(&status);
  MPI_Improbe(MPI_PROC_NULL, 3, WORLD, &flag, &claimed, &status);
  CHECK(flag && claimed == MPI_MESSAGE_NO_PROC);
  MPI_Imrecv(incoming, 1, MPI_INT, &claimed, &request);
  MPI_Wait(&request, &status);
  check_from_nobody(&status);
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &status);
  CHECK(!flag);
}

// A receive of `fits` ints, `stride` apart, that is posted before or after the message arrives.
static void truncate_message(int length, int fits, int stride, bool posted_first) {
  const int other = world_size - 1 - world_rank;
  MPI_Datatype type;
  MPI_Request receive;
  MPI_Request send;
  MPI_Status status;
  MPI_Type_vector(fits, 1, stride, MPI_INT, &type);
  MPI_Type_commit(&type);
  if (posted_first) MPI_Irecv(room(), 1, type, other, 4, WORLD, &receive);
  MPI_Barrier(WORLD);
  MPI_Isend(message(length, 0), length, MPI_INT, other, 4, WORLD, &send);
  if (!posted_first) MPI_Probe(other, 4, WORLD, MPI_STATUS_IGNORE);
  CHECK_ERROR(posted_first ? MPI_Wait(&receive, &status)
                           : MPI_Recv(room(), 1, type, other, 4, WORLD, &status),
              MPI_ERR_TRUNCATE);
  CHECK(status.MPI_SOURCE == other && status.MPI_TAG == 4);
  CHECK_EQ(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
  for (int index = 0; index <= LONG; ++index)
    CHECK_EQ(incoming[index], index % stride || index / stride >= fits ? UNSET : index / stride);
  MPI_Type_free(&type);
}

TEST(a_truncated_receive_fills_its_buffer_and_no_more, .ranks = "1 2") {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int variant = 4; variant < 4 * LENGTH_COUNT; ++variant) {
    const int length = lengths[variant / 4];
    const int stride = 1 + variant % 2;
    const int fits[] = {0, 1, (length - 1) / stride};
    for (int index = 0; index < 3; ++index)
      truncate_message(length, fits[index], stride, variant & 2);
  }
}

static char state_of(int process) {
  char path[64];
  char line[512];
  snprintf(path, sizeof path, "/proc/%d/task/%d/stat", process, process);
  FILE *file = fopen(path, "r");
  CHECK(file && fgets(line, sizeof line, file));
  fclose(file);
  return strrchr(line, ')')[2];
}

// A rank that polls or yields is always runnable, however busy the machine is.
TEST(a_blocked_receiver_sleeps_until_its_message_comes, .ranks = "2", .timeout_s = 20) {
  int process = getpid();
  MPI_Bcast(&process, 1, MPI_INT, 1, WORLD);
  for (int tag = 0; tag < LENGTH_COUNT; ++tag) {
    if (world_rank == 1) {
      expect_from(0, tag, lengths[tag]);
      continue;
    }
    for (int looks_asleep = 0; looks_asleep < 50; usleep(1000))
      looks_asleep = state_of(process) == 'S' ? looks_asleep + 1 : 0;
    send_to(1, tag, lengths[tag]);
  }
}

TEST(a_large_send_leaves_the_program_s_sigpipe_pending, .ranks = "2", .transports = "tcp") {
  enum { size = 32 << 20 };
  static char bytes[size];
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  raise(SIGPIPE);
  MPI_Sendrecv_replace(bytes, size, MPI_CHAR, 1 - world_rank, 0, 1 - world_rank, 0, WORLD,
                       MPI_STATUS_IGNORE);
  sigpending(&signals);
  CHECK(sigismember(&signals, SIGPIPE));
}
