// The conventions that the tool interface has for errors, outputs and handles.
#pragma once

#include "mpi/constants.h"

#include <cstdint>
#include <cstring>
#include <exception>
#include <map>
#include <string_view>
#include <utility>

namespace weft::mpi::tools {

// An error of the tool interface. It goes to no error handler, so it has only a code.
struct Refusal : std::exception {
  explicit Refusal(int error_code) : code(error_code) {}
  int code;
};

[[noreturn]] void refuse(int code);

// For a pointer that must not be null.
template <class T> T *required(T *pointer) {
  if (pointer == nullptr) refuse(MPI_T_ERR_INVALID);
  return pointer;
}

template <class List> auto &at(List &list, int index) {
  if (index < 0 || std::cmp_greater_equal(index, list.size())) refuse(MPI_T_ERR_INVALID_INDEX);
  return list[index];
}

// Stores an output, unless the program has declined it with a null pointer.
template <class T, class Value> void set_output(T *to, Value value) {
  if (to != nullptr) *to = static_cast<T>(value);
}

// Copies what fits in `*length` bytes, and sets that to the bytes used. With no buffer or no room,
// sets it to the bytes needed.
void set_text_output(char *to, int *length, std::string_view text);

// Weft uses no hints here. The first returns an empty info object, and the second only checks that
// the program's is valid.
void set_info_output(MPI_Info *to);
void check_info(MPI_Info info);

// The program's buffers need not be aligned.
template <class T> void store_value(void *buffer, T value) {
  std::memcpy(required(buffer), &value, sizeof value);
}
template <class T> T load_value(const void *buffer) {
  T value;
  std::memcpy(&value, required(buffer), sizeof value);
  return value;
}

// A number that no handle has had before, and that is no constant of mpi.h.
std::uintptr_t fresh_handle();

// Owns objects on behalf of the program. Since no handle is used twice, a stale one is an error.
template <class Handle, class T, int Invalid = MPI_T_ERR_INVALID_HANDLE> class HandleTable {
public:
  template <class... Arguments> Handle add(Arguments &&...arguments) {
    auto *const handle = reinterpret_cast<Handle>(fresh_handle());
    objects_.try_emplace(handle, std::forward<Arguments>(arguments)...);
    return handle;
  }

  T &operator[](Handle handle) {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) refuse(Invalid);
    return found->second;
  }

  void free(Handle &handle) {
    if (objects_.erase(handle) == 0) refuse(Invalid);
    handle = nullptr;
  }
  void clear() { objects_.clear(); }

  // Handles and their objects, oldest first.
  auto begin() { return objects_.begin(); }
  auto end() { return objects_.end(); }

private:
  std::map<Handle, T> objects_;
};

// The process's only T. It is made on first use, so that other jobs pay nothing for it, and never
// destroyed, since tools call MPI from their exit handlers.
template <class T> T &the() {
  static T &only = *new T;
  return only;
}

} // namespace weft::mpi::tools
