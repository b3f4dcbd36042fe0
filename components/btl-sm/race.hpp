// Which of two ways moves one link's large messages, found by timing both.
//
// The kernel copies each byte once, and is quick if the source has not changed since its last copy.
// The pipeline copies twice, but is better at fetching lines from another core. So the winner
// depends on the program as well as the machine, and may change. The loser gets a few transfers
// now and then: several in a row, since the first finds the caches as the other way left them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace weft::btl_sm {

class Race {
public:
  enum class Way : std::uint8_t { pipeline, split };

  // The pipeline's first lap of the ring is all page faults, so the race begins after it.
  explicit Race(std::size_t ring_bytes) : untouched_bytes_(ring_bytes) {}

  // For the next transfer of this size.
  Way choose(std::size_t size) {
    if (untouched_bytes_ != 0) {
      untouched_bytes_ -= std::min(untouched_bytes_, size);
      return Way::pipeline;
    }
    Heat &heat = heat_for(size);
    if (heat.turns == heat.round_length) heat.begin_round();
    const std::uint32_t turn = heat.turns++;
    if (turn == trial_length) {
      heat.challenger = heat.winner() == Way::split ? Way::pipeline : Way::split;
      heat.cost(heat.challenger) = unknown;
    }
    return turn >= trial_length && turn < 2 * trial_length ? heat.challenger : heat.winner();
  }

  // A slow transfer may only mean that the peer was late, so costs fall at once but rise slowly.
  void record(Way way, std::size_t size, std::int64_t duration_ns) {
    float &cost = heat_for(size).cost(way);
    const float ns_per_byte = static_cast<float>(duration_ns) / static_cast<float>(size);
    cost = std::min(ns_per_byte * (way == Way::split ? handicap(size) : 1), cost * 1.125F);
  }

private:
  static constexpr std::uint32_t trial_length = 3, shortest_round = 12, longest_round = 192;
  static constexpr float unknown = 1e9;

  // A split leaves half of the bytes in the sender's cache, if they fit, and the program pays for
  // that afterwards.
  static float handicap(std::size_t size) { return size <= (1U << 20U) ? 1.5F : 1.0F; }

  // Among sizes within a factor of two.
  struct Heat {
    std::array<float, 2> costs{unknown, unknown};
    std::uint32_t turns = 0, round_length = shortest_round;
    Way challenger = Way::split;

    float &cost(Way way) { return costs[static_cast<int>(way)]; }
    Way winner() { return cost(Way::split) < cost(Way::pipeline) ? Way::split : Way::pipeline; }

    // A new winner is soon challenged again, and a proven one seldom.
    void begin_round() {
      turns = 0;
      round_length =
          winner() == challenger ? shortest_round : std::min(2 * round_length, longest_round);
    }
  };

  Heat &heat_for(std::size_t size) {
    return heats_[std::min<std::size_t>(std::bit_width(size >> 16U), heats_.size() - 1)];
  }

  std::size_t untouched_bytes_;
  std::array<Heat, 10> heats_;
};

} // namespace weft::btl_sm
