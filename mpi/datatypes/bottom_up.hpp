// Computes something for a datatype from the same for its parts, without recursion.
#pragma once

#include <unordered_map>
#include <vector>

namespace weft::mpi {

// `list_parts(type, visit)` calls `visit` with each type whose result `type` needs.
// `compute(type, results)` returns its result, and finds theirs in a map by address.
// Each type is computed once, however many others are made from it.
template <class Result, class Type, class ListParts, class Compute>
Result bottom_up(Type &outermost, ListParts list_parts, Compute compute) {
  std::unordered_map<Type *, Result> results;
  std::vector<Type *> waiting{&outermost};
  while (!waiting.empty()) {
    Type *type = waiting.back();
    if (results.contains(type)) {
      waiting.pop_back();
      continue;
    }
    list_parts(*type, [&](Type &part) {
      if (!results.contains(&part)) waiting.push_back(&part);
    });
    if (waiting.back() == type) results.emplace(type, compute(*type, results));
  }
  return results.at(&outermost);
}

} // namespace weft::mpi
