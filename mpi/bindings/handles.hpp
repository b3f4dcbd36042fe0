// Handles as integers. Null and predefined handles are their own values.
#pragma once

#include "mpi/object.hpp"

namespace weft::mpi {

template <Kind kind> int handle_to_int(const void *handle) {
  if (Object *object = find(kind, handle)) return object->id();
  const auto value = reinterpret_cast<std::uintptr_t>(handle);
  return value < detail::predefined_limit ? static_cast<int>(value) : 0;
}

// An integer that denotes nothing gives a handle that every call refuses.
template <class Handle> Handle handle_from_int(int id) {
  if (id >= 0 && id < int{detail::predefined_limit})
    return reinterpret_cast<Handle>(static_cast<std::intptr_t>(id));
  return reinterpret_cast<Handle>(Object::with_id(id));
}

} // namespace weft::mpi
