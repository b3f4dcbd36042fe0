// This process's reads of one peer's memory: the reader's side of read_descriptor.hpp.
#pragma once

#include "method_selector.hpp"
#include "read_descriptor.hpp"
#include "receiver.hpp"
#include "remote_memory.hpp"

#include <deque>
#include <optional>
#include <span>

namespace weft::btl_sm {

class Reads {
public:
  Reads(RemoteMemory &memory, const Incoming &incoming, std::size_t ring_bytes)
      : memory_(memory), incoming_(incoming), ring_bytes_(ring_bytes), selector_(ring_bytes) {}

  // As weft_btl::read. `is_bidirectional` says that the peer may be reading from this process too.
  weft_result start(weft_copy &copy, bool is_bidirectional);
  bool pending() const { return !reads_.empty(); }

  void on_chunk(const ChunkHeader &header, std::span<const std::byte> bytes);

  // Copies this side's half of a split read, or a piece of any read for which the peer has sent
  // nothing for btl_sm_patience. Returns whether it has copied, or is waiting to.
  bool progress();

private:
  struct Read {
    weft_copy *copy;
    std::size_t missing_bytes;
    bool copyable = true; // The kernel has not refused to copy any of this read.
    bool is_bidirectional = false;
    bool owes_half = false;         // The read is split, and this side has not yet copied its half.
    std::int64_t half_began_ns = 0; // While this side copies its half, if reads cross.
  };
  // A burst of reads uses one method, and is timed as a whole: reads that overlap delay each other,
  // so the time of one says little about its method.
  struct Timing {
    MethodSelector::Method method;
    std::size_t first_size;
    std::int64_t began_ns;
    std::size_t bytes = 0;
    std::int64_t crossing_halves_ns = 0;
  };

  ReadDescriptor &descriptor_of(std::size_t index) const {
    return incoming_.control->descriptors[(retired_ + index) % descriptors_per_ring];
  }
  static RemoteAddress source_of(const weft_copy &copy, std::size_t offset = 0) {
    return {copy.remote + offset, copy.key};
  }
  void choose_chunk_size();
  bool bypasses_caches(const Read &read) const;
  void post(std::size_t index);
  bool can_copy_alone(const Read &read);
  bool copy_own_half();
  bool copy_if_peer_is_silent();
  void copy_alone(std::size_t index, std::uint32_t most_chunks);
  void note_arrival(Read &read, std::size_t size);
  void end_timing();
  void restart_patience();

  RemoteMemory &memory_;
  const Incoming &incoming_;
  std::size_t ring_bytes_;
  std::size_t chunk_size_ = 0;  // Zero until the first read.
  std::size_t burst_bytes_ = 0; // Of the reads since there was last none.
  std::deque<Read> reads_;      // The oldest of them have a descriptor each, in rotation.
  std::size_t retired_ = 0;
  std::int64_t quiet_since_ns_ = 0;
  std::uint32_t slots_seen_ = 0; // Any message shows that the peer is not silent.
  MethodSelector selector_;
  std::optional<Timing> timing_;
  std::size_t next_piece_bytes_ = 0;
};

} // namespace weft::btl_sm
