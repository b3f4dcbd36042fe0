#include "mpi/communicators/topology.hpp"

#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/topology_api.hpp"

#include <numeric>

namespace weft::mpi {

int topo_test(Comm &comm) { return comm.topology ? comm.topology->kind : MPI_UNDEFINED; }

const Topology &topology_of(const Comm &comm, int kind) {
  if (comm.topology && comm.topology->kind == kind) return *comm.topology;
  if (kind == MPI_CART) fail(MPI_ERR_TOPOLOGY, "comm has no Cartesian topology");
  fail(MPI_ERR_TOPOLOGY, "comm has no {}graph topology", kind == MPI_GRAPH ? "" : "distributed ");
}

Ref<Comm> make_with_topology(Comm &parent, const ContextIds &ids, int size, Topology topology) {
  if (parent.rank() >= size) return nullptr;
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  Ref<Comm> comm = make_child(parent, ids, subgroup(parent.group(), ranks));
  comm->topology = std::make_shared<const Topology>(std::move(topology));
  return comm;
}

void copy_what_fits(std::span<const int> from, std::span<int> to) {
  std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
}

} // namespace weft::mpi
