// A collective that is given one buffer twice, where MPI_IN_PLACE is meant, says so.
#include "harness.h"

enum { ranks = 3 };

static const int ones[ranks] = {1, 1, 1};
static const int places[ranks] = {0, 1, 2};

TEST(a_roots_own_block_must_not_be_its_other_buffer, .ranks = "3") {
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int all[ranks] = {0};
  int *own = &all[world_rank];
  const int root = world_rank;
  CHECK_ERROR(MPI_Gather(own, 1, MPI_INT, all, 1, MPI_INT, root, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Gatherv(own, 1, MPI_INT, all, ones, places, MPI_INT, root, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Scatter(all, 1, MPI_INT, own, 1, MPI_INT, root, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Scatterv(all, ones, places, MPI_INT, own, 1, MPI_INT, root, comm),
              MPI_ERR_BUFFER);
}

TEST(no_rank_may_send_from_where_it_receives, .ranks = "3") {
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int all[ranks] = {0};
  int *own = &all[world_rank];
  const int offsets[ranks] = {0, sizeof(int), 2 * sizeof(int)};
  const MPI_Datatype types[ranks] = {MPI_INT, MPI_INT, MPI_INT};
  CHECK_ERROR(MPI_Allgather(own, 1, MPI_INT, all, 1, MPI_INT, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Allgatherv(own, 1, MPI_INT, all, ones, places, MPI_INT, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Alltoall(all, 1, MPI_INT, all, 1, MPI_INT, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Alltoallv(all, ones, places, MPI_INT, all, ones, places, MPI_INT, comm),
              MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Alltoallw(all, ones, offsets, types, all, ones, offsets, types, comm),
              MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Allreduce(all, all, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Reduce_scatter_block(all, all, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Scan(all, all, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Exscan(all, all, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  MPI_Barrier(comm); // No rank has begun any of them, so all are still in step.
}

TEST(separate_parts_of_one_array_are_no_alias, .ranks = "3") {
  int all[2 * ranks] = {world_rank, world_rank, world_rank};
  const int later[ranks] = {3, 4, 5};
  MPI_Alltoallv(all, ones, places, MPI_INT, all, ones, later, MPI_INT, MPI_COMM_WORLD);
  for (int rank = 0; rank < ranks; ++rank) CHECK_EQ(all[ranks + rank], rank);
}
