// Functions of the program that MPI calls.
#pragma once

#include "mpi/object.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

class Datatype;

using ProgramFunction = void (*)();

template <class Signature> struct Callback;

// The program's function, with the trampoline of the ABI that registered it. The trampoline turns
// objects into that ABI's handles, and stands in for constants such as MPI_COMM_DUP_FN.
template <class Result, class... Arguments> struct Callback<Result(Arguments...)> {
  Result (*trampoline)(ProgramFunction, Arguments...) = nullptr;
  ProgramFunction function = nullptr;

  Result operator()(Arguments... arguments) const { return trampoline(function, arguments...); }
  explicit operator bool() const { return trampoline != nullptr; }
};

// Those that return int return an error code.
using AttributeCopy =
    Callback<int(Object &owner, int keyval, void *extra, void *value, void *&copy, bool &keep)>;
using AttributeDelete = Callback<int(Object &owner, int keyval, void *value, void *extra)>;
using ErrorCallback = Callback<void(Object &on, int &code)>;
using UserFunction = Callback<void(const void *in, void *inout, Count count, Datatype &type)>;
using RequestQuery = Callback<int(void *extra, MPI_Status &status)>;
using RequestFree = Callback<int(void *extra)>;
using RequestCancel = Callback<int(void *extra, bool complete)>;

} // namespace weft::mpi
#pragma GCC visibility pop
