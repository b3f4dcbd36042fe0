// The helpers that the generated calls use to check arguments and to store results.
#pragma once

#include "framework/progress/lock.hpp"
#include "mpi/arguments.hpp"
#include "mpi/callbacks.hpp"
#include "mpi/environment/any_thread.hpp"

#include <string_view>

namespace weft::mpi::bindings {

// Hands the exception being handled to the error handler of `handle`, or of the object that the
// exception names. Returns the call's error code.
[[gnu::cold, gnu::visibility("default")]] int raise_current(const char *call, Kind kind,
                                                            const void *handle);

// ---- From the program ----

template <class T> T *checked_or_null(const void *handle, const char *name) {
  return handle == null_handle(T::kind) ? nullptr : &checked<T>(handle, name);
}

template <class T> T &checked_to_free(const void *handle, const char *name) {
  T &object = checked<T>(handle, name);
  if (!object.has_handle()) fail_handle(T::kind, handle, name);
  return object;
}

template <class Function> Function checked_function(Function callback, const char *name) {
  not_null(callback.function, name);
  return callback;
}

template <class T> std::span<T> checked_span(T *array, Count size, const char *name, int code) {
  if (size < 0) fail(MPI_ERR_ARG, "the length of {} is negative ({})", name, size);
  if (size > 0) not_null(array, name, code);
  return {array, static_cast<std::size_t>(size)};
}

// ---- To the program ----

template <class To, class From> void store(To *to, const From &value) {
  if constexpr (std::is_same_v<To, int> && sizeof(From) > sizeof(To))
    *to = std::in_range<int>(value) ? static_cast<int>(value) : MPI_UNDEFINED;
  else
    *to = static_cast<To>(value);
}

template <class Handle> void store_handle(Handle *to, Object &object) {
  // A program need not free its handles. Giving an object an id lists it in a table, so that leak
  // checkers do not report it. That would slow requests down, and sessions are listed elsewhere and
  // do not hold the lock here.
  if constexpr (!std::is_same_v<Handle, MPI_Request> && !std::is_same_v<Handle, MPI_Session>)
    object.id();
  object.add_handle();
  if constexpr (std::is_same_v<Handle, MPI_Request>) // None is predefined.
    *to = reinterpret_cast<Handle>(&object);
  else
    *to = static_cast<Handle>(object.handle());
}

template <class Handle, class T> void store_handle(Handle *to, T *object) {
  if (object != nullptr)
    store_handle(to, *object);
  else
    *to = static_cast<Handle>(null_handle(T::kind));
}

template <class Handle, class T> void store_handle(Handle *to, const Ref<T> &object) {
  store_handle(to, object.get());
}

template <class Handle, class Objects>
void store_handles(Handle *to, Count room, const char *name, const Objects &objects) {
  if (std::cmp_greater(objects.size(), room))
    fail(MPI_ERR_ARG, "{} has room for {} handles, but {} are due", name, room, objects.size());
  for (const auto &object : objects) store_handle(not_null(to++, name), object);
}

// `room` includes the terminator. `length` may be null.
void store_string(char *to, std::size_t room, int *length, std::string_view text);

template <class Handle, class T> void free_handle(Handle *handle, T &object) {
  *handle = static_cast<Handle>(null_handle(T::kind));
  object.drop_handle();
}

} // namespace weft::mpi::bindings
