// The types in which the program's arguments reach the core, and the checks that they share. `name`
// is always the parameter's name in the standard, for error messages.
#pragma once

#include "mpi/error.hpp"

#include <weft/layout.h>

#include <span>

#pragma GCC visibility push(default)
namespace weft::mpi {

// The word that error messages use for an object of this kind.
const char *noun_for(Kind kind);

[[noreturn, gnu::cold]] void fail_handle(Kind kind, const void *handle, const char *name,
                                         Count index = -1);
[[noreturn, gnu::cold]] void fail_null(int code, const char *name);
[[noreturn, gnu::cold]] void fail_negative(int code, Count value, const char *name);

template <class T>
[[gnu::always_inline]] inline T &checked(const void *handle, const char *name, Count index = -1) {
  T *object = find<T>(handle);
  if (object == nullptr) fail_handle(T::kind, handle, name, index);
  return *object;
}

template <class T> T *not_null(T *pointer, const char *name, int code = MPI_ERR_ARG) {
  if (pointer == nullptr) fail_null(code, name);
  return pointer;
}

template <class Number> Number not_negative(Number value, const char *name, int code) {
  if (value < 0) fail_negative(code, value, name);
  return value;
}

// A handle that only some ranks need supply, such as the root. `get` checks it on those ranks.
template <class T> struct Later {
  const void *handle;
  const char *name;

  T &get() const { return checked<T>(handle, name); }
};

// The size of an array whose length is no argument of the call.
inline constexpr Count unknown_size = -1;

// An array of handles in the form that some ABI or language has. Only the core knows how many
// elements may be read, if any, so they are translated one by one.
struct HandleArray {
  const void *array;
  // An element's handle in the standard ABI.
  const void *(*at)(const void *array, Count index) = [](const void *handles, Count index) {
    return static_cast<const void *const *>(handles)[index];
  };
};

// An output array of error codes. Only the core knows its length, so it translates each code.
struct CodeArray {
  CodeArray(
      int *codes, int (*translate)(int) = [](int code) { return code; })
      : array(codes), outward(translate) {}

  int *array;
  int (*outward)(int code); // To the program's ABI.
};

// An array of handles. Each is checked as it is read.
template <class T> class Handles {
public:
  Handles(HandleArray handles, Count size, const char *name)
      : handles_(handles), size_(size), name_(name) {}
  Handles(const void *array, Count size, const char *name)
      : Handles(HandleArray{array}, size, name) {}

  Count size() const { return size_; }
  const void *unchecked(Count index) const {
    return handles_.at(not_null(handles_.array, name_), index);
  }
  T &operator[](Count index) const { return checked<T>(unchecked(index), name_, index); }

private:
  HandleArray handles_;
  Count size_;
  const char *name_;
};

// An array of numbers that have 32 bits in one form of the call and 64 in the other.
class Numbers {
public:
  Numbers(const std::int32_t *array, Count size, const char *name)
      : array_(array), size_(size), name_(name), wide_(false) {}
  Numbers(const std::int64_t *array, Count size, const char *name)
      : array_(array), size_(size), name_(name), wide_(true) {}

  Count size() const { return size_; }
  const char *name() const { return name_; }

  Count operator[](Count index) const {
    const void *array = not_null(array_, name_);
    return wide_ ? static_cast<const std::int64_t *>(array)[index]
                 : static_cast<const std::int32_t *>(array)[index];
  }

  // Returns the element, and fails if it is negative.
  Count count(Count index) const {
    const Count value = (*this)[index];
    if (value < 0) fail(MPI_ERR_COUNT, "{}[{}] is negative ({})", name_, index, value);
    return value;
  }

private:
  const void *array_;
  Count size_;
  const char *name_;
  bool wide_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
