// Each scene makes the mistake that it is named for, or none if its name begins with "right_". A
// comment such as "@send" marks a line that test_check.py expects a report to name.
#include <mpi.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, size, other, data[64], result[64];
static MPI_Request requests[2];

// ---- Collectives. Each is made in the form that the second argument names. ----

static const char *program, *form;

#ifdef OLD_MPI // The other libraries' headers are older than these.
#define MPI_Allreduce_init(...) abort()
#define MPI_Allgather_init(...) abort()
#define MPI_Bcast_init(...) abort()
#define MPI_BUFFER_AUTOMATIC NULL
#endif

#define COLLECTIVE(name, Iname, ...)                                                               \
  do {                                                                                             \
    if (strcmp(form, "blocking") == 0) MPI_##name(__VA_ARGS__, WORLD);                             \
    if (strcmp(form, "nonblocking") == 0) MPI_##Iname(__VA_ARGS__, WORLD, requests);               \
    if (strcmp(form, "persistent") == 0) {                                                         \
      MPI_##name##_init(__VA_ARGS__, WORLD, MPI_INFO_NULL, requests);                              \
      MPI_Start(requests);                                                                         \
    }                                                                                              \
    MPI_Wait(requests, IGNORE);                                                                    \
    if (*requests != MPI_REQUEST_NULL) MPI_Request_free(requests);                                 \
  } while (0)
#define ALLREDUCE(count, type, op) COLLECTIVE(Allreduce, Iallreduce, data, result, count, type, op)
#define BCAST(count, type, root) COLLECTIVE(Bcast, Ibcast, data, count, type, root)

static void kinds(void) {
  if (rank == 0) ALLREDUCE(4, MPI_INT, MPI_SUM); // @allreduce
  if (rank != 0) COLLECTIVE(Allgather, Iallgather, data, 4, MPI_INT, result, 4, MPI_INT); // @gather
}
static void operations(void) { ALLREDUCE(4, MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX); } // @operation
static void counts(void) { BCAST(rank == 0 ? 4 : 5, MPI_INT, 0); }                     // @count
static void types(void) { BCAST(4, rank == 0 ? MPI_INT : MPI_FLOAT, 0); }              // @type
static void all_are_roots(void) { BCAST(4, MPI_INT, rank); }                           // @own-root
static void none_is_root(void) { BCAST(4, MPI_INT, (rank + 1) % size); }               // @next-root
static void roots_and_more(void) {
  all_are_roots();
  for (int count = 0; count < 1000; ++count) ALLREDUCE(1, MPI_INT, MPI_SUM);
}
static void same_bytes(void) {
  BCAST(rank == 0 ? 16 : 4, rank == 0 ? MPI_BYTE : MPI_INT, 0); // @bytes
  ALLREDUCE(4, rank == 0 ? MPI_INT32_T : MPI_INT, MPI_SUM);
}
static void split_meets_barrier(void) {
  MPI_Comm part;
  if (rank == 0) MPI_Comm_split(WORLD, 0, 0, &part); // @split
  if (rank != 0) MPI_Barrier(WORLD);                 // @barrier
}
// The two rows have the same context id, and each broadcasts its own amount.
static void right_rows(void) {
  MPI_Comm grid, row;
  MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid);
  MPI_Cart_sub(grid, (int[]){0, 1}, &row);
  MPI_Bcast(data, 1 + rank / 2, MPI_INT, 0, row);
  if (rank == 3) usleep(900000);
  MPI_Barrier(WORLD);
}
static void errors_return(void) {
  int class = MPI_SUCCESS;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Error_class(MPI_Allreduce(data, result, 1, MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX, WORLD),
                  &class);
  const int later = MPI_Allreduce(data, result, 1, MPI_INT, MPI_SUM, WORLD);
  printf("%d %d\n", class == MPI_ERR_OP, later == MPI_SUCCESS);
}
static void senders_fail_too(void) {
  int class = MPI_SUCCESS;
  MPI_Op op = rank == 0 ? MPI_SUM : MPI_MAX;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  int error = strcmp(form, "blocking") == 0
                  ? MPI_Reduce(data, result, 1, MPI_INT, op, 0, WORLD)
                  : MPI_Ireduce(data, result, 1, MPI_INT, op, 0, WORLD, requests);
  if (error == MPI_SUCCESS) error = MPI_Wait(requests, IGNORE);
  MPI_Error_class(error, &class);
  printf("%d\n", class == MPI_ERR_OP);
}
// One rank passes another count. Each rank prints whether its call failed, and then whether a later
// one worked.
static void wrong_data_passed_on(void) {
  const int odd_rank = strcmp(form, "allreduce") == 0 ? 5 : 0;
  const int odd = rank == odd_rank ? 1 : 4;
  int error = MPI_SUCCESS;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (strcmp(form, "bcast") == 0) error = MPI_Bcast(data, odd, MPI_INT, 0, WORLD);
  if (strcmp(form, "scatter") == 0)
    error = MPI_Scatter(data, odd, MPI_INT, result, 4, MPI_INT, 0, WORLD);
  if (strcmp(form, "allreduce") == 0)
    error = MPI_Allreduce(data, result, odd, MPI_INT, MPI_SUM, WORLD);
  if (strcmp(form, "allgather") == 0)
    error = MPI_Allgather(data, odd, MPI_INT, result, 4, MPI_INT, WORLD);
  int class = MPI_SUCCESS;
  MPI_Error_class(error, &class);
  const int later = MPI_Allreduce(data, result, 1, MPI_INT, MPI_SUM, WORLD);
  if (rank != odd_rank) printf("%d %d\n", class == MPI_ERR_TRUNCATE, later == MPI_SUCCESS);
}
static void uneven_parts(void) {
  const int parts[] = {1 + 2 * rank, 3 - 2 * rank};
  MPI_Reduce_scatter(data, result, parts, MPI_INT, MPI_SUM, WORLD); // @parts
}
// The root passes the total as its count, which is more than shared memory holds.
static void scatters_total(void) {
  static int all[2][200000], own[10000];
  MPI_Scatter(all, 200000, MPI_INT, own, 10000, MPI_INT, 0, WORLD); // @total
}
static void uneven_blocks(void) {
  const int amounts[] = {2, 2}, places[] = {0, 2};
  MPI_Gatherv(data, 2 - rank, MPI_INT, result, amounts, places, MPI_INT, 0, WORLD); // @gatherv
}
static void skipped_bcast(void) {
  if (rank == 0) MPI_Bcast(data, 1, MPI_INT, 0, WORLD); // @lone
}

