// The constructors that select part of a multidimensional array. Both work outwards from the
// dimension that varies fastest, and give each step the extent of its whole dimension.
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/derived.hpp"

#include <algorithm>
#include <climits>

namespace weft::mpi {
namespace {

using layout::checked_multiply;

void check_shape(const Numbers &sizes, int order) {
  if (sizes.size() < 1) fail(MPI_ERR_ARG, "ndims is {}, but must be positive", sizes.size());
  if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
    fail(MPI_ERR_ARG, "order is {}, not MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
  for (Count i = 0; i < sizes.size(); ++i)
    if (sizes[i] < 0) fail(MPI_ERR_ARG, "{}[{}] is negative ({})", sizes.name(), i, sizes[i]);
}

// `select` takes a TypeMapStorage, a dimension's number and its element, and returns the chosen
// part of that dimension.
template <class Select>
Ref<Datatype> selection(Recipe &recipe, const Numbers &sizes, int order, Datatype &old,
                        Select select) {
  return make<DerivedType>(recipe.add_integer(order).add_type(old), [&](TypeMapStorage &storage) {
    const TypeMap *element = &old.map();
    for (Count step = 0; step < sizes.size(); ++step) {
      const Count dimension = order == MPI_ORDER_C ? sizes.size() - 1 - step : step;
      const Count extent = checked_multiply(sizes[dimension], element->layout.extent);
      element = &storage.keep(resize(select(storage, dimension, *element), 0, extent));
    }
    return *element;
  });
}

// One dimension of a distributed array. Every kind of distribution gives blocks to the processes in
// turn, and they differ only in the blocks' length.
struct Distribution {
  Count size, block_length, processes, process;
};

Count block_length_of(Count dimension, Count size, int distribution, int argument, int processes) {
  if (distribution == MPI_DISTRIBUTE_NONE) return size;
  if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC)
    fail(MPI_ERR_ARG, "array_of_distribs[{}] is {}, which is no distribution", dimension,
         distribution);
  const Count shortest =
      distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : size / processes + (size % processes > 0 ? 1 : 0);
  if (argument == MPI_DISTRIBUTE_DFLT_DARG) return shortest;
  // In a foreign ABI, the standard's value of that constant is an ordinary length. The bindings
  // pass such a length with this offset.
  if (argument == INT_MIN + MPI_DISTRIBUTE_DFLT_DARG) argument = MPI_DISTRIBUTE_DFLT_DARG;
  if (argument < shortest)
    fail(MPI_ERR_ARG, "array_of_dargs[{}] is {}, but must be at least {}", dimension, argument,
         shortest);
  return argument;
}

TypeMap local_part(TypeMapStorage &storage, const Distribution &axis, const TypeMap &element) {
  const Count extent = element.layout.extent;
  const Count first = checked_multiply(axis.process, axis.block_length);
  if (axis.block_length == 0 || first >= axis.size) return {};
  const Count period = checked_multiply(axis.processes, axis.block_length);
  const Count earlier_blocks = (axis.size - 1 - first) / period;
  const Count last = first + earlier_blocks * period;

  Concatenation &blocks = storage.concatenation();
  if (earlier_blocks > 0)
    blocks.append(repeat(storage.keep(block(element, axis.block_length, first * extent)),
                         earlier_blocks, period * extent));
  blocks.append(block(element, std::min(axis.block_length, axis.size - last), last * extent));
  return blocks.finish();
}

} // namespace

Ref<Datatype> type_create_subarray(Numbers sizes, Numbers subsizes, Numbers starts, int order,
                                   Datatype &old, bool large) {
  check_shape(sizes, order);
  for (Count i = 0; i < sizes.size(); ++i)
    if (subsizes[i] < 0 || starts[i] < 0 || starts[i] > sizes[i] - subsizes[i])
      fail(MPI_ERR_ARG,
           "array_of_starts[{0}] is {1} and array_of_subsizes[{0}] is {2}, which does not lie "
           "within array_of_sizes[{0}] ({3})",
           i, starts[i], subsizes[i], sizes[i]);

  Recipe recipe(MPI_COMBINER_SUBARRAY, large);
  recipe.add_integer(static_cast<int>(sizes.size()));
  recipe.add_counts(sizes).add_counts(subsizes).add_counts(starts);
  return selection(recipe, sizes, order, old,
                   [&](TypeMapStorage &, Count i, const TypeMap &element) {
                     return block(element, subsizes[i], starts[i] * element.layout.extent);
                   });
}

Ref<Datatype> type_create_darray(int size, int rank, Numbers sizes,
                                 std::span<const int> distributions, std::span<const int> arguments,
                                 std::span<const int> grid, int order, Datatype &old, bool large) {
  check_shape(sizes, order);
  if (size < 1) fail(MPI_ERR_ARG, "size is {}, but must be positive", size);
  if (rank < 0 || rank >= size) fail(MPI_ERR_RANK, "rank is {}, but size is {}", rank, size);

  // The grid of processes is in row-major order, whatever the array's order.
  std::vector<Distribution> axes;
  int remaining = size;
  for (Count i = 0; i < sizes.size(); ++i) {
    const int processes = grid[i];
    if (processes < 1 || remaining % processes != 0 ||
        (i == sizes.size() - 1 && remaining != processes))
      fail(MPI_ERR_ARG, "array_of_psizes must be positive, and multiply to size ({})", size);
    remaining /= processes;
    axes.push_back({sizes[i],
                    block_length_of(i, sizes[i], distributions[i], arguments[i], processes),
                    processes, rank / remaining % processes});
  }

  Recipe recipe(MPI_COMBINER_DARRAY, large);
  recipe.add_integer(size).add_integer(rank).add_integer(static_cast<int>(sizes.size()));
  recipe.add_counts(sizes).add_integers(distributions).add_integers(arguments).add_integers(grid);
  return selection(recipe, sizes, order, old,
                   [&](TypeMapStorage &storage, Count i, const TypeMap &element) {
                     return local_part(storage, axes[i], element);
                   });
}

} // namespace weft::mpi
