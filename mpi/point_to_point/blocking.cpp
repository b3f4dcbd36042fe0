// Blocking sends and receives. Their transfers live on the stack, and they make no request.
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/transfer.hpp"

namespace weft::mpi {
namespace {

void start_and_wait(weft_transfer_kind kind, const Data &data, int dest, int tag, Comm &comm) {
  // Another thread may free the datatype or the communicator while this one waits.
  const Ref<Datatype> type(data.type);
  const Ref<Comm> kept(comm);
  Transfer transfer(kind, data.buffer, dest, tag, comm.context());
  if (!transfer.start_attended()) transfer.wait();
  transfer.require_sent();
}

} // namespace

void send_and_wait(const Data &data, int dest, int tag, Comm &comm) {
  start_and_wait(WEFT_SEND, data, dest, tag, comm);
}

void ssend(const Data &data, int dest, int tag, Comm &comm) {
  start_and_wait(WEFT_SEND_SYNCHRONOUS, data, dest, tag, comm);
}

void recv(const Data &data, int source, int tag, Comm &comm, MPI_Status *status) {
  const Ref<Datatype> type(data.type);
  const Ref<Comm> kept(comm);
  Transfer transfer(WEFT_RECEIVE, data.buffer, source, tag, comm.context());
  if (!transfer.start()) transfer.wait();
  transfer.report(status, &comm, *type);
}

void mrecv(const Data &data, MPI_Message &handle, MPI_Status *status) {
  const Ref<Datatype> type(data.type);
  const Ref<Message> message(checked<Message>(handle, "message"));
  handle = MPI_MESSAGE_NULL;
  message->drop_handle();
  Transfer transfer(data.buffer, *message);
  if (!transfer.start(*message)) transfer.wait();
  transfer.report(status, message->comm.get(), *type);
}

} // namespace weft::mpi
