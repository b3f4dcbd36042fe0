#include "send_queue.hpp"

#include <weft/params.hpp>

namespace weft::btl_openib {
namespace {

Counter rdma_requests{"rdma_requests", "RDMA reads and writes posted."};

} // namespace

void SendQueue::establish(const QueuePair &pair) {
  pair_ = pair;
  piece_.lkey = adapter().buffer_key();
  inline_space_.resize(std::max(pair.inline_size, 1U));
}

void SendQueue::copy(ibv_wr_opcode direction, const Stretch &stretch, std::size_t &in_flight) {
  ibv_sge piece{reinterpret_cast<std::uintptr_t>(stretch.local), stretch.size, stretch.local_key};
  ibv_send_wr request{.sg_list = &piece, .num_sge = 1, .opcode = direction};
  request.wr.rdma = {stretch.remote, stretch.remote_key};
  ++in_flight;
  post(request, {.signalled = true, .in_flight = &in_flight});
  rdma_requests += 1;
  weft_stay_awake();
}

void SendQueue::on_refusal(int error) {
  failure_.report("cannot post a work request: " + in_words(error));
}

void SendQueue::on_work_done(const ibv_wc &completion) {
  // A failed link keeps its places in the completion queue, which its flushed requests may take.
  if (completion.status != IBV_WC_SUCCESS) return failure_.report_soon(completion.status);
  for (bool signalled = false; !signalled && !work_.empty(); work_.pop_front()) {
    const Work &work = work_.front();
    signalled = work.signalled;
    --adapter().in_flight;
    if (work.buffer != nullptr) {
      adapter().give_send_buffer(work.buffer);
      --held_buffers_;
    }
    if (work.in_flight != nullptr) --*work.in_flight;
  }
}

} // namespace weft::btl_openib
