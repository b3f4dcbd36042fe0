// Chooses how one link moves large messages, by timing two methods.
//
// A split has the kernel copy each byte once, which is quick if the source has not changed since it
// was last copied. The pipeline copies twice, through the ring, but is better at fetching lines
// from another core. So the faster method depends on the program as well as the machine, and may
// change. The slower one therefore gets a trial at the end of each round: several transfers in a
// row, since the first finds the caches as the other method left them. A transfer that is too large
// for the caches is tried only once.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace weft::btl_sm {

class MethodSelector {
public:
  enum class Method : std::uint8_t { pipeline, split };

  // The pipeline's first lap of the ring is all page faults, so timing begins after that lap.
  explicit MethodSelector(std::size_t ring_bytes) : untouched_bytes_(ring_bytes) {}

  // For the next transfer, which is a message of this size and any that overlap with it.
  Method choose(std::size_t size) {
    if (untouched_bytes_ != 0) {
      untouched_bytes_ -= std::min(untouched_bytes_, size);
      return Method::pipeline;
    }
    SizeClass &sizes = class_of(size);
    if (sizes.turns == sizes.round_length) sizes.begin_round();
    const std::uint32_t turn = sizes.turns++;
    const std::uint32_t trial_start = sizes.round_length - trial_length;
    if (turn == trial_start) {
      sizes.on_trial = sizes.fastest() == Method::split ? Method::pipeline : Method::split;
      sizes.cost(sizes.on_trial) = unknown;
    }
    return turn >= trial_start ? sizes.on_trial : sizes.fastest();
  }

  // A slow transfer may only mean that the peer was late, so costs fall at once but rise slowly.
  // `size` is as given to choose(), and `bytes` is all that has moved in that time.
  void record(Method method, std::size_t size, std::int64_t duration_ns, std::size_t bytes) {
    SizeClass &sizes = class_of(size);
    if (bytes >= beyond_caches && sizes.turns > sizes.round_length - trial_length)
      sizes.turns = sizes.round_length;
    float &cost = sizes.cost(method);
    const float ns_per_byte = static_cast<float>(duration_ns) / static_cast<float>(bytes);
    cost =
        std::min(ns_per_byte * (method == Method::split ? split_penalty(size) : 1), cost * 1.125F);
  }

private:
  static constexpr std::uint32_t trial_length = 3, shortest_round = 24, long_round = 192,
                                 longest_round = 768;
  static constexpr std::size_t beyond_caches = 16U << 20U;
  static constexpr float unknown = 1e9;

  // The factor by which a split's time is inflated. A split leaves half of the bytes in the
  // sender's cache, if they fit, and the receiving program pays to fetch them afterwards.
  static float split_penalty(std::size_t size) { return size <= (1U << 20U) ? 1.5F : 1.0F; }

  // The timings of sizes that lie within a factor of two.
  struct SizeClass {
    std::array<float, 2> costs{unknown, unknown};
    std::uint32_t turns = 0, round_length = shortest_round;
    Method on_trial = Method::split;

    float &cost(Method method) { return costs[static_cast<int>(method)]; }
    Method fastest() {
      return cost(Method::split) < cost(Method::pipeline) ? Method::split : Method::pipeline;
    }

    // The next trial comes soon if the last one changed the choice, and ever later if it did not.
    // A trial that lost by far was expensive too, so the next comes later still.
    void begin_round() {
      constexpr float far_behind = 1.5F;
      turns = 0;
      if (fastest() == on_trial)
        round_length = shortest_round;
      else if (cost(on_trial) > far_behind * cost(fastest()))
        round_length = std::clamp(2 * round_length, long_round, longest_round);
      else
        round_length = std::min(2 * round_length, long_round);
    }
  };

  SizeClass &class_of(std::size_t size) {
    return classes_[std::min<std::size_t>(std::bit_width(size >> 16U), classes_.size() - 1)];
  }

  std::size_t untouched_bytes_;
  std::array<SizeClass, 10> classes_;
};

} // namespace weft::btl_sm
