// Functions of the program that MPI calls.
#pragma once

#include "framework/progress/lock.hpp"
#include "mpi/object.hpp"

#include <optional>

#pragma GCC visibility push(default)
namespace weft::mpi {

class Datatype;

using ProgramFunction = void (*)();

// Whether other threads may use MPI during a callback. A callback that excludes them must not wait
// for them.
enum class Threads { admitted, excluded };

template <class Signature, Threads = Threads::admitted> struct Callback;

// The program's function, with the trampoline of the ABI that registered it. The trampoline turns
// objects into that ABI's handles, and implements constants such as MPI_COMM_DUP_FN.
template <class Result, class... Arguments, Threads threads>
struct Callback<Result(Arguments...), threads> {
  Result (*trampoline)(ProgramFunction, Arguments...) = nullptr;
  ProgramFunction function = nullptr;

  Result operator()(Arguments... arguments) const {
    const Callback copy = *this; // Another thread may free what holds this.
    std::optional<progress::Unlocked> outside;
    if (threads == Threads::admitted && progress::threads_may_overlap()) outside.emplace();
    return copy.trampoline(copy.function, arguments...);
  }
  explicit operator bool() const { return trampoline != nullptr; }
};

// Those that return int return an error code.
using AttributeCopy =
    Callback<int(Object &owner, int keyval, void *extra, void *value, void *&copy, bool &keep)>;
using AttributeDelete = Callback<int(Object &owner, int keyval, void *value, void *extra)>;
using ErrorCallback = Callback<void(Object &on, int &code)>;
// A reduction's function runs in the midst of a collective, so it keeps the lock.
using UserFunction =
    Callback<void(const void *in, void *inout, Count count, Datatype &type), Threads::excluded>;
using RequestQuery = Callback<int(void *extra, MPI_Status &status)>;
using RequestFree = Callback<int(void *extra)>;
using RequestCancel = Callback<int(void *extra, bool complete)>;
using DatarepExtent = Callback<int(Datatype &type, Count &file_extent, void *extra)>;
// Empty for MPI_CONVERSION_FN_NULL.
using DatarepConversion = Callback<int(void *user_buffer, Datatype &type, Count count,
                                       void *file_buffer, Count position, void *extra)>;

} // namespace weft::mpi
#pragma GCC visibility pop