// ---- Messages ----

static void wrong_type(void) {
  for (int count = 0; count < 100; ++count) {
    if (rank % 2 == 0) MPI_Send(data, 4, MPI_INT, other, 7, WORLD);                    // @ints
    if (rank % 2 == 1) MPI_Recv(data, 8, MPI_FLOAT, MPI_ANY_SOURCE, 7, WORLD, IGNORE); // @floats
  }
}
static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
  MPI_Datatype pair;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second},
                         &pair);
  MPI_Type_commit(&pair);
  return pair;
}
static void swapped_members(void) {
  MPI_Datatype pair = rank == 0 ? pair_of(MPI_INT, MPI_DOUBLE) : pair_of(MPI_DOUBLE, MPI_INT);
  if (rank == 0) MPI_Send(data, 2, pair, 1, 0, WORLD);         // @pair-out
  if (rank == 1) MPI_Recv(data, 2, pair, 0, 0, WORLD, IGNORE); // @pair-in
  MPI_Type_free(&pair);
}
static void right_types(void) {
  MPI_Datatype pair = pair_of(MPI_INT, MPI_DOUBLE);
  if (rank == 0) {
    int position = 0;
    MPI_Send(data, 1, MPI_INT, 1, 0, WORLD);
    MPI_Send(data, 1, MPI_FLOAT, 1, 0, WORLD);
    MPI_Pack(data, 1, pair, result, sizeof result, &position, WORLD);
    MPI_Send(result, position, MPI_PACKED, 1, 0, WORLD);
  } else {
    MPI_Message message;
    MPI_Irecv(data, 3, pair, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Irecv(result, 1, MPI_FLOAT, 0, 0, WORLD, &requests[1]);
    MPI_Wait(&requests[1], IGNORE);
    MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(result, 1, pair, &message, IGNORE);
  }
  MPI_Type_free(&pair);
  MPI_Wait(&requests[0], IGNORE);
}
static void unreceived(void) {
  if (rank == 1) MPI_Send(data, 1, MPI_INT, 0, 3, WORLD); // @unreceived
}
// Rank 0 prints whether freeing has failed, and whether it works once the message is received.
static void frees_too_early(void) {
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  if (rank == 1) MPI_Send(data, 1, MPI_INT, 0, 3, comm);
  if (rank == 0) MPI_Probe(1, 3, comm, IGNORE);
  const int has_failed = MPI_Comm_free(&comm) != MPI_SUCCESS;
  if (has_failed) MPI_Recv(result, 1, MPI_INT, 1, 3, comm, IGNORE);
  if (rank == 0) printf("%d %d\n", has_failed, has_failed && MPI_Comm_free(&comm) == MPI_SUCCESS);
}
static int receive_in_form(MPI_Datatype type) {
  MPI_Message message;
  if (strcmp(form, "blocking") == 0) return MPI_Recv(result, 1, type, 1, 0, WORLD, IGNORE);
  if (strcmp(form, "exchange") == 0)
    return MPI_Sendrecv(data, 1, type, MPI_PROC_NULL, 0, result, 1, type, 1, 0, WORLD, IGNORE);
  if (strcmp(form, "matched") == 0) {
    MPI_Mprobe(1, 0, WORLD, &message, IGNORE);
    return MPI_Mrecv(result, 1, type, &message, IGNORE);
  }
  MPI_Irecv(result, 1, type, 1, 0, WORLD, requests);
  return MPI_Wait(requests, IGNORE);
}
// Rank 0 prints the lengths up to 8 that two ints refuse: with a gap between them, with one after
// them, and with none.
static void half_a_scalar(void) {
  MPI_Datatype types[3];
  MPI_Type_vector(2, 1, 2, MPI_INT, types);
  MPI_Type_contiguous(2, MPI_INT, types + 2);
  MPI_Type_create_resized(types[2], 0, 16, types + 1);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (MPI_Datatype *type = types; type < types + 3; ++type) {
    MPI_Type_commit(type);
    for (int length = 0; length <= 8; ++length) {
      int class = MPI_SUCCESS;
      if (rank == 1) MPI_Send(data, length, MPI_BYTE, 0, 0, WORLD);
      if (rank == 0) MPI_Error_class(receive_in_form(*type), &class);
      if (class != MPI_SUCCESS) printf("%d%s", length, class == MPI_ERR_TYPE ? "" : "?");
    }
    if (rank == 0) printf(";");
  }
}
static void incomplete(void) {
  if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Irecv(data, 1, MPI_INT, 0, 0, WORLD, requests); // @incomplete
}
static void freed_receive(void) {
  MPI_Irecv(result, 1, MPI_INT, other, 0, WORLD, requests); // @posted
  MPI_Request_free(requests);                               // @dropped
  MPI_Ssend(data, 1, MPI_INT, other, 0, WORLD);
}
// Every byte counts, wherever it lies in the checksum's lanes and tail.
static void changed_anywhere(void) {
  MPI_Isend(data, 77, MPI_BYTE, other, 0, WORLD, requests);
  ((char *)data)[atoi(form)] ^= (char)0x80;
  MPI_Recv(result, 77, MPI_BYTE, other, 0, WORLD, IGNORE);
  MPI_Wait(requests, IGNORE);
}

static void short_stride(void) {
  MPI_Datatype overlapping;
  MPI_Type_create_hvector(4, 1, 3, MPI_INT, &overlapping);
  MPI_Type_commit(&overlapping);
  if (rank == 0) MPI_Send(data, 4, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(result, 1, overlapping, 0, 0, WORLD, IGNORE); // @short-stride
  MPI_Type_free(&overlapping);
}

// Most of these tests are hidden from the checker, but not the ones that succeed.
static void right_tests(void) {
  for (int round = 0; round < 20; ++round) {
    MPI_Irecv(result, 1, MPI_INT, other, 0, WORLD, requests + 1);
    if (round % 2 == rank) usleep(1000);
    MPI_Send(&round, 1, MPI_INT, other, 0, WORLD);
    int done = 0, index = 1;
    while (!done)
      round % 4 < 2 ? MPI_Test(requests + 1, &done, IGNORE)
                    : MPI_Testany(2, requests, &index, &done, IGNORE);
    if (*result != round || index != 1 || requests[1] != MPI_REQUEST_NULL) abort();
  }
}

static void changed(void) {
  MPI_Isend(data, 4, MPI_INT, other, 0, WORLD, requests); // @lend
  ++data[3];
  MPI_Recv(result, 4, MPI_INT, other, 0, WORLD, IGNORE);
  MPI_Wait(requests, IGNORE); // @take-back
}
static void overlapping(void) {
  MPI_Irecv(result, 4, MPI_INT, other, 0, WORLD, &requests[0]);     // @front
  MPI_Irecv(result + 3, 4, MPI_INT, other, 0, WORLD, &requests[1]); // @back
  for (int count = 0; count < 2; ++count) MPI_Send(data, 4, MPI_INT, other, 0, WORLD);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}
static void right_interleaved(void) {
  MPI_Datatype column;
  MPI_Type_vector(8, 1, 2, MPI_INT, &column);
  MPI_Type_commit(&column);
  for (int index = 0; index < 2; ++index)
    MPI_Recv_init(result + index, 1, column, other, 0, WORLD, &requests[index]);
  for (int round = 0; round < 3; ++round, ++data[0]) {
    MPI_Startall(2, requests);
    for (int count = 0; count < 2; ++count) MPI_Send(data, 8, MPI_INT, other, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  for (int index = 0; index < 2; ++index) MPI_Request_free(&requests[index]);
  MPI_Type_free(&column);
}
static void spawns(void) {
  MPI_Comm children;
  overlapping();
  MPI_Comm_spawn(program, (char *[]){"wrong_type", NULL}, 2, MPI_INFO_NULL, 0, WORLD, &children,
                 MPI_ERRCODES_IGNORE);
  MPI_Comm_disconnect(&children);
}
// Small sends are over at once, and are waited for in another order than they were started.
static void right_small_sends(void) {
  for (int round = 0; round < 2; ++round) {
    MPI_Request sends[2];
    for (int tag = 0; tag < 2; ++tag)
      MPI_Isend(&data[tag], 1, MPI_INT, other, tag, WORLD, &sends[tag]);
    for (int tag = 0; tag < 2; ++tag) MPI_Recv(&result[tag], 1, MPI_INT, other, tag, WORLD, IGNORE);
    for (int tag = 1; tag >= 0; --tag) {
      MPI_Wait(&sends[tag], IGNORE);
      ++data[tag];
    }
  }
  MPI_Bcast(data, 2, MPI_INT, 0, WORLD);
}
// Without buffering, rank 0 would hear from rank 2 first.
static void right_choices(void) {
  for (int round = 0; round < 10; ++round) {
    MPI_Status status;
    if (rank == 0) usleep(3000);
    for (int worker = 1; rank == 0 && worker < 3; ++worker) {
      MPI_Recv(result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
      MPI_Recv(result, 1, MPI_INT, status.MPI_SOURCE, 1, WORLD, IGNORE);
    }
    if (rank == 1) MPI_Recv(result, 1, MPI_INT, 2, 2, WORLD, IGNORE);
    for (int tag = 0; (rank == 1 || rank == 2) && tag < 2; ++tag)
      MPI_Send(data, 1, MPI_INT, 0, tag, WORLD);
    if (rank == 2) MPI_Send(data, 1, MPI_INT, 1, 2, WORLD);
    MPI_Barrier(WORLD);
  }
}
static void freed_buffer(void) {
  enum { bytes = 1 << 20 };
  char *in = malloc(bytes), *out = calloc(bytes, 1);
  MPI_Isend(out, bytes, MPI_CHAR, other, 0, WORLD, requests); // @lend-all
  MPI_Recv(in, bytes, MPI_CHAR, other, 0, WORLD, IGNORE);
  MPI_Barrier(WORLD);
  free(out);
  MPI_Wait(requests, IGNORE); // @too-late
  free(in);
}
// The wildcard might take rank 2's message. Here it cannot, since rank 1's is sent long before.
static void races(void) {
  if (rank == 0) MPI_Irecv(result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, requests); // @wildcard
  if (rank == 2) usleep(300000);
  if (rank != 0) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 0) MPI_Recv(result + 1, 1, MPI_INT, 2, 0, WORLD, IGNORE); // @named
  MPI_Wait(requests, IGNORE);
}

// The wildcards are meant for rank 1's two messages, and rank 2's comes 5 ms after those.
static void races_narrowly(void) {
  MPI_Barrier(WORLD);
  if (rank == 2) MPI_Recv(result, 1, MPI_INT, 1, 1, WORLD, IGNORE);
  for (int count = 0; count < 2; ++count) {
    if (rank == 1) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 0) MPI_Recv(result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE); // @thief
  }
  if (rank == 1) MPI_Send(data, 1, MPI_INT, 2, 1, WORLD);
  if (rank == 2) usleep(5000);
  if (rank == 2) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 0) MPI_Recv(result, 1, MPI_INT, 2, 0, WORLD, IGNORE); // @robbed
}

// Rank 1's only message goes to a wildcard: a matched probe, or a receive that stays pending.
static void loses_race(void) {
  MPI_Message message;
  const int probes = strcmp(form, "probe") == 0;
  if (rank == 1) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 1) return;
  if (probes) MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &message, IGNORE);             // @wild-probe
  if (!probes) MPI_Irecv(result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, requests); // @wild-receive
  MPI_Probe(1, 0, WORLD, IGNORE);
}

