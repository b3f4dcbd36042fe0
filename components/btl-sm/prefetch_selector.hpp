// Chooses when a receiver prefetches the slots of its reply, by timing the conversation.
//
// A reply must first take its cache lines from the peer that polls them. Fetching them in advance
// hides that trip, but only if the reply is ready when they come. Otherwise the peer's polling
// takes them back, and both sides have waited for nothing. Which happens depends on the distance
// between the cores, the message, and what the program does before it answers. So in a trial each
// choice gets a few short samples. The fastest then serves until the conversation changes its pace.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace weft::btl_sm {

class PrefetchSelector {
public:
  enum class When : std::uint8_t { before_delivery, after_delivery, never };

  When choice() const { return choice_; }

  // A sample is a number of periods, each of this many turns. Many patterns repeat after a number
  // of turns that divides it.
  static constexpr std::uint32_t turns_per_period = 24;

  // Returns whether that ends a sample too, which the caller must then pass to end_sample().
  bool end_period() { return --periods_left_ == 0; }

  // `slots_read` is the reader's count, which wraps. `usual` suits most programs on these cores.
  void end_sample(std::int64_t now_ns, std::uint32_t slots_read, When usual) {
    const float cost = static_cast<float>(now_ns - std::exchange(start_ns_, now_ns)) /
                       static_cast<float>(slots_read - std::exchange(start_slot_, slots_read));
    const std::uint32_t ended = sample_++;
    if (ended < trial_length) trial_costs_[ended % choice_count][ended / choice_count] = cost;
    if (ended == trial_length - 1) best_ = winner(usual);
    if (ended == trial_length) settled_cost_ = cost;
    if (ended > trial_length && (has_changed_pace(cost) || sample_ == longest_round)) sample_ = 0;

    const bool is_on_trial = sample_ < trial_length;
    choice_ = is_on_trial ? static_cast<When>(sample_ % choice_count) : best_;
    periods_left_ = is_on_trial ? 1 : settled_periods;
  }

private:
  static constexpr std::uint32_t choice_count = 3, samples_of_each = 3,
                                 trial_length = choice_count * samples_of_each, longest_round = 32,
                                 settled_periods = 48;

  // Each choice's median counts, since a rank may have been busy during a sample. A change to other
  // than the usual choice needs a margin, as noise would otherwise make one.
  When winner(When usual) {
    constexpr float margin = 1.03F;
    std::array<float, choice_count> costs{};
    for (std::uint32_t index = 0; index < choice_count; ++index) {
      std::ranges::sort(trial_costs_[index]);
      const bool is_favoured =
          static_cast<When>(index) == usual || static_cast<When>(index) == best_;
      costs[index] = trial_costs_[index][samples_of_each / 2] * (is_favoured ? 1 : margin);
    }
    return static_cast<When>(std::ranges::min_element(costs) - costs.begin());
  }

  bool has_changed_pace(float cost) const {
    constexpr float tolerance = 1.25F;
    return cost > settled_cost_ * tolerance || cost * tolerance < settled_cost_;
  }

  When choice_ = When::before_delivery, best_ = When::before_delivery;
  std::uint32_t periods_left_ = 1;
  std::uint32_t sample_ = longest_round - 1; // So the first, which has no start, leads to a trial.
  std::uint32_t start_slot_ = 0;
  std::int64_t start_ns_ = 0;
  // These costs are in nanoseconds for each slot.
  float settled_cost_ = 0;
  std::array<std::array<float, samples_of_each>, choice_count> trial_costs_{};
};

} // namespace weft::btl_sm
