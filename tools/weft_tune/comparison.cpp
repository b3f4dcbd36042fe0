#include "tools/weft_tune/comparison.hpp"

#include "tools/weft_tune/verdict.hpp"

#include <fmt/core.h>

#include <cmath>

namespace weft::tune {
namespace {

constexpr int screening_rounds = 3;

class Stopwatch {
public:
  Stopwatch(const Experiment &experiment, double seconds_per_sample) : experiment_(experiment) {
    const double seconds = seconds_per_sample / static_cast<double>(experiment.sizes.size());
    for (const std::size_t size : experiment.sizes) {
      seconds_to_repeat(experiment.workload, size, 1); // Pays for connections and page faults.
      long times = 1;
      double took = 0;
      while ((took = seconds_to_repeat(experiment.workload, size, times)) < seconds / 4) times *= 2;
      repeats_.push_back(std::max(std::lround(static_cast<double>(times) * seconds / took), 1L));
    }
  }

  // Samples of each value, taken in turn, and in a different order each round.
  std::vector<Samples> sample(const params::Texts &values, int rounds) const {
    std::vector<Samples> samples(values.size());
    for (int round = 0; round < rounds; ++round)
      for (std::size_t turn = 0; turn < values.size(); ++turn) {
        const std::size_t index = (turn + round) % values.size();
        set(experiment_.parameter, values[index]);
        samples[index].push_back(microseconds());
      }
    return samples;
  }

private:
  // The geometric mean over the sizes, so that the largest does not decide alone.
  double microseconds() const {
    double log_sum = 0;
    for (std::size_t index = 0; index < repeats_.size(); ++index) {
      const std::size_t size = experiment_.sizes[index];
      const long times = repeats_[index];
      seconds_to_repeat(experiment_.workload, size, times / 4); // Warms up with the new value.
      log_sum += std::log(1e6 * seconds_to_repeat(experiment_.workload, size, times) /
                          static_cast<double>(times));
    }
    return std::exp(log_sum / static_cast<double>(repeats_.size()));
  }

  const Experiment &experiment_;
  std::vector<long> repeats_;
};

std::string size_in_words(std::size_t size) {
  if (size >= 1U << 20U) return fmt::format("{} MiB", size >> 20U);
  return size >= 1U << 10U ? fmt::format("{} KiB", size >> 10U) : fmt::format("{} B", size);
}

std::string describe(const Experiment &experiment) {
  std::string words = experiment.traffic + ", " + size_in_words(experiment.sizes.front());
  if (experiment.sizes.size() > 1) words += " to " + size_in_words(experiment.sizes.back());
  return words;
}

std::string first_words(params::Texts texts, const std::string &left_out) {
  std::erase(texts, left_out);
  for (std::string &text : texts) text = text.substr(0, text.find(' '));
  return params::join(texts, ", ");
}

} // namespace

Finding compare_candidates(const Experiment &experiment, double seconds) {
  constexpr double overhead = 1.35; // Of warming up, and of finding the repeat counts.
  const std::string present = value_of(experiment.parameter);
  params::Texts values = experiment.candidates;
  if (experiment.prepends && !present.empty())
    for (std::string &value : values) value += "," + present;

  const std::size_t sample_count =
      screening_rounds * values.size() + 2 * std::size_t{deciding_rounds};
  const Stopwatch stopwatch(experiment, seconds / overhead / static_cast<double>(sample_count));
  const std::vector<Samples> screening = stopwatch.sample(values, screening_rounds);
  const std::size_t best = std::ranges::min_element(screening, {}, median) - screening.begin();
  const std::vector<Samples> final = stopwatch.sample({present, values[best]}, deciding_rounds);

  const bool wins = values[best] != present && is_clear_gain(final[0], final[1]);
  set(experiment.parameter, wins ? values[best] : present);
  return {experiment.parameter,
          describe(experiment),
          first_words(experiment.candidates, present),
          wins ? experiment.candidates[best] : "",
          median(final[0]),
          median(final[wins ? 1 : 0]),
          experiment.was_set};
}

} // namespace weft::tune
