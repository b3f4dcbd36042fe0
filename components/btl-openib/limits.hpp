// What the user asks for, cut down to what a device can do.
#pragma once

#include <infiniband/verbs.h>

#include <algorithm>
#include <cstdint>

namespace weft::btl_openib {

struct Limits {
  std::uint32_t receive_buffers; // In the shared receive queue.
  std::uint32_t send_buffers;    // Shared by all peers.
  std::uint32_t send_depth;      // Work requests in flight to one peer.
  std::uint32_t total_depth;     // Work requests in flight to all peers.
  std::uint8_t reads_issued, reads_served;

  // When a queue pair fails, every work request completes, signalled or not.
  std::uint32_t completions() const { return receive_buffers + total_depth; }

  Limits within(const ibv_device_attr &device) const {
    const auto cap = [](auto wanted, int supported) {
      return static_cast<decltype(wanted)>(std::min<std::int64_t>(wanted, supported));
    };
    Limits fitted = *this;
    fitted.receive_buffers = cap(receive_buffers, std::min(device.max_srq_wr, device.max_cqe / 2));
    fitted.total_depth =
        cap(total_depth, device.max_cqe - static_cast<int>(fitted.receive_buffers));
    fitted.send_depth = std::min(cap(send_depth, device.max_qp_wr), fitted.total_depth);
    fitted.reads_issued = cap(reads_issued, device.max_qp_init_rd_atom);
    fitted.reads_served = cap(reads_served, device.max_qp_rd_atom);
    return fitted;
  }

  // Returns false if there are too few already.
  bool halve_buffers() {
    constexpr std::uint32_t fewest = 2;
    if (receive_buffers <= fewest && send_buffers <= fewest) return false;
    for (std::uint32_t *count : {&receive_buffers, &send_buffers})
      *count = std::max(*count / 2, std::min(*count, fewest));
    return true;
  }

  // A peer that has stopped receiving keeps its send buffers, so no peer may hold more than remain
  // free.
  static bool may_take_send_buffer(std::size_t held_by_peer, std::size_t free) {
    return held_by_peer < free;
  }

  // An unsignalled request keeps its place until a later one to the same peer completes, and there
  // may never be one. So unsignalled requests may fill only half of either queue.
  bool must_signal(std::uint32_t unsignalled_to_peer, std::uint32_t in_flight_to_all) const {
    return unsignalled_to_peer + 1 >= send_depth / 2 || in_flight_to_all + 1 >= total_depth / 2;
  }
};

} // namespace weft::btl_openib
