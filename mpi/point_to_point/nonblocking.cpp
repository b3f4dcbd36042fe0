// Nonblocking and persistent sends and receives.
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/transfer_request.hpp"

namespace weft::mpi {
namespace {

Ref<Request> prepared(weft_transfer_kind kind, const Data &data, int rank, int tag, Comm &comm) {
  return make<TransferRequest>(kind, data, rank, tag, comm, Request::Life::persistent);
}

} // namespace

Request &start_send(const Data &data, int dest, int tag, Comm &comm) {
  return TransferRequest::started(WEFT_SEND, data, dest, tag, comm);
}

Request &issend(const Data &data, int dest, int tag, Comm &comm) {
  return TransferRequest::started(WEFT_SEND_SYNCHRONOUS, data, dest, tag, comm);
}

Request &imrecv(const Data &data, Message &message) { return *new TransferRequest(data, message); }

Ref<Request> send_init(const Data &data, int dest, int tag, Comm &comm) {
  return prepared(WEFT_SEND, data, dest, tag, comm);
}

Ref<Request> ssend_init(const Data &data, int dest, int tag, Comm &comm) {
  return prepared(WEFT_SEND_SYNCHRONOUS, data, dest, tag, comm);
}

Ref<Request> recv_init(const Data &data, int source, int tag, Comm &comm) {
  return prepared(WEFT_RECEIVE, data, source, tag, comm);
}

} // namespace weft::mpi
