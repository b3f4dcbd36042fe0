#include "mpi/environment/errhandler.hpp"

#include "framework/progress/engine.hpp"
#include "mpi/arguments.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/environment/any_thread.hpp"
#include "mpi/environment/api.hpp"
#include "mpi/environment/lifetime.hpp"

namespace weft::mpi {
namespace {

Errhandler &predefined(Errhandler::Action action, MPI_Errhandler handle) {
  auto *handler = new Errhandler(action);
  handler->predefine(handle);
  return *handler;
}

// Ending only a communicator's processes would leave the others waiting, so both end the job.
Errhandler &errors_are_fatal = predefined(Errhandler::Action::end_job, MPI_ERRORS_ARE_FATAL);
[[maybe_unused]] Errhandler &errors_abort =
    predefined(Errhandler::Action::end_job, MPI_ERRORS_ABORT);
[[maybe_unused]] Errhandler &errors_return =
    predefined(Errhandler::Action::return_code, MPI_ERRORS_RETURN);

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

Errhandler &Errhandler::initial() { return errors_are_fatal; }

void Errhandler::invoke(Object *on, int code, const char *call) {
  // The callback may free the object, or give it another handler.
  const Ref<Object> object(on);
  const Ref<Errhandler> handler(*this);
  if (action_ == Action::end_job) {
    const AnyThread lock(call);
    end_job(is_detailed(code) ? error_class(code) : code, "failed in " + explanation(code, call));
  }
  if (action_ == Action::call_back && object) callback_(*object, code);
}

int raise_error(Object *on, int code, const char *call, const char *message) {
  const progress::Inside inside(call);
  const int detailed = [&] {
    const AnyThread lock(call);
    return detailed_code(code, call, message);
  }();
  if (on != nullptr && on->is(Kind::errhandler)) {
    static_cast<Errhandler *>(on)->invoke(nullptr, detailed, call);
    return detailed;
  }
  Comm *comm = on != nullptr && on->is(Kind::comm) ? static_cast<Comm *>(on) : catch_all();
  (comm != nullptr ? *comm->errhandler : Errhandler::initial()).invoke(comm, detailed, call);
  return detailed;
}

Ref<Errhandler> comm_create_errhandler(ErrorCallback callback) {
  if (callback.function == nullptr) fail_null(MPI_ERR_ARG, "comm_errhandler_fn");
  return make<Errhandler>(Kind::comm, callback);
}

void comm_set_errhandler(Comm &comm, Errhandler &errhandler) {
  if (!errhandler.suits(Kind::comm))
    fail(MPI_ERR_ERRHANDLER, "errhandler was not made for communicators");
  if (&comm == &Comm::self()) program_chose_for_self = true;
  comm.errhandler = errhandler;
}

Ref<Errhandler> comm_get_errhandler(Comm &comm) { return comm.errhandler; }

void comm_call_errhandler(Comm &comm, int errorcode) {
  comm.errhandler->invoke(&comm, errorcode, "MPI_Comm_call_errhandler");
}

} // namespace weft::mpi
