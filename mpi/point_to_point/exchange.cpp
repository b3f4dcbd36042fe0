// A send and a receive in one call.
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/transfer.hpp"

namespace weft::mpi {
namespace {

struct Half {
  Data data;
  int rank, tag;
};

// The request of MPI_Isendrecv. With `replacing`, both halves name one buffer, so a copy is sent.
class Exchange final : public Request {
public:
  Exchange(const Half &out, const Half &in, Comm &comm, bool replacing)
      : Request(comm), send_type_(out.data.type), receive_type_(in.data.type),
        copy_(replacing ? std::make_optional<PackedCopy>(out.data.buffer) : std::nullopt),
        send_(*this, WEFT_SEND, copy_ ? copy_->buffer() : out.data.buffer, out.rank, out.tag,
              comm.context()),
        receive_(*this, WEFT_RECEIVE, in.data.buffer, in.rank, in.tag, comm.context()) {}

  void start() override {
    begin();
    for (auto *half : {&send_, &receive_}) {
      half->call_at_end();
      if (half->start())
        end_half();
      else if (half->needs_polls())
        advance_asynchronously();
    }
  }
  // The status describes the receive, so the send is cancelled only if the receive is.
  void cancel() override {
    receive_.cancel();
    if (receive_.result == WEFT_CANCELLED) send_.cancel();
  }
  void needs(weft_need_visitor visit, void *context) override {
    send_.needs(visit, context);
    receive_.needs(visit, context);
  }
  void abandon() override {
    is_abandoned_ = true;
    if (!pending() && !was_reported_) receive_.end_job_if_failed();
  }
  void report(MPI_Status *status) override {
    was_reported_ = true;
    send_.device_failures.raise(send_.buffer, owner());
    receive_.report(status, owner(), *receive_type_);
    if (send_.result != WEFT_CANCELLED) send_.require_sent(owner());
  }

private:
  void end_half() {
    if (++halves_ended_ < 2) return;
    if (is_abandoned_) receive_.end_job_if_failed();
    complete();
  }

  Ref<Datatype> send_type_, receive_type_;
  std::optional<PackedCopy> copy_;
  CallingTransfer<Exchange, &Exchange::end_half> send_, receive_;
  int halves_ended_ = 0;
  bool is_abandoned_ = false, was_reported_ = false;
};

Ref<Request> start_exchange(const Half &out, const Half &in, Comm &comm, bool replacing) {
  auto exchange = make<Exchange>(out, in, comm, replacing);
  exchange->start();
  return exchange;
}

// The blocking exchange, for a send that could not complete at once.
void exchange_and_wait(const weft_buffer &out, int dest, int send_tag, const Half &in, Comm &comm,
                       MPI_Status *status) {
  const Ref<Datatype> type(in.data.type);
  const Ref<Comm> kept(comm);
  Transfer send(WEFT_SEND, out, dest, send_tag, comm.context());
  Transfer receive(WEFT_RECEIVE, in.data.buffer, in.rank, in.tag, comm.context());
  send.start_attended();
  receive.start();
  progress::Waiter(
      [&] { return !send.pending() && (!receive.pending() || is_interrupted(receive)); },
      [&](weft_need_visitor visit, void *context) {
        send.needs(visit, context);
        receive.needs(visit, context);
      })
      .wait();
  if (receive.pending()) receive.give_up();
  send.require_sent();
  receive.report(status, &comm, *type);
}

} // namespace

void sendrecv(const Data &out, int dest, int send_tag, const Data &in, int source, int receive_tag,
              Comm &comm, MPI_Status *status) {
  if (send_at_once(out.buffer, dest, send_tag, comm))
    return recv(in, source, receive_tag, comm, status);
  const Ref<Datatype> type(out.type);
  exchange_and_wait(out.buffer, dest, send_tag, {in, source, receive_tag}, comm, status);
}

void sendrecv_replace(const Data &data, int dest, int send_tag, int source, int receive_tag,
                      Comm &comm, MPI_Status *status) {
  if (send_at_once(data.buffer, dest, send_tag, comm))
    return recv(data, source, receive_tag, comm, status);
  const PackedCopy copy(data.buffer);
  exchange_and_wait(copy.buffer(), dest, send_tag, {data, source, receive_tag}, comm, status);
}

Ref<Request> isendrecv(const Data &out, int dest, int send_tag, const Data &in, int source,
                       int receive_tag, Comm &comm) {
  return start_exchange({out, dest, send_tag}, {in, source, receive_tag}, comm, false);
}

Ref<Request> isendrecv_replace(const Data &data, int dest, int send_tag, int source,
                               int receive_tag, Comm &comm) {
  return start_exchange({data, dest, send_tag}, {data, source, receive_tag}, comm, true);
}

} // namespace weft::mpi
