// This process's reads of one peer's memory: the reader's side of its Orders.
#pragma once

#include "order.hpp"
#include "race.hpp"
#include "remote_memory.hpp"

#include <deque>
#include <optional>
#include <span>

namespace weft::btl_sm {

class Reads {
public:
  Reads(weft_peer peer, RemoteMemory &memory, std::span<Order, orders_per_lane> orders,
        std::size_t chunk_size, std::size_t ring_bytes)
      : peer_(peer), memory_(memory), orders_(orders), chunk_size_(chunk_size), race_(ring_bytes) {}

  // As weft_btl::read.
  weft_result start(weft_copy &copy, bool peer_is_busy);
  bool pending() const { return !reads_.empty(); }

  void on_chunk(const ChunkHeader &header, std::span<const std::byte> bytes);

  // Copies this side's share, or more if the peer has sent nothing for a moment. Returns whether it
  // may yet.
  bool attend();

private:
  struct Read {
    weft_copy *copy;
    std::size_t missing_bytes;
    bool copyable = true;   // No single copy of it has failed.
    bool owes_half = false; // It is split, and this side has not yet done its share.
    std::optional<Race::Way> timed_way;
    std::int64_t half_began_ns = 0, half_ns = 0;
  };

  Order &order_of(std::size_t index) const { return orders_[(retired_ + index) % orders_per_lane]; }
  static std::size_t shortest_nontemporal_read();
  void post(std::size_t index);
  bool copy_own_half();
  bool copy_if_neglected();
  void copy_alone(std::size_t index, std::uint32_t most_chunks);
  void note_arrival(Read &read, std::size_t size);
  void restore_patience();

  weft_peer peer_;
  RemoteMemory &memory_;
  std::span<Order, orders_per_lane> orders_;
  std::size_t chunk_size_;
  std::size_t nontemporal_from_ = shortest_nontemporal_read();
  std::deque<Read> reads_; // The first of them have orders, in turn.
  std::size_t retired_ = 0;
  std::int64_t quiet_since_ns_ = 0;
  Race race_;
  std::int64_t lap_began_ns_ = 0; // When the first of the reads came to the front.
  std::size_t next_piece_bytes_ = 0;
};

} // namespace weft::btl_sm
