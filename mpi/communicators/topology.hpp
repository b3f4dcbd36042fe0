#pragma once

#include "mpi/object.hpp"

#include <span>
#include <vector>

namespace weft::mpi {

class Comm;
class ContextIds;

// A communicator's virtual topology, as this process sees it. Duplicates share it.
struct Topology {
  int kind; // MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH.

  // In the order of the neighbourhood collectives. A grid lists, for each dimension, the rank below
  // and then the rank above, with MPI_PROC_NULL past an edge.
  std::vector<int> sources, destinations;

  struct Dimension {
    int size;
    bool periodic;
  };
  std::vector<Dimension> dimensions; // Of a grid. The last varies fastest with the rank.

  std::vector<int> index, edges; // Of a graph, as MPI_Graph_create takes them.

  bool weighted = false; // Of a distributed graph.
  std::vector<int> source_weights, destination_weights;
};

// Fails unless the communicator has a topology of this kind.
const Topology &topology_of(const Comm &comm, int kind);

// A communicator of the first `size` ranks of `parent`, with this topology; null on the others.
Ref<Comm> make_with_topology(Comm &parent, const ContextIds &ids, int size, Topology topology);

// Copies as many elements as `to` has room for.
void copy_what_fits(std::span<const int> from, std::span<int> to);

} // namespace weft::mpi
