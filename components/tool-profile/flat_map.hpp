// A hash table with open addressing. Each call of the program looks up its site, and most add or
// remove a request, for which std::unordered_map would cost a division and an allocation.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace weft::profile {

// `Key{}` marks a free entry, and is never found. `hash_of(key)` need not spread its bits.
template <class Key, class Value, auto hash_of> class FlatMap {
public:
  // Pointers and references to values last until the next addition or removal.
  Value *find(const Key &key) {
    Entry &entry = entries_[place_of(key)];
    return entry.key != Key{} ? &entry.value : nullptr;
  }

  // Gives the key a new, default value, in place of any that it has.
  Value &add(const Key &key) {
    if (size_ * 2 >= mask_) [[unlikely]]
      grow();
    Entry &entry = entries_[place_of(key)];
    size_ += entry.key == Key{};
    entry.key = key;
    std::destroy_at(&entry.value);
    return *std::construct_at(&entry.value);
  }

  void erase(const Key &key) {
    std::size_t gap = place_of(key);
    if (entries_[gap].key == Key{}) return;
    --size_;
    // A search stops at a free entry, so later entries move back unless that passes their homes.
    for (std::size_t next = (gap + 1) & mask_; entries_[next].key != Key{};
         next = (next + 1) & mask_)
      if (((next - home_of(entries_[next].key)) & mask_) >= ((next - gap) & mask_))
        entries_[std::exchange(gap, next)] = std::move(entries_[next]);
    entries_[gap].key = Key{};
  }

private:
  struct Entry {
    Key key{};
    Value value{};
  };

  std::size_t home_of(const Key &key) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return (hash_of(key) * golden_ratio >> 32U) & mask_;
  }

  std::size_t place_of(const Key &key) const {
    std::size_t place = home_of(key);
    while (entries_[place].key != key && entries_[place].key != Key{}) place = (place + 1) & mask_;
    return place;
  }

  [[gnu::noinline]] void grow() {
    std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(2 * entries_.size()));
    mask_ = entries_.size() - 1;
    for (Entry &entry : old)
      if (entry.key != Key{}) entries_[place_of(entry.key)] = std::move(entry);
  }

  std::size_t size_ = 0, mask_ = 63;
  std::vector<Entry> entries_ = std::vector<Entry>(mask_ + 1);
};

} // namespace weft::profile
