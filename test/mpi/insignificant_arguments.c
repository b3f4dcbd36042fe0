// An argument of a collective that means nothing at a rank is neither checked nor touched there.
#include "harness.h"

// Following this pointer would crash, and each value would fail its check.
static void *const volatile wild = (void *)8;
#define NO_DATA wild, -1, MPI_DATATYPE_NULL
#define NO_BLOCKS wild, wild, wild, MPI_DATATYPE_NULL

static const int ones[] = {1, 1, 1};
static const int places[] = {0, 1, 2};

// The root is rank 0, and the ranks that have a block are `members` in number.
static void run_rooted(MPI_Comm comm, int root, bool is_root, bool is_member, int members) {
  const MPI_Datatype none = MPI_DATATYPE_NULL;
  int own = 5;
  int all[3] = {0};
  void *block = is_member ? &own : wild;
  const int count = is_member ? 1 : -1;
  const MPI_Datatype type = is_member ? MPI_INT : none;
  if (is_root) {
    MPI_Gather(block, count, type, all, 1, MPI_INT, root, comm);
    CHECK_EQ(all[members - 1], 5);
    MPI_Gatherv(block, count, type, all, ones, places, MPI_INT, root, comm);
    MPI_Scatter(all, 1, MPI_INT, block, count, type, root, comm);
    MPI_Scatterv(all, ones, places, MPI_INT, block, count, type, root, comm);
    MPI_Reduce(block, all, 1, MPI_INT, MPI_SUM, root, comm);
    CHECK_EQ(all[0], 5 * members);
    MPI_Bcast(all, 1, MPI_INT, root, comm);
    return;
  }
  MPI_Gather(block, count, type, NO_DATA, root, comm);
  MPI_Gatherv(block, count, type, NO_BLOCKS, root, comm);
  MPI_Scatter(NO_DATA, block, count, type, root, comm);
  MPI_Scatterv(NO_BLOCKS, block, count, type, root, comm);
  MPI_Reduce(block, wild, count, type, is_member ? MPI_SUM : MPI_OP_NULL, root, comm);
  MPI_Bcast(block, count, type, root, comm);
  CHECK_EQ(own, is_member ? 5 * members : 5);
}

TEST(the_roots_arguments_mean_nothing_elsewhere, .ranks = "3") {
  run_rooted(MPI_COMM_WORLD, 0, world_rank == 0, true, 3);
}

TEST(each_rank_of_an_intercommunicator_needs_only_its_own_arguments, .ranks = "4") {
  const bool roots_side = world_rank < 2;
  MPI_Comm side;
  MPI_Comm inter;
  MPI_Comm_split(MPI_COMM_WORLD, roots_side, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, roots_side ? 2 : 0, 0, &inter);
  const int roots[] = {MPI_ROOT, MPI_PROC_NULL, 0, 0};
  run_rooted(inter, roots[world_rank], world_rank == 0, !roots_side, 2);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

TEST(in_place_the_other_side_means_nothing, .ranks = "3") {
  const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
  const int offsets[] = {0, sizeof(int), 2 * sizeof(int)};
  const MPI_Comm world = MPI_COMM_WORLD;
  int all[3] = {0};
  all[world_rank] = world_rank + 1;
  MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all, 1, MPI_INT, world);
  MPI_Allgatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all, ones, places, MPI_INT, world);
  MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all, 1, MPI_INT, world);
  MPI_Alltoallv(MPI_IN_PLACE, wild, wild, MPI_DATATYPE_NULL, all, ones, places, MPI_INT, world);
  MPI_Alltoallw(MPI_IN_PLACE, wild, wild, wild, all, ones, offsets, types, world);
  for (int rank = 0; rank < 3; ++rank) CHECK_EQ(all[rank], world_rank + 1);

  MPI_Exscan(ones, world_rank == 0 ? NULL : all, 1, MPI_INT, MPI_SUM, world);
  if (world_rank > 0) CHECK_EQ(all[0], world_rank);
}

TEST(a_side_without_neighbours_means_nothing, .ranks = "2") {
  const int other = 1 - world_rank;
  MPI_Comm arrow; // From rank 0 to rank 1.
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, world_rank, &other, ones, other, &other, ones,
                                 MPI_INFO_NULL, 0, &arrow);
  int got[4] = {0};
  if (world_rank == 0) {
    MPI_Neighbor_allgather(ones, 1, MPI_INT, NULL, 1, MPI_INT, arrow);
    MPI_Neighbor_allgatherv(ones, 1, MPI_INT, NO_BLOCKS, arrow);
    MPI_Neighbor_alltoall(ones, 1, MPI_INT, NO_DATA, arrow);
    MPI_Neighbor_alltoallv(ones, ones, places, MPI_INT, NO_BLOCKS, arrow);
  } else {
    MPI_Neighbor_allgather(NULL, 1, MPI_INT, &got[0], 1, MPI_INT, arrow);
    MPI_Neighbor_allgatherv(NO_DATA, &got[1], ones, places, MPI_INT, arrow);
    MPI_Neighbor_alltoall(NO_DATA, &got[2], 1, MPI_INT, arrow);
    MPI_Neighbor_alltoallv(NO_BLOCKS, &got[3], ones, places, MPI_INT, arrow);
    for (int call = 0; call < 4; ++call) CHECK_EQ(got[call], 1);
  }
  MPI_Comm_free(&arrow);
}
