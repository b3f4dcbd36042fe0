// The procedures of bindings/api/topologies.api. Weft never reorders ranks.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/environment/info.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

using Ints = std::span<const int>;

// topology.cpp
int topo_test(Comm &comm);

// dims.cpp
void dims_create(int nnodes, std::span<int> dims);

// grid.cpp
struct Shift {
  int source, destination;
};
Ref<Comm> cart_create(Comm &comm_old, Ints dims, Ints periods, bool reorder);
Ref<Comm> cart_sub(Comm &comm, const int *remain_dims);
int cart_map(Comm &comm, Ints dims, Ints periods);
int cartdim_get(Comm &comm);
void cart_get(Comm &comm, std::span<int> dims, std::span<int> periods, std::span<int> coords);
int cart_rank(Comm &comm, const int *coords);
void cart_coords(Comm &comm, int rank, std::span<int> coords);
Shift cart_shift(Comm &comm, int direction, int disp);

// graph.cpp
struct GraphSize {
  int node_count, edge_count;
};
Ref<Comm> graph_create(Comm &comm_old, Ints index, const int *edges, bool reorder);
int graph_map(Comm &comm, Ints index, const int *edges);
GraphSize graphdims_get(Comm &comm);
void graph_get(Comm &comm, std::span<int> index, std::span<int> edges);
int graph_neighbors_count(Comm &comm, int rank);
void graph_neighbors(Comm &comm, int rank, std::span<int> neighbors);

// distributed_graph.cpp
struct Degrees {
  int in, out;
  bool weighted;
};
Ref<Comm> dist_graph_create(Comm &comm_old, Ints sources, Ints degrees, const int *destinations,
                            const int *weights, Info *info, bool reorder);
Ref<Comm> dist_graph_create_adjacent(Comm &comm_old, Ints sources, const int *sourceweights,
                                     Ints destinations, const int *destweights, Info *info,
                                     bool reorder);
Degrees dist_graph_neighbors_count(Comm &comm);
void dist_graph_neighbors(Comm &comm, std::span<int> sources, int *sourceweights,
                          std::span<int> destinations, int *destweights);

} // namespace weft::mpi
#pragma GCC visibility pop
