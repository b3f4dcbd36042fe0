// The collectives among the neighbours of a topology. All become one kind of call.
#include "mpi/collectives/api.hpp"
#include "mpi/collectives/blocks.hpp"
#include "mpi/collectives/running.hpp"
#include "mpi/communicators/topology.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

const Topology &topology_of(const Comm &comm) {
  if (!comm.topology) fail(MPI_ERR_TOPOLOGY, "comm has no topology");
  return *comm.topology;
}

const std::vector<int> &sources(const Comm &comm) { return topology_of(comm).sources; }
const std::vector<int> &destinations(const Comm &comm) { return topology_of(comm).destinations; }

// Whether a side of the call has no neighbour. Its arguments are then not checked or used.
bool is_unused(const std::vector<int> &ranks) {
  return std::ranges::all_of(ranks, [](int rank) { return rank == MPI_PROC_NULL; });
}

BlockList repeated(const LaterData &later, const std::vector<int> &ranks) {
  if (is_unused(ranks)) return {};
  const Data data = later.get();
  return {.blocks = PooledVector<Buffer>(ranks.size(), data.buffer),
          .type = data.type,
          .base = data.buffer.base};
}

BlockList consecutive(const LaterData &first, const std::vector<int> &ranks) {
  BlockList list = repeated(first, ranks);
  std::int64_t index = 0;
  for (Buffer &each : list.blocks) each = blocks(each, index++, 1);
  return list;
}

BlockList listed(const std::vector<int> &ranks, const void *base, Numbers counts,
                 Numbers displacements, Later<Datatype> type, DataNames names) {
  BlockList list;
  if (!is_unused(ranks))
    list_blocks(list, static_cast<int>(ranks.size()), base, counts, displacements, type.get(),
                names);
  return list;
}

BlockList listed(const std::vector<int> &ranks, const void *base, Numbers counts, Numbers offsets,
                 Handles<Datatype> types, DataNames names) {
  BlockList list;
  if (!is_unused(ranks))
    list_blocks(list, static_cast<int>(ranks.size()), base, counts, offsets, types, names);
  return list;
}

// Pairs the blocks with `ranks`, and drops those for MPI_PROC_NULL.
BlockList addressed(BlockList list, const std::vector<int> &ranks, bool swap_pairs) {
  for (std::size_t place = 0; swap_pairs && place < list.blocks.size(); place += 2)
    std::swap(list.blocks[place], list.blocks[place + 1]);
  list.ranks.reserve(ranks.size());
  for (std::size_t place = 0; place < ranks.size(); ++place) {
    const int rank = ranks[swap_pairs ? place ^ 1U : place];
    if (rank == MPI_PROC_NULL) continue;
    list.blocks[list.ranks.size()] = list.blocks[place];
    list.ranks.push_back(rank);
  }
  list.blocks.resize(list.ranks.size());
  return list;
}

Operation among_neighbours(Comm &comm, BlockList send, BlockList receive) {
  Operation operation(WEFT_COLL_NEIGHBOURS, comm);
  const Topology &topology = topology_of(comm);
  // In a periodic dimension of one or two ranks, both neighbours are the same. What is sent upward
  // must arrive as the block from below, which is received first, so it is sent first.
  set_send(operation, addressed(std::move(send), topology.destinations, topology.kind == MPI_CART));
  set_receive(operation, addressed(std::move(receive), topology.sources, false));
  Operation::Lists &lists = *operation.lists;
  lists.neighbours = {.sources = lists.receive.ranks.data(),
                      .destinations = lists.send.ranks.data(),
                      .source_count = static_cast<int>(lists.receive.ranks.size()),
                      .destination_count = static_cast<int>(lists.send.ranks.size())};
  operation.call.neighbours = &lists.neighbours;
  return operation;
}

} // namespace

Operation neighbor_allgather(const LaterData &send, const LaterData &receive, Comm &comm) {
  return among_neighbours(comm, repeated(send, destinations(comm)),
                          consecutive(receive, sources(comm)));
}

Operation neighbor_allgatherv(const LaterData &send, void *recvbuf, Numbers counts,
                              Numbers displacements, Later<Datatype> type, Comm &comm) {
  return among_neighbours(
      comm, repeated(send, destinations(comm)),
      listed(sources(comm), recvbuf, counts, displacements, type, receive_names));
}

Operation neighbor_alltoall(const LaterData &send, const LaterData &receive, Comm &comm) {
  return among_neighbours(comm, consecutive(send, destinations(comm)),
                          consecutive(receive, sources(comm)));
}

Operation neighbor_alltoallv(const void *sendbuf, Numbers send_counts, Numbers send_displacements,
                             Later<Datatype> send_type, void *recvbuf, Numbers counts,
                             Numbers displacements, Later<Datatype> type, Comm &comm) {
  return among_neighbours(
      comm,
      listed(destinations(comm), sendbuf, send_counts, send_displacements, send_type, send_names),
      listed(sources(comm), recvbuf, counts, displacements, type, receive_names));
}

Operation neighbor_alltoallw(const void *sendbuf, Numbers send_counts, const Count *send_offsets,
                             Handles<Datatype> send_types, void *recvbuf, Numbers counts,
                             const Count *offsets, Handles<Datatype> types, Comm &comm) {
  const Numbers from(send_offsets, unknown_size, "sdispls");
  const Numbers into(offsets, unknown_size, "rdispls");
  return among_neighbours(
      comm, listed(destinations(comm), sendbuf, send_counts, from, send_types, send_names),
      listed(sources(comm), recvbuf, counts, into, types, receive_names));
}

template struct Forms<neighbor_allgather>;
template struct Forms<neighbor_allgatherv>;
template struct Forms<neighbor_alltoall>;
template struct Forms<neighbor_alltoallv>;
template struct Forms<neighbor_alltoallw>;

} // namespace weft::mpi
