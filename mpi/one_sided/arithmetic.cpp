#include "mpi/one_sided/arithmetic.hpp"

#include "framework/memory/reduce.hpp"
#include "mpi/arguments.hpp"

#include <weft/osc.hpp>

#include <bit>
#include <unordered_map>

namespace weft::mpi {
namespace {

// An arithmetic's id combines the predefined handles of its operation and type, which are small.
constexpr std::uint32_t handle_limit = detail::predefined_limit;

std::uint32_t number_of(const void *handle) { return reinterpret_cast<std::uintptr_t>(handle); }
const void *handle_numbered(std::uintptr_t number) { return reinterpret_cast<void *>(number); }

struct Arithmetic : weft_arithmetic {
  const Datatype *element;
  layout::Kernel kernel;
};

// For elements that are misaligned, or that have padding in memory but none when packed.
[[gnu::noinline]] void reduce_in_copies(const weft_arithmetic *self, void *elements,
                                        const void *operands, std::size_t size) {
  const auto &arithmetic = static_cast<const Arithmetic &>(*self);
  constexpr Count room_bytes = 2048;
  alignas(64) std::array<std::byte, room_bytes> left_room, right_room;
  const Count batch = room_bytes / arithmetic.element->extent();
  const Buffer left = arithmetic.element->buffer(left_room.data(), batch);
  const Buffer right = arithmetic.element->buffer(right_room.data(), batch);
  for (std::size_t done = 0; done < size; done += size_of(left)) {
    const std::size_t part = std::min(size_of(left), size - done);
    void *place = static_cast<std::byte *>(elements) + done;
    weft_unpack(&left, 0, static_cast<const std::byte *>(operands) + done, part);
    weft_unpack(&right, 0, place, part);
    arithmetic.kernel(nullptr, left.base, right.base, right.base,
                      static_cast<Count>(part / self->element_size));
    weft_pack(&right, 0, place, part);
  }
}

// Reduces dense elements in place. Their size is a power of two, so a shift counts them.
void reduce(const weft_arithmetic *self, void *elements, const void *operands, std::size_t size) {
  const auto &arithmetic = static_cast<const Arithmetic &>(*self);
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(elements) | reinterpret_cast<std::uintptr_t>(operands);
  if ((addresses & (arithmetic.element->map().alignment - 1)) != 0)
    return reduce_in_copies(self, elements, operands, size);
  arithmetic.kernel(nullptr, operands, elements, elements,
                    static_cast<Count>(size >> std::countr_zero(self->element_size)));
}

// Most updates add to one counter, for which a vector loop is a detour.
template <class Word>
void add(const weft_arithmetic *self, void *elements, const void *operands, std::size_t size) {
  if (size != sizeof(Word)) return reduce(self, elements, operands, size);
  Word sum = 0, term = 0;
  std::memcpy(&sum, elements, size);
  std::memcpy(&term, operands, size);
  sum += term;
  std::memcpy(elements, &sum, size);
}

void replace(const weft_arithmetic *, void *elements, const void *operands, std::size_t size) {
  osc::move_bytes(elements, operands, size);
}

Arithmetic bind(std::uint32_t id, Op &op, Datatype &element) {
  Arithmetic arithmetic{{id, static_cast<std::uint32_t>(element.size()), nullptr}, &element};
  if (op.handle() == MPI_REPLACE) {
    arithmetic.apply = replace;
  } else if (op.handle() != MPI_NO_OP) {
    arithmetic.kernel = op.bind(element).apply;
    arithmetic.apply = element.layout().dense ? reduce : reduce_in_copies;
    if (op.handle() == MPI_SUM && (element.basic()->family & integer) != 0) {
      if (element.size() == 4) arithmetic.apply = add<std::uint32_t>;
      if (element.size() == 8) arithmetic.apply = add<std::uint64_t>;
    }
  }
  return arithmetic;
}

[[gnu::noinline]] const Arithmetic &look_up(std::uint32_t id) {
  static auto &known = *new std::unordered_map<std::uint32_t, Arithmetic>;
  if (const auto found = known.find(id); found != known.end()) return found->second;
  Op &op = checked<Op>(handle_numbered(id / handle_limit % handle_limit), "op");
  Datatype &element = checked<Datatype>(handle_numbered(id % handle_limit), "datatype");
  return known.emplace(id, bind(id, op, element)).first->second;
}

// A target gets only an id with each update, and origins repeat theirs, so the latest is
// remembered.
const Arithmetic &with_id(std::uint32_t id) {
  static const Arithmetic *latest = nullptr;
  if (latest == nullptr || latest->id != id) latest = &look_up(id);
  return *latest;
}

} // namespace

decltype(detail::latest_arithmetic) detail::latest_arithmetic;

const BasicType *element_of(const Datatype &type) { return type.element(); }

const weft_arithmetic &detail::look_up_arithmetic(Op &op, const BasicType *element) {
  if (!op.is_predefined()) fail(MPI_ERR_OP, "op is the program's own, but must be predefined");
  if (element == nullptr && op.handle() != MPI_REPLACE && op.handle() != MPI_NO_OP)
    fail(MPI_ERR_TYPE, "target_datatype is not made of one predefined type");
  const Arithmetic &found = with_id(number_of(op.handle()) * handle_limit +
                                    number_of(element != nullptr ? element->handle : MPI_BYTE));
  if (element != nullptr) latest_use_of(op.handle()) = {op.handle(), element->handle, &found};
  return found;
}

const weft_arithmetic *find_arithmetic(std::uint32_t id) try {
  return id < handle_limit * handle_limit ? &with_id(id) : nullptr;
} catch (const Error &) {
  return nullptr;
}

} // namespace weft::mpi
