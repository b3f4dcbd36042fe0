// Graph topologies of which each member knows only its own edges.
#include "mpi/communicators/api.hpp"
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/topology.hpp"
#include "mpi/communicators/topology_api.hpp"

namespace weft::mpi {
namespace {

struct Edge {
  int source, destination, weight;
};
using EdgesByRank = std::vector<std::vector<Edge>>;

template <class Int> Int *real_array(Int *weights, const char *name) {
  if (weights == MPI_WEIGHTS_EMPTY)
    fail(MPI_ERR_ARG, "{} is MPI_WEIGHTS_EMPTY, but has edges", name);
  return not_null(weights, name);
}

int weight_at(const int *weights, std::size_t index, const char *name) {
  if (weights == MPI_UNWEIGHTED) return 1;
  const int weight = real_array(weights, name)[index];
  if (weight < 0) fail(MPI_ERR_ARG, "{}[{}] is negative ({})", name, index, weight);
  return weight;
}

std::vector<int> checked_weights(const int *weights, std::size_t count, const char *name) {
  std::vector<int> checked(count);
  for (std::size_t i = 0; i < count; ++i) checked[i] = weight_at(weights, i, name);
  return checked;
}

std::vector<int> checked_neighbours(const Comm &comm, Ints ranks, const char *name) {
  for (std::size_t i = 0; i < ranks.size(); ++i)
    if (ranks[i] != MPI_PROC_NULL) require_rank(ranks[i], comm.size(), name, i);
  return {ranks.begin(), ranks.end()};
}

Task exchange_edges(Team team, const EdgesByRank &outgoing, EdgesByRank &incoming) {
  std::vector<std::size_t> sent_counts, received_counts(team.size());
  for (const auto &edges : outgoing) sent_counts.push_back(edges.size());
  co_await team.alltoall(bytes_of(sent_counts.front()), bytes_of(received_counts.front()));

  std::vector<Buffer> from, to;
  for (int rank = 0; rank < team.size(); ++rank) {
    incoming[rank].resize(received_counts[rank]);
    from.push_back(bytes_of_all(outgoing[rank]));
    to.push_back(bytes_of_all(incoming[rank]));
  }
  co_await team.alltoallv(from.data(), to.data());
}

Ref<Comm> make_graph_comm(Comm &parent, const ContextIds &ids, Topology graph, Info *info) {
  Ref<Comm> comm = make_with_topology(parent, ids, parent.size(), std::move(graph));
  comm_set_info(*comm, info);
  return comm;
}

void copy_weights(const std::vector<int> &from, int *to, std::size_t room, const char *name) {
  if (to != MPI_UNWEIGHTED && !from.empty() && room > 0)
    copy_what_fits(from, {real_array(to, name), room});
}

} // namespace

Ref<Comm> dist_graph_create_adjacent(Comm &comm_old, Ints sources, const int *sourceweights,
                                     Ints destinations, const int *destweights, Info *info,
                                     bool /*reorder*/) {
  require_intra(comm_old, "comm_old");
  const ContextIds ids = draw_ids(comm_old);
  return make_graph_comm(
      comm_old, ids,
      {.kind = MPI_DIST_GRAPH,
       .sources = checked_neighbours(comm_old, sources, "sources"),
       .destinations = checked_neighbours(comm_old, destinations, "destinations"),
       .weighted = sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED,
       .source_weights = checked_weights(sourceweights, sources.size(), "sourceweights"),
       .destination_weights = checked_weights(destweights, destinations.size(), "destweights")},
      info);
}

Ref<Comm> dist_graph_create(Comm &comm_old, Ints sources, Ints degrees, const int *destinations,
                            const int *weights, Info *info, bool /*reorder*/) {
  require_intra(comm_old, "comm_old");
  const ContextIds ids = draw_ids(comm_old);
  const int size = comm_old.size();
  EdgesByRank outgoing(size), incoming(size);
  std::size_t next = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    require_rank(sources[i], size, "sources", i);
    if (degrees[i] < 0) fail(MPI_ERR_ARG, "degrees[{}] is negative ({})", i, degrees[i]);
    for (const std::size_t end = next + degrees[i]; next < end; ++next) {
      require_rank(not_null(destinations, "destinations")[next], size, "destinations", next);
      const Edge edge{sources[i], destinations[next], weight_at(weights, next, "weights")};
      outgoing[edge.source].push_back(edge);
      if (edge.destination != edge.source) outgoing[edge.destination].push_back(edge);
    }
  }
  wait_for(exchange_edges(comm_old.collectives().reserve(), outgoing, incoming));

  // Both ends of parallel edges see them in the same order, so their messages pair off.
  Topology graph{.kind = MPI_DIST_GRAPH, .weighted = weights != MPI_UNWEIGHTED};
  for (const auto &edges : incoming) {
    for (const Edge &edge : edges) {
      if (edge.destination == comm_old.rank()) {
        graph.sources.push_back(edge.source);
        graph.source_weights.push_back(edge.weight);
      }
      if (edge.source == comm_old.rank()) {
        graph.destinations.push_back(edge.destination);
        graph.destination_weights.push_back(edge.weight);
      }
    }
  }
  return make_graph_comm(comm_old, ids, std::move(graph), info);
}

Degrees dist_graph_neighbors_count(Comm &comm) {
  const Topology &graph = topology_of(comm, MPI_DIST_GRAPH);
  return {static_cast<int>(graph.sources.size()), static_cast<int>(graph.destinations.size()),
          graph.weighted};
}

void dist_graph_neighbors(Comm &comm, std::span<int> sources, int *sourceweights,
                          std::span<int> destinations, int *destweights) {
  const Topology &graph = topology_of(comm, MPI_DIST_GRAPH);
  copy_what_fits(graph.sources, sources);
  copy_what_fits(graph.destinations, destinations);
  if (!graph.weighted) return;
  copy_weights(graph.source_weights, sourceweights, sources.size(), "sourceweights");
  copy_weights(graph.destination_weights, destweights, destinations.size(), "destweights");
}

} // namespace weft::mpi
