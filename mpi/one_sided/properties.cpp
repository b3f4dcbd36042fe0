// What a program can ask of a window or attach to it.
#include "mpi/environment/object_name.hpp"
#include "mpi/one_sided/api.hpp"

namespace weft::mpi {
namespace {

template <class T> void *pointer_to(const T &value) { return const_cast<T *>(&value); }

int first_rank_with_memory(Win &win) {
  const std::span members = win.members();
  const auto found = std::ranges::find_if(members, &Win::Member::size);
  return found != members.end() ? static_cast<int>(found - members.begin()) : 0;
}

} // namespace

// Memory that this process cannot reach has a size of zero.
SharedMemory win_shared_query(Win &win, int rank) {
  if (win.flavor() == MPI_WIN_FLAVOR_DYNAMIC)
    fail(MPI_ERR_RMA_FLAVOR, "win is dynamic, so no memory of it is shared");
  if (rank == MPI_PROC_NULL) rank = first_rank_with_memory(win);
  const Win::Member &member = win.member(rank, "rank");
  return {win.base_of(rank) != nullptr ? member.size : 0, member.disp_unit, win.base_of(rank)};
}

Ref<Group> win_get_group(Win &win) { return win.comm().group(); }

std::string_view win_get_name(Win *win) {
  return win != nullptr ? std::string_view(win->name) : "MPI_WIN_NULL";
}

void win_set_name(Win &win, std::string_view win_name) {
  win.name = object_name(win_name);
  if (!win.name.empty()) win.comm().set_name("window " + win.name);
}

Ref<Info> win_get_info(Win &win) {
  Ref<Info> info = win.hints.as_info(win.flavor());
  win.comm().memory_assertion.describe(*info, win.comm().group());
  return info;
}

void win_set_info(Win &win, Info *info) {
  win.hints.update(info);
  win.comm().memory_assertion.update(info);
}

int win_create_keyval(AttributeCopy copy, AttributeDelete remove, void *extra_state) {
  return create_keyval(Kind::win, copy, remove, extra_state);
}

void win_free_keyval(int &keyval) { free_keyval(Kind::win, keyval); }

void win_set_attr(Win &win, int keyval, void *value) { win.attributes.set(win, keyval, value); }

std::optional<void *> win_get_attr(Win &win, int keyval) {
  static constexpr int unified = MPI_WIN_UNIFIED;
  static constexpr Count nothing = 0;
  const int rank = win.comm().rank();
  switch (keyval) {
  case MPI_WIN_BASE: return win.base_of(rank);
  case MPI_WIN_SIZE:
    return pointer_to(win.flavor() == MPI_WIN_FLAVOR_DYNAMIC ? nothing : win.members()[rank].size);
  case MPI_WIN_DISP_UNIT: return pointer_to(win.disp_unit_attribute);
  case MPI_WIN_CREATE_FLAVOR: return pointer_to(win.flavor());
  case MPI_WIN_MODEL: return pointer_to(unified);
  default: return win.attributes.get(win, keyval);
  }
}

void win_delete_attr(Win &win, int keyval) { win.attributes.erase(win, keyval); }

} // namespace weft::mpi
