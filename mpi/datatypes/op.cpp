#include "mpi/datatypes/op.hpp"

#include "framework/memory/reduce.hpp"
#include "mpi/bounded_memory.hpp"
#include "mpi/collectives/host_mirror.hpp"
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/named.hpp"

#include <weft/buffers.hpp>

#include <algorithm>
#include <cstdlib>

namespace weft::mpi {

struct StandardOperation {
  MPI_Op handle;
  const char *name;
  unsigned families; // None for those that only one-sided calls accept.
  layout::Operator arithmetic{};
};

namespace {

using enum layout::Operator;

constexpr unsigned ordered = integer | floating_point;
constexpr unsigned bits = integer | raw_byte;

const StandardOperation standard_operations[] = {
    {MPI_SUM, "MPI_SUM", ordered | complex_number, sum},
    {MPI_PROD, "MPI_PROD", ordered | complex_number, product},
    {MPI_MIN, "MPI_MIN", ordered, minimum},
    {MPI_MAX, "MPI_MAX", ordered, maximum},
    {MPI_BAND, "MPI_BAND", bits, bitwise_and},
    {MPI_BOR, "MPI_BOR", bits, bitwise_or},
    {MPI_BXOR, "MPI_BXOR", bits, bitwise_xor},
    {MPI_LAND, "MPI_LAND", integer | logical, logical_and},
    {MPI_LOR, "MPI_LOR", integer | logical, logical_or},
    {MPI_LXOR, "MPI_LXOR", integer | logical, logical_xor},
    {MPI_MINLOC, "MPI_MINLOC", value_and_index, minimum_with_index},
    {MPI_MAXLOC, "MPI_MAXLOC", value_and_index, maximum_with_index},
    {MPI_REPLACE, "MPI_REPLACE", no_family},
    {MPI_NO_OP, "MPI_NO_OP", no_family}};

bool predefine_operations() {
  for (const StandardOperation &standard : standard_operations)
    make<Op>(standard)->predefine(standard.handle);
  return true;
}

[[maybe_unused]] const bool operations_are_predefined = predefine_operations();

layout::Kernel kernel_for(const StandardOperation &standard, const BasicType *type) {
  if (standard.families == no_family)
    fail(MPI_ERR_OP, "op is {}, which is only for one-sided accumulation", standard.name);
  if (type == nullptr)
    fail(MPI_ERR_OP, "op is {}, which is not defined on derived datatypes", standard.name);
  const layout::Kernel kernel = (standard.families & type->family) != 0
                                    ? layout::find_kernel(standard.arithmetic, type->scalar)
                                    : nullptr;
  if (kernel == nullptr)
    fail(MPI_ERR_OP, "op is {}, which is not defined on {}", standard.name, type->name);
  return kernel;
}

constexpr Count scratch_bytes = Count{64} * 1024;

} // namespace

Op::Op(const StandardOperation &standard)
    : Object(kind), standard_(&standard), commutative_(standard.families != no_family),
      name_(standard.name), number_(1 + (&standard - standard_operations)) {}

void Op::choose_kernel(const Datatype &type) {
  latest_kernel_ = standard_ != nullptr ? kernel_for(*standard_, type.basic()) : apply_function;
  latest_type_ = type.basic();
}

// The program's function overwrites its right operand. Operands are never swapped, even if it is
// said to commute: one that breaks ties by order must still give all ranks the same answer.
void Op::apply_function(const weft_reduction *self, const void *left, const void *right,
                        void *result, int64_t count) {
  const auto &reduction = static_cast<const Reduction &>(*self);
  const UserFunction &function = reduction.op->function_;
  Datatype &type = *reduction.type;
  if (count == 0) return;
  const Buffer rights = type.buffer(right, count);
  const Buffer results = type.buffer(result, count);
  if (result != left) {
    copy(results, rights);
    return function(left, result, count, type);
  }
  const Count batch = std::min(count, 1 + scratch_bytes / (1 + std::abs(type.extent())));
  const Scratch scratch(type.buffer(nullptr, batch));
  for (Count done = 0; done < count; done += batch) {
    const Buffer part = slice(results, done, std::min(batch, count - done));
    copy(scratch, slice(rights, done, part.count));
    function(part.base, scratch.base, part.count, type);
    copy(part, scratch);
  }
}

void op_free(Op &op) {
  if (op.is_predefined()) fail(MPI_ERR_OP, "op is predefined, and cannot be freed");
}

void reduce_local(const void *in, void *inout, Count count, Datatype &type, Op &op) {
  const auto operand = [&](const void *base, const char *name) {
    const Buffer buffer = checked_data(base, count, type, {name, "count", "datatype"}).buffer;
    bounded_memory::require_inside(buffer, name);
    return buffer;
  };
  const std::array operands{operand(in, "inbuf"), operand(inout, "inoutbuf")};
  const auto &[left, right] = operands;
  const Reduction reduction = op.bind(type);
  if (count > 0 && in == inout && in != MPI_BOTTOM)
    fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same buffer");
  if (!left.layout->on_device && !right.layout->on_device)
    return reduction.apply(&reduction, in, inout, inout, count);

  HostMirror mirror(operands, {&right, 1}, HostMirror::Form::same_layout);
  mirror.fetch_inputs();
  mirror.raise_failure(nullptr);
  combine(reduction, mirror.mirrored(left), mirror.mirrored(right), mirror.mirrored(right));
  mirror.store_outputs();
  mirror.raise_failure(nullptr);
}

} // namespace weft::mpi
