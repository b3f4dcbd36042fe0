#include "harness.h"

#define CHECK_INTS(actual, ...)                                                                    \
  do {                                                                                             \
    const int expected[] = {__VA_ARGS__};                                                          \
    for (size_t at = 0; at < sizeof expected / sizeof *expected; ++at)                             \
      CHECK_EQ((actual)[at], expected[at]);                                                        \
  } while (0)

static int topology_of(MPI_Comm comm) {
  int kind = -1;
  MPI_Topo_test(comm, &kind);
  return kind;
}

static int least_spread_of_three(int product) {
  int least = INT_MAX;
  for (int small = 1; small * small * small <= product; ++small)
    for (int middle = small; small * middle * middle <= product; ++middle)
      if (product % (small * middle) == 0 && product / (small * middle) - small < least)
        least = product / (small * middle) - small;
  return least;
}

TEST(dims_create_is_as_balanced_as_can_be, .ranks = "1") {
  for (int nodes = 1; nodes <= 5000; ++nodes) {
    int dims[3] = {0};
    MPI_Dims_create(nodes, 3, dims);
    CHECK_EQ(dims[0] * dims[1] * dims[2], nodes);
    CHECK(dims[0] >= dims[1] && dims[1] >= dims[2]);
    CHECK_EQ(dims[0] - dims[2], least_spread_of_three(nodes));
  }

  int partly[4] = {0, 5, 0, 1};
  MPI_Dims_create(360, 4, partly);
  CHECK_INTS(partly, 9, 5, 8, 1);
  int prime[2] = {0};
  MPI_Dims_create(INT_MAX, 2, prime);
  CHECK_INTS(prime, INT_MAX, 1);
  int many[100] = {0};
  MPI_Dims_create(12, 100, many);
  CHECK_INTS(many, 3, 2, 2, 1);
  CHECK_EQ(many[99], 1);
}

TEST(a_grid_is_row_major_and_wraps_only_where_periodic, .ranks = "7", .transports = "sm") {
  const int dims[] = {2, 3};
  const int periods[] = {0, 1};
  MPI_Comm made;
  int mapped = -1;
  MPI_Cart_map(MPI_COMM_WORLD, 2, dims, periods, &mapped);
  MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 1, &made);
  CHECK_EQ(mapped, world_rank < 6 ? world_rank : MPI_UNDEFINED);
  CHECK_EQ(made == MPI_COMM_NULL, world_rank == 6);
  if (made == MPI_COMM_NULL) return;

  MPI_Comm grid;
  MPI_Comm_dup(made, &grid);
  MPI_Comm_free(&made);
  CHECK_EQ(topology_of(grid), MPI_CART);
  const int row = world_rank / 3;
  const int column = world_rank % 3;
  int got[6];
  MPI_Cart_get(grid, 2, got, got + 2, got + 4);
  CHECK_INTS(got, 2, 3, 0, 1, row, column);
  MPI_Cart_coords(grid, 5, 2, got);
  MPI_Cart_rank(grid, (int[]){1, -5}, got + 2);
  CHECK_INTS(got, 1, 2, 4);
  MPI_Cart_shift(grid, 0, 1, got, got + 1);
  CHECK_INTS(got, row == 0 ? MPI_PROC_NULL : column, row == 0 ? column + 3 : MPI_PROC_NULL);
  MPI_Cart_shift(grid, 1, -4, got, got + 1);
  CHECK_INTS(got, row * 3 + (column + 1) % 3, row * 3 + (column + 2) % 3);

  MPI_Comm part;
  MPI_Cart_sub(grid, (int[]){1, 0}, &part);
  MPI_Allgather(&world_rank, 1, MPI_INT, got, 1, MPI_INT, part);
  MPI_Cart_get(part, 1, got + 2, got + 3, got + 4);
  CHECK_INTS(got, column, column + 3, 2, 0, row);
  MPI_Cart_sub(grid, (int[]){1, 1}, &part);
  MPI_Allgather(&world_rank, 1, MPI_INT, got, 1, MPI_INT, part);
  CHECK_INTS(got, 0, 1, 2, 3, 4, 5);
  MPI_Cart_sub(grid, (int[]){0, 0}, &part);
  MPI_Comm_size(part, got);
  MPI_Cartdim_get(part, got + 1);
  CHECK_INTS(got, 1, 0);

  MPI_Comm_split(grid, 0, 0, &part);
  CHECK_EQ(topology_of(part), MPI_UNDEFINED);
}

