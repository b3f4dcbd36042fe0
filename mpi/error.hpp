// Errors travel as exceptions up to the bindings, which hand them to an error handler.
#pragma once

#include "mpi/object.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace weft::mpi {

// A failed call. The message names the argument and the cause, and the bindings put the call's name
// before it.
class Error : public std::runtime_error {
public:
  Error(int code, const std::string &message, Ref<Object> on = {})
      : std::runtime_error(message), code_(code), on_(std::move(on)) {}

  // An error class, or whatever code a callback of the program returned.
  int code() const { return code_; }
  // The object whose error handler is to be called. If null, that is the call's first communicator.
  Object *on() const { return on_.get(); }
  Ref<Object> take_target() { return std::move(on_); }

  // With MPI_ERR_IN_STATUS, the code of the failed request. The program's handler gets that one.
  int code_in_status = 0;

private:
  int code_;
  Ref<Object> on_;
};

// Throws an Error: fail(MPI_ERR_RANK, "root is {}, but the communicator has {} ranks", root, size);
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline, gnu::visibility("hidden")]] void
fail(int code, fmt::format_string<Values...> format, Values... values) {
  throw Error(code, fmt::vformat(format, fmt::make_format_args(values...)));
}

// The environment chapter defines the rest.

// Whether the World Model or any session is initialised and not yet finalised.
extern bool running;
// The same, and no tool watches the calls. It is all that most calls need ask.
extern bool runs_unobserved;

// Throws an Error that says why `running` is false.
[[noreturn, gnu::cold]] void fail_not_running();

// Invokes the error handler of `on`, and returns the code for the call to return. `on` is null if
// the call has no valid communicator, or an Errhandler if the call was given one to use.
int raise_error(Object *on, int code, const char *call, const char *message,
                int code_in_status = 0);

} // namespace weft::mpi
#pragma GCC visibility pop
