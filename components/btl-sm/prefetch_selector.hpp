// Chooses what a receiver prefetches in a conversation, by timing it.
//
// A reply must first take its cache lines from the peer that polls them. Fetching them in advance
// hides that trip, but only if the reply is ready when they come. Otherwise the peer's polling
// takes them back, and both sides have waited for nothing. Likewise, polling all the slots of a run
// makes them travel together, unless it takes them from a writer that is still filling them.
//
// So it is best not to poll at all until the reply has been written. Where replies come after a
// short and steady time, a wait or a test therefore delays its first poll. That poll then fetches
// the reply's slots, its body and the slots of the next answer side by side, in one trip and not
// three.
//
// What happens depends on the distance between the cores, the message, and what the program does
// before it answers. So in a trial each choice gets a few short samples. The fastest then serves
// until the conversation changes its pace, or for some 25,000 turns. One side chooses for both,
// since much of a prefetch's gain or harm shows only when both make it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace weft::btl_sm {

// The default is all zeros, as fresh shared memory is.
struct alignas(4) Prefetching {
  enum class When : std::uint8_t { before_delivery, after_delivery, never };

  When reply = When::before_delivery; // When the slots of a reply are fetched.
  bool polls_one_slot = false;        // Only the first slot of the next message is polled.
  std::uint16_t delay_ns = 0;         // Before the first poll of the next wait.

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

  // A wait has made the delay that was chosen.
  void note_delay() { has_delayed_ = true; }

  // Returns whether the period was a sample's last. The caller must then call end_sample().
  bool end_period() { return --periods_left_ == 0; }

  // `slots_read` is the reader's count, which wraps.
  void end_sample(std::int64_t now_ns, std::uint32_t slots_read, bool is_near) {
    const auto elapsed_ns = static_cast<float>(now_ns - std::exchange(start_ns_, now_ns));
    const float cost =
        elapsed_ns / static_cast<float>(slots_read - std::exchange(start_slot_, slots_read));
    if (stage_ != Stage::settled)
      note_trial({cost, elapsed_ns / turns_per_period}, is_near);
    else if (sample_ <
             2) // The pace is the better of the first two, of which one may have had a pause.
      settled_cost_ = sample_++ == 0 ? cost : std::min(cost, settled_cost_);
    else if (has_changed_pace(cost) || is_near != was_near_ || ++sample_ == settled_samples)
      try_prefetches();
    was_near_ = is_near;
    choice_ =
        stage_ != Stage::settled ? candidates_[sample_ % candidate_count_].prefetching : best_;
    periods_left_ = stage_ != Stage::settled ? 1 : settled_periods;
  }

private:
  // A trial compares the prefetches, and then the best of them with several delays.
  enum class Stage : std::uint8_t { prefetches, delays, settled };
  static constexpr std::uint32_t samples_of_each = 3, settled_samples = 48, settled_periods = 24;
  static constexpr std::size_t delay_count = 7;
  // In a slower conversation, a trip counts for too little to be worth guessing its time.
  static constexpr float longest_turn_to_delay_ns = 3000;

  struct Sample {
    float cost; // In nanoseconds for each slot.
    float turn_ns;
  };
  struct Candidate {
    Prefetching prefetching;
    std::array<Sample, samples_of_each> samples;
  };

  void begin(Stage stage, std::size_t candidate_count) {
    stage_ = stage;
    candidate_count_ = static_cast<std::uint32_t>(candidate_count);
    sample_ = 0;
    was_off_pace_ = false;
  }
  void try_prefetches() {
    begin(Stage::prefetches, choices.size());
    for (std::size_t index = 0; index < choices.size(); ++index)
      candidates_[index].prefetching = choices[index];
  }
  // With the right delay a message takes one or two trips less than it does now, so the delays to
  // try are the present time for one way, less various amounts. The largest amount allows for three
  // trips between distant or near cores. The timing decides, so these bounds need only be generous.
  void try_delays(float turn_ns, bool is_near) {
    constexpr float largest_share = 0.88F, most_when_near_ns = 150, most_when_far_ns = 420,
                    step = 1.2F;
    const float one_way_ns = turn_ns / 2;
    float shortfall_ns =
        std::min(largest_share * one_way_ns, is_near ? most_when_near_ns : most_when_far_ns);
    begin(Stage::delays, candidates_.size());
    has_delayed_ = false;
    candidates_.front().prefetching = best_;
    for (Candidate &candidate : std::span(candidates_).subspan(1)) {
      candidate.prefetching = {.delay_ns = static_cast<std::uint16_t>(one_way_ns - shortfall_ns)};
      shortfall_ns /= step;
    }
  }

  void note_trial(Sample sample, bool is_near) {
    candidates_[sample_ % candidate_count_].samples[sample_ / candidate_count_] = sample;
    ++sample_;
    if (stage_ == Stage::delays && delays_are_hopeless()) return begin(Stage::settled, 0);
    if (sample_ < candidate_count_ * samples_of_each) return;
    const Candidate &fastest = winner(is_near ? usual_when_near : usual_when_far);
    best_ = fastest.prefetching;
    const float turn_ns = fastest.samples[samples_of_each / 2].turn_ns;
    if (stage_ == Stage::prefetches && turn_ns <= longest_turn_to_delay_ns)
      try_delays(turn_ns, is_near);
    else
      begin(Stage::settled, 0);
  }

  // Trying delays costs time, so it ends early if no wait makes them, as when the program finds its
  // messages waiting, or if none gains anything in its first sample.
  bool delays_are_hopeless() const {
    if (sample_ == 2) return !has_delayed_;
    const auto first_cost = [](const Candidate &candidate) { return candidate.samples[0].cost; };
    return sample_ == candidate_count_ &&
           std::ranges::min_element(candidates_, {}, first_cost) == candidates_.begin();
  }

  // Each candidate's median counts, since a rank may have been busy during a sample. Any but the
  // usual choice and the current one must win by a margin, or noise would pick it. With so many
  // delays, noise would pick one of them even so; they must beat the best sample without a delay.
  const Candidate &winner(Prefetching usual) {
    constexpr float margin = 1.03F;
    const std::span candidates(candidates_.data(), candidate_count_);
    for (Candidate &candidate : candidates) std::ranges::sort(candidate.samples, {}, &Sample::cost);
    return *std::ranges::min_element(candidates, {}, [&](const Candidate &candidate) {
      if (stage_ == Stage::delays && candidate.prefetching.delay_ns == 0)
        return candidate.samples.front().cost;
      const bool is_favoured = candidate.prefetching == usual || candidate.prefetching == best_;
      return candidate.samples[samples_of_each / 2].cost * (is_favoured ? 1 : margin);
    });
  }

  // One sample that is off the pace may only have had a pause in it.
  bool has_changed_pace(float cost) {
    constexpr float tolerance = 1.25F;
    const bool is_off_pace = cost > settled_cost_ * tolerance || cost * tolerance < settled_cost_;
    return std::exchange(was_off_pace_, is_off_pace) && is_off_pace;
  }

  Prefetching choice_ = usual_when_far, best_ = usual_when_far;
  Stage stage_ = Stage::settled;
  bool was_near_ = false, was_off_pace_ = false, has_delayed_ = false;
  std::uint32_t periods_left_ = 1;
  std::uint32_t sample_ =
      settled_samples - 1; // So the first, which has no start, leads to a trial.
  std::uint32_t candidate_count_ = 0;
  std::uint32_t start_slot_ = 0;
  std::int64_t start_ns_ = 0;
  float settled_cost_ = 0;
  std::array<Candidate, 1 + delay_count> candidates_{};
};

} // namespace weft::btl_sm
