// Keeps values under ids that a peer can name them by. An id that is stale or made up finds
// nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::endpoint {

template <class T> class IdTable {
public:
  // It may move the other values.
  std::uint64_t add(const T &value) {
    if (free_.empty()) {
      free_.push_back(static_cast<std::uint32_t>(entries_.size()));
      entries_.push_back({entries_.size(), std::nullopt});
    }
    Entry &entry = entries_[free_.back()];
    free_.pop_back();
    entry.value = value;
    return entry.id += generation;
  }

  T *find(std::uint64_t id) {
    const auto index = static_cast<std::uint32_t>(id);
    if (index >= entries_.size() || entries_[index].id != id) return nullptr;
    std::optional<T> &value = entries_[index].value;
    return value ? &*value : nullptr;
  }

  // `visit(id, value)` may remove that value.
  template <class Visit> void for_each(Visit visit) {
    for (Entry &entry : entries_)
      if (entry.value) visit(entry.id, *entry.value);
  }

  void remove(std::uint64_t id) {
    const auto index = static_cast<std::uint32_t>(id);
    entries_[index].value.reset();
    free_.push_back(index);
  }

private:
  // An id's low half is the index, and its high half counts the uses of that entry.
  static constexpr std::uint64_t generation = std::uint64_t{1} << 32U;

  struct Entry {
    std::uint64_t id;
    std::optional<T> value;
  };
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> free_;
};

} // namespace weft::endpoint