// The same receives, but rank 2 learns of the first match before it sends: from rank 0, from a
// barrier, or from rank 1, whose send is synchronous. Or rank 0 has probed, and knows of it.
static void right_orders(void) {
  const int by_barrier = strcmp(form, "barrier") == 0, by_sender = strcmp(form, "sender") == 0;
  const int probes = strcmp(form, "probe") == 0;
  if (rank == 0 && probes) MPI_Probe(1, 0, WORLD, IGNORE);
  if (rank == 0) MPI_Irecv(result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, requests);
  if (rank == 0) MPI_Irecv(result + 1, 1, MPI_INT, 2, 0, WORLD, requests + 1);
  if (!probes) MPI_Wait(requests, IGNORE);
  if (rank == 1) (by_sender ? MPI_Ssend : MPI_Send)(data, 1, MPI_INT, 0, 0, WORLD);
  if (by_barrier) MPI_Barrier(WORLD);
  if (!by_barrier && rank == by_sender) MPI_Send(data, 1, MPI_INT, 2, 1, WORLD);
  if (!by_barrier && rank == 2) MPI_Recv(result, 1, MPI_INT, by_sender, 1, WORLD, IGNORE);
  if (rank == 2) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

// Rank 2 has a message to spare, so the receive that names it gets one in any order. The last
// receive outlives its communicator.
static void right_in_any_order(void) {
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  if (rank == 2) usleep(100000);
  for (int sent = 0; sent < rank; ++sent) MPI_Send(data, 1, MPI_INT, 0, 0, comm);
  if (rank == 0) {
    MPI_Irecv(result, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, requests);
    MPI_Recv(result + 1, 1, MPI_INT, 2, 0, comm, IGNORE);
    MPI_Irecv(result + 2, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, requests + 1);
  }
  MPI_Wait(requests, IGNORE);
  MPI_Comm_free(&comm);
  MPI_Wait(requests + 1, IGNORE);
}

static void right_first_come(void) {
  MPI_Status first;
  if (rank != 0) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 0) MPI_Recv(result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &first);
  if (rank == 0) MPI_Recv(result, 1, MPI_INT, 3 - first.MPI_SOURCE, 0, WORLD, IGNORE);
}

