// Point-to-point patterns as applications have them. A sender has just written its message and a
// receiver goes on to read it, so the data start and end in different cores' caches. Those reads
// are also the check of what has arrived.
#include "benchmark.h"

static void by_alloc_mem(struct trial *trial) { trial->by_alloc_mem = true; }

static long touched_ping_pong(struct trial *trial, long times) {
  int other = peer();
  for (long turn = 0; turn < 2 * times; turn++) {
    uint64_t stamp = word_of(trial, 0, turn);
    if (turn % 2 == world_rank) {
      write_lines(trial->outgoing, trial->bytes, stamp);
      MPI_Send(trial->outgoing, trial->bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(trial->incoming, trial->bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
      read_lines(trial->incoming, trial->bytes, stamp);
    }
  }
  return 2 * times;
}

// ---- Halo exchanges ----

static long exchange(struct trial *trial, long times) {
  int other = peer();
  for (long time = 0; time < times; time++) {
    MPI_Request requests[2];
    write_lines(trial->outgoing, trial->bytes, word_of(trial, world_rank, time));
    MPI_Irecv(trial->incoming, trial->bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(trial->outgoing, trial->bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    read_lines(trial->incoming, trial->bytes, word_of(trial, other, time));
  }
  return times;
}

static long restart_exchange(struct trial *trial, long times) {
  int other = peer();
  MPI_Request requests[2];
  MPI_Recv_init(trial->incoming, trial->bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(trial->outgoing, trial->bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &requests[1]);
  for (long time = 0; time < times; time++) {
    write_lines(trial->outgoing, trial->bytes, word_of(trial, world_rank, time));
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    read_lines(trial->incoming, trial->bytes, word_of(trial, other, time));
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  return times;
}

enum { axes = 3, faces = 2 * axes };

// A cube of words inside a layer of ghost cells. Face 2a is the low end of axis a, and 2a+1 the
// high end.
static struct {
  int edge; // Without the ghost cells.
  MPI_Datatype inner[faces], ghost[faces];
} cube;

static int layer_of(int face, bool is_ghost) {
  return face % 2 ? cube.edge + is_ghost : 1 - is_ghost;
}

static MPI_Datatype face_type(int face, bool is_ghost) {
  int sizes[axes], subsizes[axes], starts[axes];
  for (int axis = 0; axis < axes; axis++) {
    sizes[axis] = cube.edge + 2;
    subsizes[axis] = axis == face / 2 ? 1 : cube.edge;
    starts[axis] = axis == face / 2 ? layer_of(face, is_ghost) : 1;
  }
  MPI_Datatype type;
  MPI_Type_create_subarray(axes, sizes, subsizes, starts, MPI_ORDER_C, MPI_UINT64_T, &type);
  MPI_Type_commit(&type);
  return type;
}

// A face has at most the trial's bytes.
static void open_cube(struct trial *trial) {
  for (cube.edge = 1; (cube.edge + 1) * (cube.edge + 1) <= trial->bytes / 8;) cube.edge++;
  trial->stride = (size_t)(cube.edge + 2) * (cube.edge + 2) * (cube.edge + 2);
  for (int face = 0; face < faces; face++) {
    cube.inner[face] = face_type(face, false);
    cube.ghost[face] = face_type(face, true);
  }
}

static void close_cube(struct trial *trial) {
  (void)trial;
  for (int face = 0; face < faces; face++) {
    MPI_Type_free(&cube.inner[face]);
    MPI_Type_free(&cube.ghost[face]);
  }
}

// The grid is periodic, and the peer is the neighbour on all six sides.
static long exchange_faces(struct trial *trial, long times) {
  int other = peer();
  for (long time = 0; time < times; time++) {
    MPI_Request requests[2 * faces];
    for (int face = 0; face < faces; face++)
      MPI_Irecv(trial->outgoing, 1, cube.ghost[face], other, face ^ 1, MPI_COMM_WORLD,
                &requests[face]);
    for (int face = 0; face < faces; face++)
      MPI_Isend(trial->outgoing, 1, cube.inner[face], other, face, MPI_COMM_WORLD,
                &requests[faces + face]);
    MPI_Waitall(2 * faces, requests, MPI_STATUSES_IGNORE);
  }
  return times;
}

static size_t cell_of(int face, bool is_ghost, int row, int column) {
  size_t side = cube.edge + 2, at[axes];
  at[face / 2] = layer_of(face, is_ghost);
  at[(face / 2 + 1) % axes] = row;
  at[(face / 2 + 2) % axes] = column;
  return (at[0] * side + at[1]) * side + at[2];
}

static void verify_ghosts(struct trial *trial) {
  for (int face = 0; face < faces; face++)
    for (int row = 1; row <= cube.edge; row++)
      for (int column = 1; column <= cube.edge; column++)
        if (trial->outgoing[cell_of(face, true, row, column)] !=
            word_of(trial, peer(), cell_of(face ^ 1, false, row, column)))
          fail("received wrong data");
}

// ---- Messages whose size or sender the receiver does not know ----

enum { particle_bytes = 56 };

static void room_for_twice_the_mean(struct trial *trial) { trial->stride *= 2; }

// From none to twice the trial's bytes.
static int migrating_bytes(const struct trial *trial, int rank, long step) {
  uint64_t most = 2 * trial->bytes / particle_bytes;
  return (int)((word_of(trial, rank, step) >> 32) % (most + 1)) * particle_bytes;
}

static long migrate_particles(struct trial *trial, long times) {
  int other = peer();
  for (long step = 0; step < times; step++) {
    MPI_Request request;
    MPI_Status status;
    int bytes = migrating_bytes(trial, world_rank, step);
    write_lines(trial->outgoing, bytes, word_of(trial, world_rank, step));
    MPI_Isend(trial->outgoing, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &request);
    MPI_Probe(other, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    if (bytes != migrating_bytes(trial, other, step)) fail("probed a wrong size");
    MPI_Recv(trial->incoming, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    read_lines(trial->incoming, bytes, word_of(trial, other, step));
  }
  return times;
}

// Returns whether there was a message.
static bool receive_if_any(struct trial *trial, int tag) {
  MPI_Status status;
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, &status);
  if (found)
    MPI_Recv(trial->incoming, trial->bytes, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG,
             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return found;
}

static long probing_ping_pong(struct trial *trial, long times) {
  int other = peer();
  for (long turn = 0; turn < 2 * times; turn++) {
    uint64_t stamp = word_of(trial, 0, turn);
    if (turn % 2 == world_rank) {
      write_lines(trial->outgoing, trial->bytes, stamp);
      MPI_Send(trial->outgoing, trial->bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD);
    } else {
      while (!receive_if_any(trial, MPI_ANY_TAG)) continue;
      read_lines(trial->incoming, trial->bytes, stamp);
    }
  }
  return 2 * times;
}

// The "nonblocking consensus" of Hoefler, Siebert and Lumsdaine: a rank enters a barrier once its
// synchronous sends have been matched, and receives until that barrier ends.
static long sparse_exchange(struct trial *trial, long times) {
  int other = peer();
  for (long round = 0; round < times; round++) {
    MPI_Request request;
    int tag = (int)(round % 2), received = 0; // A rank can be one round ahead of the other.
    write_lines(trial->outgoing, trial->bytes, word_of(trial, world_rank, round));
    MPI_Issend(trial->outgoing, trial->bytes, MPI_BYTE, other, tag, MPI_COMM_WORLD, &request);
    for (int phases_ended = 0, done = 0; phases_ended < 2; phases_ended += done) {
      received += receive_if_any(trial, tag);
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done && phases_ended == 0) MPI_Ibarrier(MPI_COMM_WORLD, &request);
    }
    if (received != 1) fail("left a sparse exchange too early");
    read_lines(trial->incoming, trial->bytes, word_of(trial, other, round));
  }
  return times;
}

// The message that is tested for comes only after the last test of its receiver.
static long test_in_vain(struct trial *trial, long times) {
  (void)trial;
  for (int tester = 0; tester < 2; tester++) {
    if (tester != world_rank) {
      MPI_Recv(NULL, 0, MPI_BYTE, tester, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Send(NULL, 0, MPI_BYTE, tester, 1, MPI_COMM_WORLD);
      continue;
    }
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, peer(), 1, MPI_COMM_WORLD, &request);
    for (long time = 0; time < times; time++) {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done) fail("received a message that was not sent");
    }
    MPI_Send(NULL, 0, MPI_BYTE, peer(), 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return 2 * times;
}

const struct pattern application_patterns[] = {
    {"touched", NULL, nothing, touched_ping_pong, nothing},
    {"touched_alloc", by_alloc_mem, nothing, touched_ping_pong, nothing},
    {"exchange", NULL, nothing, exchange, nothing},
    {"exchange_alloc", by_alloc_mem, nothing, exchange, nothing},
    {"exchange_init", NULL, nothing, restart_exchange, nothing},
    {"faces", open_cube, fill_words, exchange_faces, verify_ghosts, close_cube},
    {"particles", room_for_twice_the_mean, nothing, migrate_particles, nothing},
    {"probe", NULL, nothing, probing_ping_pong, nothing},
    {"sparse", NULL, nothing, sparse_exchange, nothing},
    {"test", NULL, nothing, test_in_vain, nothing},
    {NULL},
};
