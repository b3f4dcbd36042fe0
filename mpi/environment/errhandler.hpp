#pragma once

#include "mpi/callbacks.hpp"

#include <string_view>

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

  // The handler of the predefined communicators, which also applies while they do not exist. It is
  // MPI_ERRORS_ARE_FATAL unless the job that spawned this process asked for another.
  static Errhandler &initial();
  static std::string_view initial_name();

  // Fails unless objects of the kind `target` may use this handler.
  void require_suits(Kind target) const;

  bool is_programs() const { return action_ == Action::call_back; }
  // `on` is null if the error belongs to no object; `call` names the call that failed. As in other
  // libraries, the program's handler may change the code that the call returns.
  void invoke(Object *on, int &code, const char *call);

private:
  Action action_;
  Kind target_ = Kind::destroyed;
  ErrorCallback callback_;
};

// A communicator, window, file or session: its calls raise their errors on a handler of its own.
class ErrorSource : public Object {
public:
  Ref<Errhandler> errhandler;

protected:
  ErrorSource(Kind kind, Ref<Errhandler> handler) : Object(kind), errhandler(std::move(handler)) {}
};

// The object behind MPI_FILE_NULL. Its handler gets the errors that have no file, and new files
// inherit that handler.
ErrorSource &no_file();

// MPI_..._create_errhandler, MPI_..._set_errhandler and so on, for all four kinds.
template <Kind target> Ref<Errhandler> create_errhandler(ErrorCallback callback) {
  return make<Errhandler>(target, callback);
}
void set_errhandler(ErrorSource &source, Errhandler &errhandler);
inline Ref<Errhandler> get_errhandler(ErrorSource &source) { return source.errhandler; }
void call_errhandler(ErrorSource &source, int errorcode);

} // namespace weft::mpi
#pragma GCC visibility pop