static void sends_first(void) {
  MPI_Send(data, 1, MPI_INT, (rank + 1) % size, 0, WORLD); // @head-on
  MPI_Recv(data, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, IGNORE);
}
static void send_across_barrier(void) {
  if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 0, WORLD); // @before
  MPI_Barrier(WORLD);                                     // @between
  if (rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}
static void right_buffered(void) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int count = 0; count < 50000; ++count) {
    MPI_Bsend(data, 1, MPI_INT, other, 0, WORLD);
    MPI_Recv(data, 1, MPI_INT, other, 0, WORLD, IGNORE);
    MPI_Sendrecv_replace(data, 1, MPI_INT, other, 0, other, 0, WORLD, IGNORE);
  }
}
static void deadlock(void) { MPI_Recv(data, 1, MPI_INT, other, 0, WORLD, IGNORE); } // @stuck
static void polls(void) {
  for (int found = 0; !found;) MPI_Iprobe(other, 0, WORLD, &found, IGNORE); // @poll
}

// ---- Objects and windows ----

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)in, (void)inout, (void)count, (void)type;
}
static void leaks(void) {
  MPI_Comm comm;
  MPI_Datatype type;
  MPI_Op op;
  MPI_Win win;
  MPI_File file;
  MPI_Comm_dup(WORLD, &comm);                             // @comm
  MPI_Type_contiguous(2, MPI_INT, &type);                 // @datatype
  MPI_Op_create(add, 1, &op);                             // @op
  MPI_Win_create(data, 4, 4, MPI_INFO_NULL, WORLD, &win); // @win
  MPI_File_open(WORLD, "leaked", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file); // @file
}
static MPI_Win open_window(void) {
  MPI_Win win;
  MPI_Win_create(result, sizeof result, sizeof(int), MPI_INFO_NULL, WORLD, &win);
  return win;
}
static void put_meets_get(void) {
  MPI_Win win = open_window();
  MPI_Win_fence(0, win);
  if (rank == 0) MPI_Put(data, 4, MPI_INT, 1, 0, 4, MPI_INT, win); // @put
  if (rank == 1) MPI_Get(data, 4, MPI_INT, 1, 3, 4, MPI_INT, win); // @get
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}
static void put_of_another_type(void) {
  MPI_Win window;
  MPI_Win_create(result, sizeof result, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(data, 1, MPI_INT, other, 0, 1, MPI_FLOAT, window); // @put-type
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}
static void shared_locks(void) {
  MPI_Win win = open_window();
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
  MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // @shared-put
  MPI_Win_unlock(0, win);
  MPI_Win_free(&win);
}
static void receive_into_window(void) {
  MPI_Win win = open_window();
  MPI_Win_fence(0, win);
  if (rank == 0) MPI_Put(data, 1, MPI_INT, 1, 0, 1, MPI_INT, win); // @remote
  if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(result, 1, MPI_INT, 0, 0, WORLD, IGNORE); // @local
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}
static void unfinished(void) {
  MPI_Win win = open_window();
  MPI_Win_fence(0, win);
  MPI_Put(data, 1, MPI_INT, other, 0, 1, MPI_INT, win); // @unfenced
  MPI_Win_free(&win);                                   // @free
}
static void lock_between_fences(void) {
  MPI_Win win = open_window();
  MPI_Win_fence(strcmp(form, "nosucceed") == 0 ? MPI_MODE_NOSUCCEED : 0, win); // @first-fence
  MPI_Win_lock(MPI_LOCK_SHARED, other, 0, win);                                // @nested-lock
  if (strcmp(form, "request") == 0)
    MPI_Rput(data, 1, MPI_INT, other, 0, 1, MPI_INT, win, requests);
  else if (strcmp(form, "no-access") != 0)
    MPI_Put(data, 1, MPI_INT, other, 0, 1, MPI_INT, win);
  MPI_Wait(requests, IGNORE);
  MPI_Win_unlock(other, win);
  if (strcmp(form, "barrier") == 0) MPI_Barrier(WORLD);
  MPI_Win_fence(strcmp(form, "noprecede") == 0 ? MPI_MODE_NOPRECEDE : 0, win);
  MPI_Win_free(&win);
}
static void outside_epoch(void) {
  MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, open_window()); // @no-epoch
}
static void right_accesses(void) {
  MPI_Win win = open_window();
  for (int epoch = 0; epoch < 2; ++epoch) {
    MPI_Win_fence(0, win);
    MPI_Put(data, 1, MPI_INT, 0, 1 + (rank + epoch) % 2, 1, MPI_INT, win);
    MPI_Accumulate(data, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
  }
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
  MPI_Put(data, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
  MPI_Win_unlock(1, win);
  MPI_Barrier(WORLD);
  MPI_Win_lock_all(0, win);
  if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
  for (int count = 0; count < 2; ++count, ++data[0]) {
    MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    MPI_Win_flush(0, win);
  }
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

// ---- Errors and crashes ----

static void bad_rank(void) { MPI_Send(data, 1, MPI_INT, size, 0, WORLD); }      // @bad-rank
static void crash(void) { *(volatile int *)(size_t)(size - size / 2 * 2) = 1; } // @crash
static void crash_in_mpi(void) {
  MPI_Send((void *)4096, 4, MPI_INT, rank, 0, WORLD); // @wild
}
// One message of a wrong type, and at once the end of the rank that $ENDING_RANK names.
static void wrong_type_then_end(void) {
  if (rank == 0) MPI_Send(data, 4, MPI_INT, 1, 7, WORLD);
  if (rank == 1) MPI_Recv(data, 4, MPI_FLOAT, 0, 7, WORLD, IGNORE);
  MPI_Barrier(WORLD);
  if (rank != atoi(getenv("ENDING_RANK"))) pause();
  if (strcmp(form, "crash") == 0) crash();
  if (strcmp(form, "abort") == 0) abort();
  MPI_Abort(WORLD, 3);
}
static void leave_quietly(int signal) { _exit(signal == SIGSEGV ? 42 : 1); }

#ifndef OLD_MPI
static int wrong_type_in_a_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_rank(comm, &rank);
  if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 0, comm);
  if (rank == 1) MPI_Recv(data, 1, MPI_FLOAT, 0, 0, comm, IGNORE); // @in-session
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  return MPI_Session_finalize(&session);
}
#endif

int main(int argc, char **argv) {
#define SCENE(name)                                                                                \
  { #name, name }
  const struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {SCENE(kinds),
                SCENE(operations),
                SCENE(counts),
                SCENE(types),
                SCENE(all_are_roots),
                SCENE(none_is_root),
                SCENE(roots_and_more),
                SCENE(same_bytes),
                SCENE(split_meets_barrier),
                SCENE(errors_return),
                SCENE(wrong_data_passed_on),
                SCENE(uneven_blocks),
                SCENE(skipped_bcast),
                SCENE(wrong_type),
                SCENE(swapped_members),
                SCENE(right_types),
                SCENE(unreceived),
                SCENE(incomplete),
                SCENE(changed),
                SCENE(changed_anywhere),
                SCENE(short_stride),
                SCENE(right_tests),
                SCENE(overlapping),
                SCENE(right_interleaved),
                SCENE(right_small_sends),
                SCENE(right_choices),
                SCENE(freed_buffer),
                SCENE(put_of_another_type),
                SCENE(races),
                SCENE(uneven_parts),
                SCENE(scatters_total),
                SCENE(races_narrowly),
                SCENE(loses_race),
                SCENE(lock_between_fences),
                SCENE(senders_fail_too),
                SCENE(frees_too_early),
                SCENE(half_a_scalar),
                SCENE(right_orders),
                SCENE(right_in_any_order),
                SCENE(right_first_come),
                SCENE(sends_first),
                SCENE(spawns),
                SCENE(send_across_barrier),
                SCENE(right_buffered),
                SCENE(deadlock),
                SCENE(polls),
                SCENE(leaks),
                SCENE(put_meets_get),
                SCENE(shared_locks),
                SCENE(outside_epoch),
                SCENE(right_accesses),
                SCENE(receive_into_window),
                SCENE(unfinished),
                SCENE(freed_receive),
                SCENE(right_rows),
                SCENE(bad_rank),
                SCENE(wrong_type_then_end),
                SCENE(crash),
                SCENE(crash_in_mpi)};
  if (getenv("OWN_HANDLER")) signal(SIGSEGV, leave_quietly);
#ifndef OLD_MPI
  if (strcmp(argv[1], "session") == 0) return wrong_type_in_a_session();
#endif
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  other = rank ^ 1;
  requests[0] = requests[1] = MPI_REQUEST_NULL;
  program = argv[0];
  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) MPI_Comm_disconnect(&parent);
  form = argc > 2 ? argv[2] : "blocking";
  // After some calls, collectives go through shared memory.
  for (int count = 0; getenv("WARM") && count < 40; ++count) ALLREDUCE(1, MPI_INT, MPI_SUM);
  for (size_t index = 0; index < sizeof scenes / sizeof *scenes; ++index)
    if (strcmp(argv[1], scenes[index].name) == 0) {
      scenes[index].play();
      return MPI_Finalize();
    }
  return 99;
}
