// Values that a program caches on a communicator, a datatype or a window.
#pragma once

#include "mpi/callbacks.hpp"
#include "mpi/environment/held_integers.hpp"

#include <list>
#include <memory>
#include <optional>
#include <unordered_map>

#pragma GCC visibility push(default)
namespace weft::mpi {

// MPI_..._create_keyval and MPI_..._free_keyval, for objects of the kind `target`.
int create_keyval(Kind target, AttributeCopy copy, AttributeDelete remove, void *extra_state);
void free_keyval(Kind target, int &keyval);

struct Keyval;

// One object's attributes, in the order in which they were set. `owner` is always that object. The
// program's callbacks may use the attributes freely. An attribute whose delete callback fails stays
// set. The destructor runs no callbacks, so the call that frees the owner uses `clear` first.
class Attributes {
public:
  Attributes() = default;
  Attributes(const Attributes &) = delete;
  Attributes &operator=(const Attributes &) = delete;

  std::optional<void *> get(const Object &owner, int keyval) const;
  void set(Object &owner, int keyval, void *value);
  void erase(Object &owner, int keyval);

  // Deletes all of them, the latest first.
  void clear(Object &owner);

  // Gives a duplicate what the copy callbacks choose. If one fails, the duplicate keeps none.
  void copy_to(Object &owner, Attributes &copies, Object &duplicate);

private:
  struct Entry {
    std::shared_ptr<Keyval> key;
    void *value;
    std::shared_ptr<Count> integer = integer_held_by(value);
    bool being_deleted = false;
  };

  // Null if the key has no value here.
  Entry *find(const Keyval &key) const;
  void append(const std::shared_ptr<Keyval> &key, void *value);
  // Takes the key's entry out, if it has one. Only `remove` runs its delete callback.
  void unlink(const Keyval &key);
  void remove(Object &owner, const std::shared_ptr<Keyval> &key);

  std::list<Entry> entries_;
  std::unordered_map<int, std::list<Entry>::iterator> by_keyval_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
