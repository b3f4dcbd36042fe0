// How many of a device's queue pairs one process may use, and when it must give some up.
//
// A dial counts from its start, and may be refused for long by a peer whose budget is full. If
// dials could fill a budget, ranks would refuse each other for ever. So they get half at most, and
// open connections are closed until there is room for a peer's request.
#pragma once

#include <algorithm>
#include <cstddef>

namespace weft::btl_openib {

struct QueuePairBudget {
  static constexpr std::size_t smallest = 2;

  // All ranks of a host may use the same device. An eighth is left to the kernel and to others.
  static std::size_t share_of(std::size_t devices_limit, std::size_t ranks_on_host) {
    return std::max((devices_limit - devices_limit / 8) / ranks_on_host, smallest);
  }

  std::size_t capacity;
  std::size_t used = 0;              // By connections in any state.
  std::size_t dials = 0, closes = 0; // Those of them that are under way.

  // The upper bound spares the subnet manager, which answers each dial's question for a route.
  std::size_t most_dials() const { return std::min<std::size_t>(capacity / 2, 256); }
  std::size_t spare() const { return std::max<std::size_t>(capacity / 16, 1); }

  bool may_accept() const { return used < capacity; }
  bool may_dial() const { return used < capacity && dials < most_dials(); }
  bool must_close_one() const { return used - closes + spare() > capacity; }

  // The device has refused another queue pair to this process, which holds `queue_pairs`.
  void shrink_to(std::size_t queue_pairs) {
    capacity = std::clamp(queue_pairs, smallest, capacity);
  }
  // The shortage may have passed, so now and then the process tries for one more.
  void grow_towards(std::size_t share) { capacity = std::min(capacity + 1, share); }
};

} // namespace weft::btl_openib
