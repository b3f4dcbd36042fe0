#include "link.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

#include <arpa/inet.h>

#include <cstring>

namespace weft::btl_openib {
namespace {

Counter rdma_requests{"rdma_requests", "RDMA reads and writes posted."};

} // namespace

void Link::establish(Adapter &adapter, ibv_qp *queue_pair, std::uint32_t inline_size,
                     bool can_read) {
  adapter_ = &adapter;
  queue_pair_ = queue_pair;
  can_read_ = can_read;
  inline_space_.resize(std::max(inline_size, 1U));
  inline_size_ = inline_size;
  if (std::exchange(refused_, false)) weft_btl_ready(peer);
}

void Link::fail(const std::string &cause) {
  queue_pair_ = nullptr;
  if (!std::exchange(failed_, true))
    weft_peer_lost(peer, "openib from %s to %s: %s", local.describe().c_str(),
                   remote.describe().c_str(), cause.c_str());
}

bool Link::has_room() const {
  return queue_pair_ != nullptr && work_.size() < adapter_->limits().send_depth &&
         adapter_->in_flight < adapter_->limits().total_depth;
}

void *Link::reserve(std::size_t size) {
  if (queue_pair_ != nullptr && (!has_room() || !adapter_->has_send_buffer())) adapter_->reap();
  if (has_room() && size <= inline_size_) return inline_space_.data();
  reserved_buffer_ = has_room() ? adapter_->take_send_buffer() : nullptr;
  refused_ |= reserved_buffer_ == nullptr;
  return reserved_buffer_;
}

void Link::commit(weft_handler_id handler, std::size_t size) {
  std::byte *buffer = std::exchange(reserved_buffer_, nullptr);
  ibv_send_wr request{.opcode = IBV_WR_SEND_WITH_IMM};
  request.send_flags = buffer == nullptr && size != 0 ? IBV_SEND_INLINE : 0;
  request.imm_data = htonl(handler);
  const ibv_sge piece{reinterpret_cast<std::uintptr_t>(buffer ? buffer : inline_space_.data()),
                      static_cast<std::uint32_t>(size), adapter_->buffer_key()};
  // A buffer must come back even if nothing more is sent.
  const bool signalled =
      buffer != nullptr || adapter_->limits().must_signal(unsignalled_, adapter_->in_flight);
  post(request, piece, {.signalled = signalled, .buffer = buffer});
}

void Link::post(ibv_send_wr request, ibv_sge piece, Work work) {
  request.sg_list = &piece;
  request.num_sge = piece.length != 0 ? 1 : 0; // To some devices a length of zero means 2 GiB.
  if (work.signalled) request.send_flags |= IBV_SEND_SIGNALED;
  ibv_send_wr *refused = nullptr;
  if (const int error = ibv_post_send(queue_pair_, &request, &refused))
    return fail("cannot post a work request: " + in_words(error));
  work_.push_back(work);
  unsignalled_ = work.signalled ? 0 : unsignalled_ + 1;
  ++adapter_->in_flight;
}

void Link::on_work_done(const ibv_wc &completion) {
  if (completion.status != IBV_WC_SUCCESS)
    fail(completion.status == IBV_WC_RETRY_EXC_ERR
             ? "it does not answer, after all retries: it has died, or the link is down"
             : std::string("a send or copy failed: ") + ibv_wc_status_str(completion.status));
  for (bool signalled = false; !signalled && !work_.empty(); work_.pop_front()) {
    const Work &work = work_.front();
    signalled = work.signalled;
    --adapter_->in_flight;
    if (work.buffer != nullptr) adapter_->give_send_buffer(work.buffer);
    if (work.copy != nullptr && !failed_) work.copy->finished += work.size;
  }
}

weft_result Link::expose(void *base, std::size_t size, unsigned access, weft_key &key) {
  if (queue_pair_ == nullptr || size == 0) return WEFT_DECLINED;
  const unsigned readable = (access & WEFT_ACCESS_READ) != 0 ? IBV_ACCESS_REMOTE_READ : 0;
  const unsigned writable =
      (access & WEFT_ACCESS_WRITE) != 0 ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE : 0;
  Registration registration = adapter_->register_memory(base, size, readable | writable);
  if (!registration) return WEFT_DECLINED;
  key = registration->rkey;
  exposed_[static_cast<std::uint32_t>(key)] = std::move(registration);
  return WEFT_OK;
}

weft_result Link::copy(Adapter &adapter, weft_copy &copy, ibv_wr_opcode direction) {
  if (copy.size == 0) return WEFT_OK;
  const bool reads = direction == IBV_WR_RDMA_READ;
  if (reads && !can_read_) return WEFT_DECLINED;
  Registration registration =
      adapter.register_memory(copy.local, copy.size, reads ? IBV_ACCESS_LOCAL_WRITE : 0);
  if (!registration) return WEFT_DECLINED;
  copies_.push_back({&copy, direction, std::move(registration)});
  post_segments();
  return WEFT_PENDING;
}

void Link::post_segments() {
  for (Copy &copy : copies_)
    while (copy.posted != copy.request->size) {
      if (!has_room()) return;
      const std::size_t size = std::min(segment_size_, copy.request->size - copy.posted);
      ibv_send_wr request{.opcode = copy.direction};
      request.wr.rdma = {copy.request->remote + copy.posted,
                         static_cast<std::uint32_t>(copy.request->key)};
      const ibv_sge piece{reinterpret_cast<std::uintptr_t>(copy.request->local) + copy.posted,
                          static_cast<std::uint32_t>(size), copy.registration->lkey};
      post(request, piece, {.signalled = true, .copy = &copy, .size = size});
      copy.posted += size;
      rdma_requests += 1;
    }
}

bool Link::continue_copies() {
  post_segments();
  if (copies_.empty() || copies_.front().finished != copies_.front().request->size) return false;
  // The callback usually tells the peer, which need not wait for the registration to go.
  const Copy done = std::move(copies_.front());
  copies_.pop_front();
  done.request->done(done.request, WEFT_OK);
  return true;
}

void Link::on_receive(Adapter &adapter, const ibv_wc &completion, std::byte *buffer) {
  if (completion.status == IBV_WC_SUCCESS)
    return arrivals_.push_back({&adapter, buffer, completion.byte_len,
                                static_cast<weft_handler_id>(ntohl(completion.imm_data))});
  adapter.repost(buffer);
  fail(std::string("a receive failed: ") + ibv_wc_status_str(completion.status));
}

void Link::stash_arrivals() {
  for (auto arrival = arrivals_.rbegin(); arrival != arrivals_.rend() && !arrival->stash;
       ++arrival) {
    arrival->stash = std::make_unique_for_overwrite<std::byte[]>(arrival->size);
    std::memcpy(arrival->stash.get(), arrival->bytes, arrival->size);
    arrival->adapter->repost(std::exchange(arrival->bytes, arrival->stash.get()));
    stashed_bytes_ += sizeof(Arrival) + arrival->size;
  }
}

bool Link::give_turn() {
  constexpr int longest_turn = 64;
  if (arrivals_.empty()) return false;
  for (int count = 0; count < longest_turn && !arrivals_.empty(); ++count) {
    const Arrival arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    const weft_turn turn = weft_btl_deliver(peer, arrival.handler, arrival.bytes, arrival.size);
    if (arrival.stash)
      stashed_bytes_ -= sizeof(Arrival) + arrival.size;
    else
      arrival.adapter->repost(arrival.bytes);
    if (turn == WEFT_TURN_ENDS) break;
  }
  return true;
}

bool Link::attend() {
  bool busy = give_turn();
  if (refused_ && has_room() && adapter_->has_send_buffer()) {
    refused_ = false;
    weft_btl_ready(peer);
    busy = true;
  }
  return continue_copies() || busy;
}

} // namespace weft::btl_openib
