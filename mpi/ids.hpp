// The small integers that stand for objects where a handle cannot be an address.
#pragma once

#include "mpi/object.hpp"

#include <atomic>

#pragma GCC visibility push(default)
namespace weft::mpi {

// Gives objects the numbers from `first` on. One thread at a time may assign or give up an id,
// while any may look one up: a table that has been outgrown is kept, with the entries that it had.
class Ids {
public:
  constexpr explicit Ids(int first) : first_(first) {}

  int assign(Object &object);
  void give_up(int id);

  // Null if no object has that id.
  Object *find(int id) const {
    const auto index = static_cast<unsigned>(id) - first_;
    if (index >= size_.load(std::memory_order_acquire)) return nullptr;
    return table_.load(std::memory_order_acquire)[index].object;
  }

private:
  struct Entry {
    Object *object;
    unsigned next_unused;
  };

  void grow();

  unsigned first_;
  std::atomic<unsigned> size_ = 0;
  std::atomic<Entry *> table_ = nullptr;
  unsigned unused_ = 0; // The head of a list, which ends at size_.
};

// The ids of all objects but those that any thread may use (is_for_any_thread). The lock guards
// them.
extern Ids object_ids;

} // namespace weft::mpi
#pragma GCC visibility pop