TEST(every_member_knows_the_whole_graph, .ranks = "4", .transports = "sm") {
  MPI_Comm graph;
  MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){2, 2, 5}, (int[]){2, 2, 0, 0, 2}, 0, &graph);
  CHECK_EQ(graph == MPI_COMM_NULL, world_rank == 3);
  if (graph == MPI_COMM_NULL) return;
  CHECK_EQ(topology_of(graph), MPI_GRAPH);

  int got[8];
  MPI_Graph_get(graph, 3, 5, got, got + 3);
  CHECK_INTS(got, 2, 2, 5, 2, 2, 0, 0, 2);
  MPI_Graphdims_get(graph, got, got + 1);
  MPI_Graph_neighbors_count(graph, 1, got + 2);
  got[5] = -1;
  MPI_Graph_neighbors(graph, 2, 2, got + 3);
  CHECK_INTS(got, 3, 5, 0, 0, 0, -1);
}

TEST(edges_reach_both_ends_whoever_names_them, .ranks = "3") {
  // Each rank names two parallel edges between the other two.
  const int next = (world_rank + 1) % 3;
  const int previous = (world_rank + 2) % 3;
  MPI_Comm graph;
  MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next, (int[]){2}, (int[]){previous, previous},
                        (int[]){10 + next, 20 + next}, MPI_INFO_NULL, 0, &graph);
  CHECK_EQ(topology_of(graph), MPI_DIST_GRAPH);
  int got[8];
  MPI_Dist_graph_neighbors_count(graph, got, got + 1, got + 2);
  CHECK_INTS(got, 2, 2, 1);
  MPI_Dist_graph_neighbors(graph, 2, got, got + 2, 2, got + 4, got + 6);
  CHECK_INTS(got, previous, previous, 10 + previous, 20 + previous, next, next, 10 + world_rank,
             20 + world_rank);

  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, (int[]){previous, world_rank}, MPI_UNWEIGHTED,
                                 2, (int[]){world_rank, next}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                 &graph);
  MPI_Dist_graph_neighbors_count(graph, got, got + 1, got + 2);
  MPI_Dist_graph_neighbors(graph, 2, got + 3, MPI_UNWEIGHTED, 2, got + 5, MPI_UNWEIGHTED);
  CHECK_INTS(got, 2, 2, 0, previous, world_rank, world_rank, next);
}

TEST(mistakes_get_their_error_class, .ranks = "1") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int zero = 0;
  const int one = 1;
  int number = 0;
  MPI_Comm comm;
  CHECK_ERROR(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
  CHECK_ERROR(MPI_Dims_create(8, 2, (int[]){2, 2}), MPI_ERR_DIMS);
  CHECK_ERROR(MPI_Cartdim_get(MPI_COMM_WORLD, &number), MPI_ERR_TOPOLOGY);
  CHECK_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, &zero, 0, &comm), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){-1}, &zero, 0, &comm), MPI_ERR_DIMS);
  CHECK_ERROR(MPI_Graph_create(MPI_COMM_WORLD, 1, &one, &one, 0, &comm), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &zero, &one, &zero, (int[]){-1},
                                    MPI_INFO_NULL, 0, &comm),
              MPI_ERR_ARG);

  MPI_Cart_create(MPI_COMM_WORLD, 1, &one, &zero, 0, &comm);
  CHECK_ERROR(MPI_Cart_rank(comm, &one, &number), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Cart_coords(comm, 1, 1, &number), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Cart_shift(comm, 1, 1, &number, &number), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Graph_neighbors_count(comm, 0, &number), MPI_ERR_TOPOLOGY);
}

TEST(one_rank_s_mistake_leaves_later_communicators_apart, .ranks = "2", .transports = "sm",
     .mistakes = "unreceived-message") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int neighbour = world_rank == 0 ? 99 : 0;
  MPI_Comm graph, duplicate;
  CHECK_ERROR(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &neighbour, MPI_UNWEIGHTED, 1,
                                             &neighbour, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph),
              world_rank == 0 ? MPI_ERR_RANK : MPI_SUCCESS);
  MPI_Comm_dup(MPI_COMM_WORLD, &duplicate);
  int value = 2;
  if (world_rank == 1) {
    MPI_Send(&(int){1}, 1, MPI_INT, 0, 0, graph);
    MPI_Send(&value, 1, MPI_INT, 0, 0, duplicate);
  } else {
    MPI_Recv(&value, 1, MPI_INT, 1, 0, duplicate, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 2);
  }
}
