#pragma once

#include "mpi/object.hpp"

#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::mpi {

// Keys and values. No key occurs twice, and keys stay in the order in which they were first set.
class Info : public Object {
public:
  static constexpr Kind kind = Kind::info;
  struct Entry {
    std::string key, value;
  };

  Info() : Object(kind) {}
  explicit Info(const std::vector<Entry> &entries);

  const std::list<Entry> &entries() const { return entries_; }
  // `number` must be less than the count of entries.
  const Entry &entry(std::size_t number);

  // The view is valid until the next change.
  std::optional<std::string_view> get(std::string_view key) const;
  // Empty unless the value is "true" or "false".
  std::optional<bool> get_boolean(std::string_view key) const;

  void set(std::string_view key, std::string_view value);
  // Returns whether the key was there.
  bool erase(std::string_view key);

private:
  using Position = std::list<Entry>::iterator;
  struct Place {
    Position position;
    std::size_t number = 0; // Its index in `numbered_`, if it is there.
  };

  std::list<Entry> entries_;
  std::unordered_map<std::string_view, Place> by_key_; // The views are of the entries' own keys.
  // An index of the first entries, as far as `entry` has needed. Erasing an entry cuts it short
  // there.
  std::vector<Position> numbered_;
};

inline std::optional<std::string_view> hint(const Info *info, std::string_view key) {
  return info != nullptr ? info->get(key) : std::nullopt;
}

// A hint that is a whole number up to `largest`.
std::optional<int> number_hint(const Info *info, std::string_view key, int largest);

} // namespace weft::mpi
#pragma GCC visibility pop
