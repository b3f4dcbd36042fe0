// The neighbourhood collectives, in every form, on each kind of topology.
#include "harness.h"

#include "collective_model.h"

enum { MOST = 6, WORDS = 2, NONE = -1 };

// Block i comes from `sources[i]`, where it was block `origins[i]` of what that rank sent.
struct neighbours {
  int count;
  int sources[MOST], origins[MOST];
};

static int word_sent(int rank, int block, int index) { return rank * 100 + block * 10 + index; }

// The forms with displacements receive in reverse order.
static void exchange(enum kind kind, enum form form, const int *out, int *in, MPI_Comm comm) {
  int counts[MOST];
  int forward[MOST];
  int backward[MOST];
  MPI_Aint forward_bytes[MOST];
  MPI_Aint backward_bytes[MOST];
  MPI_Datatype types[MOST];
  for (int block = 0; block < MOST; ++block) {
    counts[block] = WORDS;
    types[block] = MPI_INT;
    forward_bytes[block] = (forward[block] = block * WORDS) * (MPI_Aint)sizeof(int);
    backward_bytes[block] = (backward[block] = (MOST - 1 - block) * WORDS) * (MPI_Aint)sizeof(int);
  }
  MPI_Request request = MPI_REQUEST_NULL;
#define CALL(name, ...) IN_FORM(form, &request, Neighbor_##name, Ineighbor_##name, out, __VA_ARGS__)
  if (kind == ALLGATHER) CALL(allgather, WORDS, MPI_INT, in, WORDS, MPI_INT, comm);
  if (kind == ALLGATHERV) CALL(allgatherv, WORDS, MPI_INT, in, counts, backward, MPI_INT, comm);
  if (kind == ALLTOALL) CALL(alltoall, WORDS, MPI_INT, in, WORDS, MPI_INT, comm);
  if (kind == ALLTOALLV)
    CALL(alltoallv, counts, forward, MPI_INT, in, counts, backward, MPI_INT, comm);
  if (kind == ALLTOALLW)
    CALL(alltoallw, counts, forward_bytes, types, in, counts, backward_bytes, types, comm);
  if (form == PERSISTENT) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (form == PERSISTENT) MPI_Request_free(&request);
}

static void check_call(enum kind kind, enum form form, struct neighbours others, MPI_Comm comm) {
  int out[MOST * WORDS];
  int in[MOST * WORDS];
  for (int word = 0; word < MOST * WORDS; ++word) {
    out[word] = word_sent(world_rank, word / WORDS, word % WORDS);
    in[word] = NONE;
  }
  exchange(kind, form, out, in, comm);
  for (int block = 0; block < MOST; ++block) {
    const bool arrives = block < others.count && others.sources[block] != MPI_PROC_NULL;
    const int origin = is_alltoall(kind) ? others.origins[block] : 0;
    const int place = has_displacements(kind) ? MOST - 1 - block : block;
    for (int index = 0; index < WORDS; ++index)
      CHECK_EQ(in[place * WORDS + index],
               arrives ? word_sent(others.sources[block], origin, index) : NONE);
  }
}

static void check_every_call(struct neighbours others, MPI_Comm comm) {
  for (int kind = ALLGATHER; kind <= ALLTOALLW; ++kind)
    for (int form = 0; form < FORM_COUNT; ++form) check_call(kind, form, others, comm);
  MPI_Comm_free(&comm);
}

// In a periodic dimension of one or two ranks, both neighbours are the same rank.
TEST(a_grid_receives_from_below_then_above, .ranks = "1 2 6") {
  for (int periodic = 0; periodic < 8; ++periodic) {
    int sizes[3] = {0};
    MPI_Comm grid;
    MPI_Dims_create(world_size, 3, sizes);
    MPI_Cart_create(MPI_COMM_WORLD, 3, sizes, (int[]){periodic & 1, periodic & 2, periodic & 4},
                    false, &grid);
    struct neighbours others = {.count = 6, .origins = {1, 0, 3, 2, 5, 4}};
    for (int block = 0; block < 6; block += 2)
      MPI_Cart_shift(grid, block / 2, 1, &others.sources[block], &others.sources[block + 1]);
    check_every_call(others, grid);
  }
}

TEST(a_graph_receives_in_the_order_of_its_edges, .ranks = "4") {
  MPI_Comm star; // With rank 0 at its centre, and rank 3 left out.
  MPI_Graph_create(MPI_COMM_WORLD, 4, (int[]){2, 3, 4, 4}, (int[]){2, 1, 0, 0}, false, &star);
  const struct neighbours others[] = {{2, {2, 1}, {0, 0}}, {1, {0}, {1}}, {1, {0}, {0}}, {0}};
  check_every_call(others[world_rank], star);
}

TEST(repeated_edges_of_a_distributed_graph_pair_off_in_order, .ranks = "3") {
  const int next = (world_rank + 1) % 3;
  const int previous = (world_rank + 2) % 3;
  const struct neighbours others = {3, {previous, previous, world_rank}, {0, 2, 1}};
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, others.sources, MPI_UNWEIGHTED, 3,
                                 (int[]){next, world_rank, next}, MPI_UNWEIGHTED, MPI_INFO_NULL,
                                 false, &graph);
  check_every_call(others, graph);
}
