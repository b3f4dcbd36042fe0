// Ranges of addresses, which may overlap, and a quick search for those that meet another.
#pragma once

#include <bit>
#include <cstdint>
#include <map>

namespace weft::check {

// Ranges of similar sizes are kept together and sorted by their starts. So a search looks back only
// as far as a range of that class could reach.
template <class Value> class IntervalIndex {
  struct Item {
    std::uint64_t end;
    Value value;
  };
  using Class = std::multimap<std::uint64_t, Item>;

public:
  struct Entry {
    Class *of;
    typename Class::iterator place;
    void erase() const { of->erase(place); }
  };

  // The size is not zero.
  Entry add(std::uint64_t start, std::uint64_t size, Value value) {
    Class &similar = classes_[std::bit_ceil(size)];
    return {&similar, similar.emplace(start, Item{start + size, std::move(value)})};
  }

  // The first value whose range meets this one, and which `is_wanted`; or null.
  template <class Predicate>
  const Value *find(std::uint64_t start, std::uint64_t size, Predicate is_wanted) const {
    for (const auto &[longest, similar] : classes_)
      for (auto each = similar.lower_bound(start >= longest ? start - longest + 1 : 0);
           each != similar.end() && each->first < start + size; ++each)
        if (each->second.end > start && is_wanted(each->second.value)) return &each->second.value;
    return nullptr;
  }

private:
  std::map<std::uint64_t, Class> classes_; // By the size that none in the class exceeds.
};

} // namespace weft::check
