// A process's receive segment has rings only for the ranks of its own job. So each guest that sends
// gets a separate segment with one ring and no cells, which the guest attaches under an id that
// this process has published.
#pragma once

#include "receiver.hpp"

#include <map>

namespace weft::btl_sm {

class GuestSegments {
public:
  struct Entry {
    Entry(weft_peer guest, weft_segment *segment, RingShape shape)
        : segment(segment), layout(segment->base, 1, shape, 0), receiver(layout, 1, guest) {}
    ~Entry() { weft_segment_release(segment); }
    Entry(const Entry &) = delete;
    Entry &operator=(const Entry &) = delete;

    weft_segment *segment;
    ReceiveSegment layout;
    Receiver receiver;
  };

  explicit GuestSegments(RingShape shape) : shape_(shape) {}

  // Makes the guest's segment at first use. Null, with weft_last_error(), if memory has run out.
  Entry *entry_of(weft_peer guest) {
    if (const auto found = entries_.find(guest); found != entries_.end()) return &found->second;
    weft_segment *segment = weft_segment_create(ReceiveSegment::size(1, shape_, 0));
    if (segment == nullptr) return nullptr;
    Entry &entry = entries_.try_emplace(guest, guest, segment, shape_).first->second;
    if (armed_) entry.receiver.arm();
    return &entry;
  }
  void forget(weft_peer guest) { entries_.erase(guest); }
  bool empty() const { return entries_.empty(); }

  // These call the same function of each guest's Receiver.
  [[gnu::noinline]] bool poll() {
    bool busy = false;
    for (auto &[guest, entry] : entries_) busy |= entry.receiver.poll();
    return busy;
  }
  void arm() {
    armed_ = true;
    for (auto &[guest, entry] : entries_) entry.receiver.arm();
  }
  void disarm() {
    armed_ = false;
    for (auto &[guest, entry] : entries_) entry.receiver.disarm();
  }

private:
  std::map<weft_peer, Entry> entries_;
  RingShape shape_;
  bool armed_ = false;
};

} // namespace weft::btl_sm
