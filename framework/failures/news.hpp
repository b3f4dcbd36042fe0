// Spreads the news of deaths and revocations, so that what one survivor hears all survivors hear.
//
// A rank's neighbours are the first live ranks at distances 1, 2, 4 and so on ahead of it, round
// the ring of ranks. It tells each neighbour all that it knows, once, and so news takes log n
// steps. It also watches them: every dead rank has a live one behind it, which finds it dead, and
// then tells its next neighbour everything from the start. So no number of deaths cuts the ring.
//
// The class has no global state, so a simulation can run many side by side.
#pragma once

#include <weft/base.h>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

namespace weft::failures {

struct Item {
  enum class Kind : std::uint64_t { death, revocation } kind;
  // Of a death, the rank. Of a revocation, two numbers that together name the communicator.
  std::uint64_t first, second = 0;
  auto operator<=>(const Item &) const = default;
};

class News {
public:
  // Returns whether the item is new.
  bool add(const Item &item);
  bool contains(const Item &item) const { return known_.contains(item); }

  // What the peer has yet to be told, which then counts as told. Valid until the next `add`.
  std::span<const Item> take_untold(weft_peer peer);

private:
  std::set<Item> known_;
  std::vector<Item> in_order_;
  std::map<weft_peer, std::size_t> told_;
};

// The nearest first. `has_failed` is never true of `self`.
std::vector<weft_peer> neighbours_of(weft_peer self, std::int32_t job_size,
                                     const std::function<bool(weft_peer)> &has_failed);

} // namespace weft::failures
