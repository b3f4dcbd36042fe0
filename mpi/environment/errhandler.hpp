#pragma once

#include "mpi/callbacks.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

// What happens when a call fails. The predefined ones exist from the moment the library is loaded.
class Errhandler : public Object {
public:
  static constexpr Kind kind = Kind::errhandler;
  enum class Action : std::uint8_t { end_job, return_code, call_back };

  explicit Errhandler(Action action) : Object(kind), action_(action) {}
  // The program's own, which only objects of the kind `target` may use.
  Errhandler(Kind target, ErrorCallback callback)
      : Object(kind), action_(Action::call_back), target_(target), callback_(callback) {}

  // MPI_ERRORS_ARE_FATAL, which is also in force before MPI_Init and after MPI_Finalize.
  static Errhandler &initial();

  bool suits(Kind target) const { return action_ != Action::call_back || target == target_; }

  // `on` is null if the error belongs to no object; `call` names the call that failed.
  void invoke(Object *on, int code, const char *call);

private:
  Action action_;
  Kind target_ = Kind::destroyed;
  ErrorCallback callback_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
