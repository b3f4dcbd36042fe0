#include "mpi/object.hpp"

#include "mpi/ids.hpp"

#include <algorithm>
#include <mutex>

namespace weft::mpi {

Object *detail::predefined[detail::predefined_limit];

constinit Ids object_ids(detail::predefined_limit);

namespace {

constexpr int first_any_thread_id = 1 << 25; // MPICH's constants begin at twice this.
constinit Ids any_thread_ids(first_any_thread_id);
std::mutex any_thread_ids_mutex;

} // namespace

void Object::predefine(const void *handle) {
  id_ = static_cast<int>(reinterpret_cast<std::intptr_t>(handle));
  detail::predefined[id_] = this;
  retain();
}

void Object::withdraw() {
  give_up_id();
  // Predefined handles are never freed, so their references end here.
  references_ -= std::exchange(handles_, 0);
  release();
}

int Object::id() {
  if (id_ != 0) return id_;
  if (!is_for_any_thread(kind_)) return id_ = object_ids.assign(*this);
  const std::lock_guard lock(any_thread_ids_mutex);
  return id_ = any_thread_ids.assign(*this);
}

Object *Object::with_id(int id) {
  if (id >= 0 && id < int{detail::predefined_limit}) return detail::predefined[id];
  return id < first_any_thread_id ? object_ids.find(id) : any_thread_ids.find(id);
}

void Object::give_up_id() {
  if (is_predefined()) {
    detail::predefined[id_] = nullptr;
  } else if (id_ < first_any_thread_id) {
    object_ids.give_up(id_);
  } else {
    const std::lock_guard lock(any_thread_ids_mutex);
    any_thread_ids.give_up(id_);
  }
  id_ = 0;
}

} // namespace weft::mpi
