// The messages from one peer that have arrived, and wait for a poll to deliver them.
#pragma once

#include "adapter.hpp"

#include <weft/btl.h>
#include <weft/host.h>

#include <deque>
#include <utility>

namespace weft::btl_openib {

class ArrivalQueue {
public:
  explicit ArrivalQueue(weft_peer peer) : peer_(peer) {}

  bool empty() const { return arrivals_.empty(); }
  std::size_t stashed_bytes() const { return stashed_bytes_; }

  void add(Adapter &adapter, std::byte *buffer, std::uint32_t size, weft_handler_id handler) {
    arrivals_.push_back({&adapter, buffer, size, handler});
  }

  // Returns whether there was a message.
  bool give_turn() {
    constexpr int longest_turn = 64;
    if (arrivals_.empty()) return false;
    for (int count = 0; count < longest_turn && !arrivals_.empty(); ++count) {
      const Arrival arrival = std::move(arrivals_.front());
      arrivals_.pop_front();
      const weft_turn turn = weft_btl_deliver(peer_, arrival.handler, arrival.bytes, arrival.size);
      if (arrival.stash)
        stashed_bytes_ -= sizeof(Arrival) + arrival.size;
      else
        arrival.adapter->repost(arrival.bytes);
      if (turn == WEFT_TURN_ENDS) break;
    }
    return true;
  }

  // Moves the messages to the heap, and their buffers back to the receive queue.
  void stash() {
    for (auto arrival = arrivals_.rbegin(); arrival != arrivals_.rend() && !arrival->stash;
         ++arrival) {
      arrival->stash = std::make_unique_for_overwrite<std::byte[]>(arrival->size);
      weft_memmove(arrival->stash.get(), arrival->bytes, arrival->size);
      arrival->adapter->repost(std::exchange(arrival->bytes, arrival->stash.get()));
      stashed_bytes_ += sizeof(Arrival) + arrival->size;
    }
  }

private:
  struct Arrival {
    Adapter *adapter; // The owner of the buffer at `bytes`, until the message is stashed.
    std::byte *bytes;
    std::uint32_t size;
    weft_handler_id handler;
    std::unique_ptr<std::byte[]> stash;
  };

  weft_peer peer_;
  std::deque<Arrival> arrivals_;
  std::size_t stashed_bytes_ = 0;
};

} // namespace weft::btl_openib
