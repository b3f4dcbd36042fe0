// Graph topologies, which every member knows in full.
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/topology.hpp"
#include "mpi/communicators/topology_api.hpp"

namespace weft::mpi {
namespace {

Topology checked_graph(const Comm &comm, Ints index, const int *edges) {
  const int node_count = static_cast<int>(index.size());
  if (node_count > comm.size())
    fail(MPI_ERR_ARG, "nnodes is {}, but the communicator has {} ranks", node_count, comm.size());

  Topology graph{.kind = MPI_GRAPH, .index = {index.begin(), index.end()}};
  int edge = 0;
  for (int node = 0; node < node_count; ++node) {
    if (index[node] < edge)
      fail(MPI_ERR_ARG, "index[{}] is {}, but must be at least {}", node, index[node], edge);
    for (; edge < index[node]; ++edge) {
      require_rank(not_null(edges, "edges")[edge], node_count, "edges", edge);
      graph.edges.push_back(edges[edge]);
      if (node == comm.rank()) graph.sources.push_back(edges[edge]);
    }
  }
  graph.destinations = graph.sources;
  return graph;
}

Ints neighbours_of(const Comm &comm, int rank) {
  const Topology &graph = topology_of(comm, MPI_GRAPH);
  require_rank(rank, comm.size(), "rank");
  return Ints(graph.edges).first(graph.index[rank]).subspan(rank > 0 ? graph.index[rank - 1] : 0);
}

} // namespace

Ref<Comm> graph_create(Comm &comm_old, Ints index, const int *edges, bool /*reorder*/) {
  require_intra(comm_old, "comm_old");
  const ContextIds ids = draw_ids(comm_old);
  return make_with_topology(comm_old, ids, static_cast<int>(index.size()),
                            checked_graph(comm_old, index, edges));
}

int graph_map(Comm &comm, Ints index, const int *edges) {
  require_intra(comm, "comm");
  checked_graph(comm, index, edges);
  return comm.rank() < std::ssize(index) ? comm.rank() : MPI_UNDEFINED;
}

GraphSize graphdims_get(Comm &comm) {
  return {comm.size(), topology_of(comm, MPI_GRAPH).index.back()};
}

void graph_get(Comm &comm, std::span<int> index, std::span<int> edges) {
  const Topology &graph = topology_of(comm, MPI_GRAPH);
  copy_what_fits(graph.index, index);
  copy_what_fits(graph.edges, edges);
}

int graph_neighbors_count(Comm &comm, int rank) {
  return static_cast<int>(neighbours_of(comm, rank).size());
}

void graph_neighbors(Comm &comm, int rank, std::span<int> neighbors) {
  copy_what_fits(neighbours_of(comm, rank), neighbors);
}

} // namespace weft::mpi
