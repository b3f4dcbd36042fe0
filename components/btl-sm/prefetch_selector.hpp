// Chooses what a receiver prefetches in a conversation, by timing it.
//
// A reply must first take its cache lines from the peer that polls them. Fetching them in advance
// hides that trip, but only if the reply is ready when they come. Otherwise the peer's polling
// takes them back, and both sides have waited for nothing. Likewise, polling all the slots of a run
// makes them travel together, unless it takes them from a writer that is still filling them.
//
// What happens depends on the distance between the cores, the message, and what the program does
// before it answers. So in a trial each choice gets a few short samples. The fastest then serves
// until the conversation changes its pace, or for some 25,000 turns. One side chooses for both,
// since much of a prefetch's gain or harm shows only when both make it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace weft::btl_sm {

// The default is all zeros, as fresh shared memory is.
struct alignas(2) Prefetching {
  enum class When : std::uint8_t { before_delivery, after_delivery, never };

  When reply = When::before_delivery; // When the slots of a reply are fetched.
  bool polls_one_slot = false;        // Only the first slot of the next message is polled.

  bool operator==(const Prefetching &) const = default;
};

class PrefetchSelector {
public:
  static constexpr std::array<Prefetching, 4> choices{{{Prefetching::When::before_delivery, false},
                                                       {Prefetching::When::after_delivery, true},
                                                       {Prefetching::When::after_delivery, false},
                                                       {Prefetching::When::never, true}}};
  // These suit most programs. From a near core, lines come so soon that a reply is seldom ready.
  static constexpr Prefetching usual_when_far = choices[0], usual_when_near = choices[1];

  // A sample is a number of periods, each of this many turns. Many patterns repeat after a number
  // of turns that divides it.
  static constexpr std::uint32_t turns_per_period = 24;

  Prefetching choice() const { return choice_; }

  // Returns whether the period was a sample's last. The caller must then call end_sample().
  bool end_period() { return --periods_left_ == 0; }

  // `slots_read` is the reader's count, which wraps.
  void end_sample(std::int64_t now_ns, std::uint32_t slots_read, bool is_near) {
    const float cost = static_cast<float>(now_ns - std::exchange(start_ns_, now_ns)) /
                       static_cast<float>(slots_read - std::exchange(start_slot_, slots_read));
    const std::uint32_t ended = sample_++;
    if (ended < trial_length) trial_costs_[ended % choices.size()][ended / choices.size()] = cost;
    if (ended == trial_length - 1) best_ = winner(is_near ? usual_when_near : usual_when_far);
    if (ended == trial_length) settled_cost_ = cost;
    if (ended > trial_length && (has_changed_pace(cost) || sample_ == most_samples)) sample_ = 0;

    const bool is_on_trial = sample_ < trial_length;
    choice_ = is_on_trial ? choices[sample_ % choices.size()] : best_;
    periods_left_ = is_on_trial ? 1 : settled_periods;
  }

private:
  static constexpr std::uint32_t samples_of_each = 3,
                                 trial_length = samples_of_each * choices.size(), most_samples = 36,
                                 settled_periods = 48;

  // Each choice's median counts, since a rank may have been busy during a sample. Any but the usual
  // choice and the current one must win by a margin, or noise would pick it.
  Prefetching winner(Prefetching usual) {
    constexpr float margin = 1.03F;
    std::array<float, choices.size()> costs{};
    for (std::size_t index = 0; index < choices.size(); ++index) {
      std::ranges::sort(trial_costs_[index]);
      const bool is_favoured = choices[index] == usual || choices[index] == best_;
      costs[index] = trial_costs_[index][samples_of_each / 2] * (is_favoured ? 1 : margin);
    }
    return choices[std::ranges::min_element(costs) - costs.begin()];
  }

  bool has_changed_pace(float cost) const {
    constexpr float tolerance = 1.25F;
    return cost > settled_cost_ * tolerance || cost * tolerance < settled_cost_;
  }

  Prefetching choice_ = usual_when_far, best_ = usual_when_far;
  std::uint32_t periods_left_ = 1;
  std::uint32_t sample_ = most_samples - 1; // So the first, which has no start, leads to a trial.
  std::uint32_t start_slot_ = 0;
  std::int64_t start_ns_ = 0;
  // These costs are in nanoseconds for each slot.
  float settled_cost_ = 0;
  std::array<std::array<float, samples_of_each>, choices.size()> trial_costs_{};
};

} // namespace weft::btl_sm
