// Fortran's handles are integers. Each class converts to an argument of one C call, and its
// destructor hands the result to Fortran.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/bindings/fortran/symbols.hpp"
#include "mpi/bindings/translation/translation.hpp"

namespace weft::mpi::fortran {

template <Kind kind> WEFT_SHARED abi::Handle<kind> handle(int integer) {
  return abi::from_integer<kind>(integer);
}

template <Kind kind> int integer_of(Object &object) {
  return abi::outward_integer(kind, object.handle());
}

template <Kind kind> abi::Handle<kind> null() {
  if constexpr (abi::is_standard)
    return static_cast<abi::Handle<kind>>(null_handle(kind));
  else
    return abi::AsHandle<kind>::null();
}

template <Kind kind> class NewHandle {
public:
  explicit NewHandle(int *integer) : integer_(integer) {}
  WEFT_SHARED ~NewHandle() { *integer_ = abi::to_integer<kind>(handle_); }

  operator abi::Handle<kind> *() { return &handle_; }

private:
  int *integer_;
  abi::Handle<kind> handle_ = null<kind>();
};

template <Kind kind> class ChangedHandle {
public:
  explicit ChangedHandle(int *integer) : integer_(integer), before_(handle<kind>(*integer)) {}
  WEFT_SHARED ~ChangedHandle() {
    if (handle_ != before_) *integer_ = abi::to_integer<kind>(handle_);
  }

  operator abi::Handle<kind> *() { return &handle_; }

private:
  int *integer_;
  abi::Handle<kind> before_, handle_ = before_;
};

// The same conversions, for a call that goes straight to the core, past the ABI's C entry point.
namespace core {

template <Kind kind> abi::StandardHandle<kind> handle(int integer) {
  return static_cast<abi::StandardHandle<kind>>(abi::inward_integer(kind, integer));
}

template <Kind kind> HandleArray handles(const int *integers) {
  return {integers, [](const void *array, Count index) -> const void * {
            return handle<kind>(static_cast<const int *>(array)[index]);
          }};
}

template <Kind kind> class NewHandle {
public:
  explicit NewHandle(int *integer) : integer_(integer) {}
  WEFT_SHARED ~NewHandle() { *integer_ = abi::outward_integer(kind, handle_); }

  operator abi::StandardHandle<kind> *() { return &handle_; }

private:
  int *integer_;
  abi::StandardHandle<kind> handle_ = static_cast<abi::StandardHandle<kind>>(null_handle(kind));
};

} // namespace core
} // namespace weft::mpi::fortran
