#include "mpi/object.hpp"

#include <vector>

namespace weft::mpi {

Object *detail::predefined[detail::predefined_limit];

namespace {

constexpr int first_assigned_id = detail::predefined_limit;

struct AssignedIds {
  std::vector<Object *> objects;
  std::vector<int> unused;
};

// Never destroyed: the program may still free objects from its own exit handlers.
AssignedIds &assigned() {
  static auto *const ids = new AssignedIds;
  return *ids;
}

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
  auto &[objects, unused] = assigned();
  if (unused.empty()) {
    unused.push_back(first_assigned_id + static_cast<int>(objects.size()));
    objects.push_back(nullptr);
  }
  id_ = unused.back();
  unused.pop_back();
  objects[id_ - first_assigned_id] = this;
  return id_;
}

Object *Object::with_id(int id) {
  if (id < 0) return nullptr;
  if (id < first_assigned_id) return detail::predefined[id];
  const std::size_t index = id - first_assigned_id;
  return index < assigned().objects.size() ? assigned().objects[index] : nullptr;
}

void Object::give_up_id() {
  if (is_predefined()) {
    detail::predefined[id_] = nullptr;
  } else {
    assigned().objects[id_ - first_assigned_id] = nullptr;
    assigned().unused.push_back(id_);
  }
  id_ = 0;
}

} // namespace weft::mpi
