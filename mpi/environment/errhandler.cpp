#include "mpi/environment/errhandler.hpp"

#include "framework/progress/lock.hpp"
#include "mpi/arguments.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/environment/any_thread.hpp"
#include "mpi/environment/api.hpp"
#include "mpi/environment/lifetime.hpp"
#include "mpi/fault_tolerance/health.hpp"

#include <cstdlib>

namespace weft::mpi {
namespace {

Errhandler &predefined(Errhandler::Action action, MPI_Errhandler handle) {
  auto *handler = new Errhandler(action);
  handler->predefine(handle);
  return *handler;
}

// Ending only a communicator's processes would leave the others waiting, so both end the job.
Errhandler &errors_are_fatal = predefined(Errhandler::Action::end_job, MPI_ERRORS_ARE_FATAL);
Errhandler &errors_abort = predefined(Errhandler::Action::end_job, MPI_ERRORS_ABORT);
Errhandler &errors_return = predefined(Errhandler::Action::return_code, MPI_ERRORS_RETURN);

template <Kind kind> ErrorSource &null_of() {
  struct Nothing : ErrorSource {
    Nothing() : ErrorSource(Kind::nothing, errors_return) { predefine(null_handle(kind)); }
  };
  static Nothing &only = *new Nothing;
  return only;
}

bool program_chose_for_self = false;

// The standard gives errors that belong to no object to MPI_COMM_SELF. Before MPI-4.0 they went to
// MPI_COMM_WORLD, so a program that sets no handler on MPI_COMM_SELF is taken to expect that.
Comm *catch_all() { return find<Comm>(program_chose_for_self ? MPI_COMM_SELF : MPI_COMM_WORLD); }

std::string explanation(int code, const char *call) {
  if (is_detailed(code)) return error_string(code);
  const std::string text = is_error_code(code) ? error_string(code) : "";
  return fmt::format("{}: error code {}{}{}", call, code, text.empty() ? "" : ": ", text);
}

} // namespace

std::string_view Errhandler::initial_name() {
  const char *asked_for = std::getenv("WEFT_INITIAL_ERRHANDLER");
  return asked_for != nullptr ? asked_for : "mpi_errors_are_fatal";
}

Errhandler &Errhandler::initial() {
  if (initial_name() == "mpi_errors_return") return errors_return;
  return initial_name() == "mpi_errors_abort" ? errors_abort : errors_are_fatal;
}

void Errhandler::require_suits(Kind target) const {
  if (action_ == Action::call_back && target != target_)
    fail(MPI_ERR_ERRHANDLER, "errhandler was made for a {}, not for a {}", noun_for(target_),
         noun_for(target));
}

void Errhandler::invoke(Object *on, int &code, const char *call) {
  // The callback may free the object, or give it another handler.
  const Ref<Object> object(on);
  const Ref<Errhandler> handler(*this);
  if (action_ == Action::end_job) {
    const AnyThreadLock lock(call);
    end_job(is_detailed(code) ? error_class(code) : code, "failed in " + explanation(code, call));
  }
  if (action_ != Action::call_back) return;
  if (object) return callback_(*object, code);
  // The call that failed was to make the object, and was given this handler.
  if (target_ == Kind::comm) callback_(null_of<Kind::comm>(), code);
  if (target_ == Kind::session) callback_(null_of<Kind::session>(), code);
}

int raise_error(Object *on, int code, const char *call, const char *message, int code_in_status) {
  const progress::Locked locked(call);
  note_failures_reported();
  const auto with_details = [&](int bare) {
    const AnyThreadLock lock(call);
    return detailed_code(bare, call, message);
  };
  int detailed = with_details(code);
  if (on != nullptr && on->is(Kind::errhandler)) {
    static_cast<Errhandler *>(on)->invoke(nullptr, detailed, call);
    return detailed;
  }
  auto *source = dynamic_cast<ErrorSource *>(on);
  if (source == nullptr) source = catch_all();
  Errhandler &handler = source != nullptr ? *source->errhandler : Errhandler::initial();
  int of_request = code_in_status != 0 && handler.is_programs() ? with_details(code_in_status) : 0;
  handler.invoke(source, of_request != 0 ? of_request : detailed, call);
  return detailed;
}

ErrorSource &no_file() { return null_of<Kind::file>(); }

void set_errhandler(ErrorSource &source, Errhandler &errhandler) {
  errhandler.require_suits(&source == &no_file() ? Kind::file : source.actual_kind());
  if (&source == find<Comm>(MPI_COMM_SELF)) program_chose_for_self = true;
  source.errhandler = errhandler;
}

void call_errhandler(ErrorSource &source, int errorcode) {
  const char *call = source.is(Kind::comm)      ? "MPI_Comm_call_errhandler"
                     : source.is(Kind::win)     ? "MPI_Win_call_errhandler"
                     : source.is(Kind::session) ? "MPI_Session_call_errhandler"
                                                : "MPI_File_call_errhandler";
  source.errhandler->invoke(&source, errorcode, call);
}

} // namespace weft::mpi
