#include "link.hpp"

#include <weft/report.h>

namespace weft::btl_sm {

Link::Link(weft_peer peer, const Address &address, pid_t usable_pid, Lane &incoming)
    : peer_(peer), lane_index_(weft_local_index(weft_self())), address_(address),
      incoming_(incoming), memory_(peer, usable_pid) {}

Link::~Link() {
  if (segment_ != nullptr) weft_segment_release(segment_);
}

// While the segment is on its way it is the framework that will say "ready".
bool Link::connect() {
  if (segment_ == nullptr) {
    weft_log("btl", 2, "sm: dialling rank %d", weft_peer_rank(peer_));
    segment_ = weft_segment_attach(peer_, address_.inbox_id, nullptr);
  }
  if (segment_->result == WEFT_PENDING) return false;
  if (segment_->result != WEFT_OK)
    weft_fatal("rank %d is out of memory: it cannot map the %zu bytes that it shares with rank %d; "
               "raise the limit with ulimit -v",
               weft_peer_rank(weft_self()), Inbox::size(weft_local_count(), address_.shape),
               weft_peer_rank(peer_));
  inbox_.emplace(segment_->base, weft_local_count(), address_.shape);
  ring_ = RingWriter(inbox_->ring(lane_index_));
  lane_ = &inbox_->lane(lane_index_);
  lane_->sender.store(weft_self(), std::memory_order_relaxed);
  weft_log("btl", 2, "sm: connected to rank %d", weft_peer_rank(peer_));
  return true;
}

void *Link::reserve_slowly(std::size_t size) {
  if (lane_ == nullptr && !connect()) return nullptr;
  const bool gained = ring_.look_for_space();
  void *space = ring_.reserve(size);
  // An earlier refusal is still owed its answer, and attend() would no longer see the gain.
  owes_ready_ |= refused_ && gained;
  refused_ |= space == nullptr;
  return space;
}

void Link::ring_bell() {
  inbox_->ring_bell(lane_index_);
  weft_wake_peer(peer_);
}

weft_result Link::expose() {
  if (!memory_.allowed()) return WEFT_DECLINED;
  ++exposed_;
  return WEFT_OK;
}

bool Link::attend() {
  bool busy = memory_.continue_reads(incoming_.copy);
  if (exposed_ != 0 && lane_ != nullptr) busy |= memory_.help(lane_->copy);
  if (refused_ && (ring_.look_for_space() || owes_ready_)) {
    refused_ = owes_ready_ = false;
    weft_btl_ready(peer_);
    busy = true;
  }
  return busy;
}

} // namespace weft::btl_sm
