// The procedures of bindings/api/sessions.api.
#pragma once

#include "mpi/communicators/group.hpp"
#include "mpi/environment/errhandler.hpp"
#include "mpi/environment/info.hpp"
#include "mpi/point_to_point/api.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

// One client of the library. The groups that descend from its process sets refer to it.
class Session : public ErrorSource {
public:
  static constexpr Kind kind = Kind::session;

  explicit Session(Errhandler &errhandler) : ErrorSource(kind, errhandler) {}

  std::shared_ptr<SendBuffer> send_buffer; // Null unless one is attached.
  std::string requested_memory_kinds;
};

// session.cpp
Ref<Session> session_init(Info *info, Errhandler &errhandler);
void session_finalize(Session &session);
Ref<Info> session_get_info(Session &session);
int session_get_num_psets(Session &session, Info *info);
void session_get_nth_pset(Session &session, Info *info, int n, int &length, char *name);
Ref<Info> session_get_pset_info(Session &session, std::string_view name);
Ref<Group> group_from_session_pset(Session &session, std::string_view name);

// point_to_point/buffered.cpp
void session_attach_buffer(Session &session, void *base, Count size);
Attachment session_detach_buffer(Session &session);
void session_flush_buffer(Session &session);
Ref<Request> session_iflush_buffer(Session &session);

} // namespace weft::mpi
#pragma GCC visibility pop
