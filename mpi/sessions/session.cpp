#include "framework/progress/sharing.hpp"
#include "mpi/environment/clients.hpp"
#include "mpi/environment/memory_kinds.hpp"
#include "mpi/sessions/api.hpp"
#include "mpi/sessions/process_sets.hpp"
#include "mpi/tools/lifetime.hpp"

namespace weft::mpi {
namespace {

// Threads may use different sessions at once, whatever the level of each. So they are admitted
// unless the program promises to have only one.
bool may_have_threads(const Info *info) {
  const auto level = hint(info, "thread_level");
  if (level == "MPI_THREAD_SINGLE") return false;
  if (level && level != "MPI_THREAD_FUNNELED" && level != "MPI_THREAD_SERIALIZED" &&
      level != "MPI_THREAD_MULTIPLE")
    fail(MPI_ERR_INFO_VALUE, "thread_level is \"{}\", which names no MPI_THREAD_ constant", *level);
  return true;
}

const ProcessSet &checked_set(std::string_view name) {
  if (const ProcessSet *set = process_set_named(name)) return *set;
  std::string known;
  for (const ProcessSet &set : process_sets()) known += fmt::format(" {}", set.name);
  fail(MPI_ERR_ARG, "pset_name is \"{}\", but the process sets are:{}", name, known);
}

} // namespace

Ref<Session> session_init(Info *info, Errhandler &errhandler) {
  if (may_have_threads(info)) progress::admit_threads(); // Another thread may be in a call of MPI.
  const LifetimeLock lock("MPI_Session_init");
  errhandler.require_suits(Kind::session);
  Ref<Session> session = make<Session>(errhandler);
  add_client(session.get());
  session->requested_memory_kinds = requested_memory_kinds(info);
  return session;
}

void session_finalize(Session &session) {
  if (is_original_process()) {
    tools::deliver_waiting_events();
    session_detach_buffer(session);
  }
  drop_client(&session);
}

Ref<Info> session_get_info(Session &session) {
  Ref<Info> info = make<Info>();
  info->set("thread_level",
            progress::admits_threads() ? "MPI_THREAD_MULTIPLE" : "MPI_THREAD_SINGLE");
  info->set(memory_kinds_key, supported_memory_kinds(session.requested_memory_kinds));
  return info;
}

int session_get_num_psets(Session & /*session*/, Info * /*info*/) {
  return static_cast<int>(process_sets().size());
}

void session_get_nth_pset(Session & /*session*/, Info * /*info*/, int n, int &length, char *name) {
  if (n >= std::ssize(process_sets()))
    fail(MPI_ERR_ARG, "n is {}, but there are {} process sets", n, process_sets().size());
  const std::string_view whole = process_sets()[n].name;
  if (not_negative(length, "pset_len", MPI_ERR_ARG) > 0)
    name[whole.copy(not_null(name, "pset_name"), length - 1)] = '\0';
  length = static_cast<int>(whole.size()) + 1;
}

Ref<Info> session_get_pset_info(Session & /*session*/, std::string_view name) {
  Ref<Info> info = make<Info>();
  info->set("mpi_size", std::to_string(checked_set(name).members().size()));
  return info;
}

Ref<Group> group_from_session_pset(Session &session, std::string_view name) {
  return Group::of(checked_set(name).members(), &session);
}

} // namespace weft::mpi
