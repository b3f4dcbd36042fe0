// The memory that one peer may access, and the writes that the peer requests from it; see
// split_read.hpp.
//
// A write is acknowledged only when it has completed, so no write outlives the peer's read.
#pragma once

#include "send_queue.hpp"
#include "split_read.hpp"

#include <span>
#include <unordered_map>

namespace weft::btl_openib {

class Exposures {
public:
  Exposures(SendQueue &sends, Failure &failure, std::size_t segment_size)
      : sends_(sends), failure_(failure), segment_size_(segment_size) {}

  // As in weft_btl.
  weft_result expose(std::span<std::byte> memory, unsigned access, weft_key &key);
  weft_result expose_attended(std::span<std::byte> memory, weft_key &key);
  void conceal(weft_key key) { exposed_.erase(Key::of(key).remote_key); }

  void on(const WriteRequest &request) { writes_.push_back({request}); }
  bool has_write_requests() const { return !writes_.empty(); }
  // Returns whether anything happened.
  bool serve_write_requests();

private:
  struct Exposure {
    Registration registration;
    std::span<std::byte> attended; // Empty unless the peer may request writes.
  };
  struct RequestedWrite {
    WriteRequest request;
    Registration registration; // Null if the bytes lie in the head, which is registered.
    std::size_t in_flight = 0;
    bool declined = false;
  };

  weft_result register_for_peer(std::span<std::byte> memory, unsigned access, weft_key &key);
  bool start(RequestedWrite &write);

  SendQueue &sends_;
  Failure &failure_;
  std::size_t segment_size_;
  std::unordered_map<std::uint32_t, Exposure> exposed_; // By remote key.
  std::deque<RequestedWrite> writes_;
  std::size_t started_writes_ = 0; // The started writes are at the front of the queue.
  bool waits_for_memory_ = false;  // The next write waits until a started one frees memory.
};

} // namespace weft::btl_openib
