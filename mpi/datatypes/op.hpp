// Reduction operations, and their binding to a datatype.
#pragma once

#include "mpi/callbacks.hpp"
#include "mpi/datatypes/datatype.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

class Op;
struct StandardOperation;

// What components get as a weft_reduction. It may be copied, but not sliced, and it keeps its
// operation and datatype alive.
struct Reduction : weft_reduction {
  Ref<Op> op;
  Ref<Datatype> type;
};

class Op final : public Object {
public:
  static constexpr Kind kind = Kind::op;

  explicit Op(const StandardOperation &standard);
  Op(UserFunction function, bool commutative)
      : Object(kind), function_(function), commutative_(commutative) {}

  bool commutative() const { return commutative_; }
  bool is_the_programs() const { return standard_ == nullptr; }
  // For messages; the text is static. The program's operations all have the same name and number.
  const char *name() const { return name_; }
  std::uint32_t number() const { return number_; }

  // Fails with MPI_ERR_OP if the standard does not define the operation on the type.
  Reduction bind(Datatype &type) {
    if (type.basic() != latest_type_ || latest_type_ == nullptr) [[unlikely]]
      choose_kernel(type);
    return {{latest_kernel_, &type.layout(), commutative_}, this, type};
  }

private:
  void choose_kernel(const Datatype &type);
  static void apply_function(const weft_reduction *self, const void *left, const void *right,
                             void *result, int64_t count);

  const StandardOperation *standard_ = nullptr;
  UserFunction function_;
  bool commutative_;
  const char *name_ = "an operation of the program's";
  std::uint32_t number_ = 0;

  // Programs repeat a reduction, so the latest binding is remembered.
  const BasicType *latest_type_ = nullptr;
  decltype(weft_reduction::apply) latest_kernel_ = nullptr;
};

} // namespace weft::mpi
#pragma GCC visibility pop
