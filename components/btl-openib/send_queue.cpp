#include "send_queue.hpp"

#include <weft/params.hpp>

namespace weft::btl_openib {
namespace {

Counter rdma_requests{"rdma_requests", "RDMA reads and writes posted."};

} // namespace

void SendQueue::establish(const QueuePair &pair) {
  state_ = State::open;
  pair_ = pair;
  piece_.lkey = adapter().buffer_key();
  inline_space_.resize(std::max(pair.inline_size, 1U));
}

void SendQueue::copy(ibv_wr_opcode direction, const RdmaRange &range, std::size_t &in_flight) {
  ibv_sge piece{reinterpret_cast<std::uintptr_t>(range.local), range.size, range.local_key};
  ibv_send_wr request{.sg_list = &piece, .num_sge = 1, .opcode = direction};
  request.wr.rdma = {range.remote, range.remote_key};
  ++in_flight;
  post_signalled(request, nullptr, &in_flight);
  rdma_requests += 1;
  weft_stay_awake();
}

void SendQueue::post_signalled(ibv_send_wr &request, std::byte *buffer, std::size_t *in_flight) {
  request.send_flags |= IBV_SEND_SIGNALED;
  if (post(request)) signalled_.push_back({std::exchange(unsignalled_, 0) + 1, buffer, in_flight});
}

void SendQueue::on_refusal(int error) {
  failure_.report("cannot post a work request: " + in_words(error));
}

void SendQueue::on_work_done(const ibv_wc &completion) {
  // A failed link keeps its places in the completion queue, which its flushed requests may take.
  if (completion.status != IBV_WC_SUCCESS) return failure_.report_soon(completion.status);
  const Signalled done = signalled_.front();
  signalled_.pop_front();
  depth_ -= done.requests;
  adapter().in_flight -= done.requests;
  if (done.buffer != nullptr) {
    adapter().give_send_buffer(done.buffer);
    --held_buffers_;
  }
  if (done.in_flight != nullptr) --*done.in_flight;
}

void SendQueue::send_fin() {
  if (state_ != State::stopped || !is_drained() || !is_within_depths()) return;
  state_ = State::sent_fin;
  ibv_send_wr fin{.opcode = IBV_WR_SEND_WITH_IMM};
  fin.imm_data = htonl(Fin::handler);
  post_signalled(fin, nullptr, nullptr);
}

// Unless the peer has died, only the Fin can lack its completion.
void SendQueue::disconnect() {
  if (std::exchange(state_, State::unconnected) == State::unconnected) return;
  adapter().in_flight -= std::exchange(depth_, 0);
  unsignalled_ = 0;
  for (const Signalled &lost : std::exchange(signalled_, {}))
    if (lost.buffer != nullptr) adapter().give_send_buffer(lost.buffer);
}

} // namespace weft::btl_openib
