// User-Level Failure Mitigation: the procedures of mpi-ext.h with which a program recovers.
#pragma once

#include "mpi/communicators/api.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

// health.cpp
void comm_revoke(Comm &comm);
bool comm_is_revoked(Comm &comm);
Ref<Group> comm_get_failed(Comm &comm);
int comm_ack_failed(Comm &comm, int num_to_ack);
void comm_failure_ack(Comm &comm);
Ref<Group> comm_failure_get_acked(Comm &comm);

// agreement.cpp
void comm_agree(Comm &comm, int &flag);
Ref<Request> comm_iagree(Comm &comm, int &flag);
Ref<Comm> comm_shrink(Comm &comm);
PendingComm comm_ishrink(Comm &comm);

} // namespace weft::mpi
#pragma GCC visibility pop
