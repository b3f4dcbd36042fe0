// Cartesian topologies.
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/topology.hpp"
#include "mpi/communicators/topology_api.hpp"

namespace weft::mpi {
namespace {

using Dimension = Topology::Dimension;
using Grid = std::vector<Dimension>;

const Grid &grid_of(const Comm &comm) { return topology_of(comm, MPI_CART).dimensions; }

// How far apart in rank two neighbours in this direction are.
int stride(const Grid &grid, std::size_t direction) {
  int product = 1;
  for (std::size_t i = direction + 1; i < grid.size(); ++i) product *= grid[i].size;
  return product;
}

int node_count(const Grid &grid) { return grid.empty() ? 1 : grid[0].size * stride(grid, 0); }

int coordinate(const Grid &grid, int rank, std::size_t direction) {
  return rank / stride(grid, direction) % grid[direction].size;
}

// Empty past the edge of a dimension that is not periodic.
std::optional<int> wrapped(Dimension dimension, Count position) {
  if (!dimension.periodic && (position < 0 || position >= dimension.size)) return std::nullopt;
  return static_cast<int>((position % dimension.size + dimension.size) % dimension.size);
}

int shifted(const Grid &grid, int rank, std::size_t direction, Count distance) {
  const int from = coordinate(grid, rank, direction);
  const auto to = wrapped(grid[direction], from + distance);
  return to ? rank + (*to - from) * stride(grid, direction) : MPI_PROC_NULL;
}

Topology seen_from(int rank, Grid grid) {
  Topology topology{.kind = MPI_CART};
  for (std::size_t direction = 0; direction < grid.size(); ++direction)
    for (const int distance : {-1, 1})
      topology.sources.push_back(shifted(grid, rank, direction, distance));
  topology.destinations = topology.sources;
  topology.dimensions = std::move(grid);
  return topology;
}

Grid checked_grid(const Comm &comm, Ints dims, Ints periods) {
  Grid grid;
  Count nodes = 1;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] <= 0) fail(MPI_ERR_DIMS, "dims[{}] is {}, but must be positive", i, dims[i]);
    nodes *= dims[i];
    if (nodes > comm.size())
      fail(MPI_ERR_ARG, "dims describes more nodes than the communicator's {} ranks", comm.size());
    grid.push_back({dims[i], periods[i] != 0});
  }
  return grid;
}

} // namespace

Ref<Comm> cart_create(Comm &comm_old, Ints dims, Ints periods, bool /*reorder*/) {
  require_intra(comm_old, "comm_old");
  const ContextIds ids = draw_ids(comm_old);
  const Grid grid = checked_grid(comm_old, dims, periods);
  return make_with_topology(comm_old, ids, node_count(grid), seen_from(comm_old.rank(), grid));
}

int cart_map(Comm &comm, Ints dims, Ints periods) {
  require_intra(comm, "comm");
  return comm.rank() < node_count(checked_grid(comm, dims, periods)) ? comm.rank() : MPI_UNDEFINED;
}

Ref<Comm> cart_sub(Comm &comm, const int *remain_dims) {
  const Grid &whole = grid_of(comm);
  const ContextIds ids = draw_ids(comm);
  Grid part;
  std::vector<int> ranks = {comm.rank()};
  // Each dimension that remains turns every rank so far into the line through it.
  for (std::size_t direction = 0; direction < whole.size(); ++direction) {
    if (not_null(remain_dims, "remain_dims")[direction] == 0) continue;
    part.push_back(whole[direction]);
    const int own = coordinate(whole, comm.rank(), direction);
    for (const int rank : std::exchange(ranks, {}))
      for (int position = 0; position < whole[direction].size; ++position)
        ranks.push_back(shifted(whole, rank, direction, position - own));
  }
  Ref<Comm> child = make_child(comm, ids, subgroup(comm.group(), ranks));
  child->topology = std::make_shared<const Topology>(seen_from(child->rank(), std::move(part)));
  return child;
}

int cartdim_get(Comm &comm) { return static_cast<int>(grid_of(comm).size()); }

void cart_get(Comm &comm, std::span<int> dims, std::span<int> periods, std::span<int> coords) {
  cart_coords(comm, comm.rank(), coords);
  const Grid &grid = grid_of(comm);
  for (std::size_t i = 0; i < grid.size(); ++i) {
    dims[i] = grid[i].size;
    periods[i] = grid[i].periodic ? 1 : 0;
  }
}

int cart_rank(Comm &comm, const int *coords) {
  const Grid &grid = grid_of(comm);
  int rank = 0;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    const auto position = wrapped(grid[i], not_null(coords, "coords")[i]);
    if (!position)
      fail(MPI_ERR_ARG, "coords[{}] is {}, but that dimension has size {} and is not periodic", i,
           coords[i], grid[i].size);
    rank = rank * grid[i].size + *position;
  }
  return rank;
}

void cart_coords(Comm &comm, int rank, std::span<int> coords) {
  const Grid &grid = grid_of(comm);
  require_rank(rank, comm.size(), "rank");
  if (coords.size() < grid.size())
    fail(MPI_ERR_ARG, "maxdims is {}, but the grid has {} dimensions", coords.size(), grid.size());
  for (std::size_t i = 0; i < grid.size(); ++i) coords[i] = coordinate(grid, rank, i);
}

Shift cart_shift(Comm &comm, int direction, int disp) {
  const Grid &grid = grid_of(comm);
  if (direction >= std::ssize(grid))
    fail(MPI_ERR_ARG, "direction is {}, but the grid has {} dimensions", direction, grid.size());
  return {shifted(grid, comm.rank(), direction, -Count{disp}),
          shifted(grid, comm.rank(), direction, disp)};
}

} // namespace weft::mpi
