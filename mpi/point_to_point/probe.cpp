#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/transfer.hpp"

namespace weft::mpi {
namespace {

Message &message_from_nobody = []() -> Message & {
  auto *message = new Message(nullptr, nullptr);
  message->predefine(MPI_MESSAGE_NO_PROC);
  return *message;
}();

// Returns whether there is a message. `claim` is as in weft_pml::probe.
template <CallMode mode>
bool look(int source, int tag, Comm &comm, MPI_Status *status, weft_message **claim) {
  const Ref<Comm> kept(comm);
  Transfer probe(WEFT_PROBE, {nullptr, 0, weft_byte_layout()}, source, tag, comm.context());
  if (source != MPI_PROC_NULL) probe.result = WEFT_PENDING;
  const auto is_over = [&] { return probe.probe(claim) || is_interrupted(probe); };
  progress::Waiter waiter(
      is_over, [&](weft_need_visitor visit, void *context) { probe.needs(visit, context); });
  if constexpr (mode == CallMode::wait) {
    waiter.wait();
  } else {
    if (!waiter.test()) return false;
  }
  if (probe.pending()) [[unlikely]]
    probe.give_up();
  probe.report(status, &comm);
  return true;
}

template <CallMode mode>
std::optional<Ref<Message>> claim(int source, int tag, Comm &comm, MPI_Status *status) {
  const Ref<Comm> kept(comm);
  weft_message *claimed = nullptr;
  if (!look<mode>(source, tag, comm, status, &claimed)) return std::nullopt;
  return source == MPI_PROC_NULL ? message_from_nobody : make<Message>(kept, claimed);
}

} // namespace

void probe(int source, int tag, Comm &comm, MPI_Status *status) {
  look<CallMode::wait>(source, tag, comm, status, nullptr);
}

bool iprobe(int source, int tag, Comm &comm, MPI_Status *status) {
  return look<CallMode::test>(source, tag, comm, status, nullptr);
}

Ref<Message> mprobe(int source, int tag, Comm &comm, MPI_Status *status) {
  return *claim<CallMode::wait>(source, tag, comm, status);
}

std::optional<Ref<Message>> improbe(int source, int tag, Comm &comm, MPI_Status *status) {
  return claim<CallMode::test>(source, tag, comm, status);
}

} // namespace weft::mpi
