#include "framework/failures/news.hpp"

#include <utility>

namespace weft::failures {

bool News::add(const Item &item) {
  const bool is_new = known_.insert(item).second;
  if (is_new) in_order_.push_back(item);
  return is_new;
}

std::span<const Item> News::take_untold(weft_peer peer) {
  return std::span(in_order_).subspan(std::exchange(told_[peer], in_order_.size()));
}

std::vector<weft_peer> neighbours_of(weft_peer self, std::int32_t job_size,
                                     const std::function<bool(weft_peer)> &has_failed) {
  std::vector<weft_peer> neighbours;
  for (std::int64_t distance = 1, reached = 0; distance < job_size; distance *= 2) {
    if (distance <= reached) continue;
    const auto ahead = [&] { return static_cast<weft_peer>((self + reached) % job_size); };
    for (reached = distance; has_failed(ahead());) ++reached;
    if (ahead() != self) neighbours.push_back(ahead());
  }
  return neighbours;
}

} // namespace weft::failures
