// The scalars of some data, in order.
#pragma once

#include "mpi/datatypes/named.hpp"

#include <vector>

namespace weft::mpi {

// Scalars of one type that follow each other in a signature.
struct Stretch {
  const BasicType &scalar;
  Count count;
};

// Iterates over a type signature. It unfolds one element of each level at a time, so it stays
// small.
class Signature {
public:
  Signature(const Datatype &type, Count count) {
    if (type.size() == 0 || count == 0) return;
    rest_.push_back({&type, count});
    unfold();
  }

  bool empty() const { return rest_.empty(); }
  Stretch front() const { return {*rest_.back().type->basic(), rest_.back().count}; }

  // `scalars` is at most the count of `front()`.
  void skip(Count scalars) {
    take(scalars);
    unfold();
  }

private:
  void take(Count elements) {
    rest_.back().count -= elements;
    if (rest_.back().count == 0) rest_.pop_back();
  }

  void unfold() {
    while (!empty() && !rest_.back().type->members().empty()) {
      const std::span<const Member> members = rest_.back().type->members();
      const Count elements = members.size() == 1 ? rest_.back().count : 1;
      take(elements);
      for (auto member = members.rbegin(); member != members.rend(); ++member)
        rest_.push_back({member->type, member->count * elements});
    }
  }

  std::vector<Member> rest_; // In reverse order. The last is of a scalar.
};

} // namespace weft::mpi
