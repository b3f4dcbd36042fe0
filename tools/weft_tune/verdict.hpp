// Whether one setting beats another by more than the noise.
#pragma once

#include <algorithm>
#include <vector>

namespace weft::tune {

using Samples = std::vector<double>;

inline double median(Samples samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// By chance, a setting that is no better wins all but one of these rounds once in 300 comparisons.
constexpr int deciding_rounds = 12;

// The times come in pairs, each taken in one round, so that drift affects both alike.
inline bool is_clear_gain(const Samples &before, const Samples &after) {
  constexpr double least_gain = 0.03;
  Samples ratios;
  for (std::size_t round = 0; round < before.size(); ++round)
    ratios.push_back(after[round] / before[round]);
  return std::ranges::count_if(ratios, [](double ratio) { return ratio >= 1; }) <= 1 &&
         median(ratios) <= 1 - least_gain;
}

} // namespace weft::tune
