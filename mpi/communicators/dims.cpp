#include "mpi/communicators/topology_api.hpp"

#include <algorithm>
#include <climits>
#include <functional>

namespace weft::mpi {
namespace {

// Whether base to the power of `exponent` is more than `limit`.
bool power_exceeds(Count base, std::size_t exponent, Count limit) {
  Count power = 1;
  for (; exponent > 0 && power <= limit; --exponent) power *= base;
  return power > limit;
}

std::vector<int> descending_divisors(int number) {
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= number / divisor; ++divisor) {
    if (number % divisor != 0) continue;
    divisors.push_back(divisor);
    if (divisor != number / divisor) divisors.push_back(number / divisor);
  }
  std::sort(divisors.begin(), divisors.end(), std::greater());
  return divisors;
}

// Finds the factors whose largest and smallest are closest; of several such sets, the one whose
// small factors are largest. It tries sets in that second order, so the first best one wins.
class BalancedFactors {
public:
  BalancedFactors(int product, std::size_t count)
      : divisors_(descending_divisors(product)), count_(count) {
    extend(product);
  }

  const std::vector<int> &ascending() const { return best_; }

private:
  // Tries every way to continue `trial_` with factors, none smaller, whose product is `rest`.
  void extend(int rest) {
    const std::size_t missing = count_ - trial_.size();
    if (missing == 0) {
      if (trial_.back() - trial_.front() < best_spread_) {
        best_spread_ = trial_.back() - trial_.front();
        best_ = trial_;
      }
      return;
    }
    for (const int factor : divisors_) {
      if (!trial_.empty() && factor < trial_.back()) return;
      if (rest % factor != 0 || power_exceeds(factor, missing, rest)) continue;
      if (missing == 1 && factor != rest) return;
      const Count too_large = (trial_.empty() ? factor : trial_.front()) + best_spread_;
      if (!power_exceeds(too_large, missing, rest)) return;
      trial_.push_back(factor);
      extend(rest / factor);
      trial_.pop_back();
    }
  }

  std::vector<int> divisors_, trial_, best_;
  std::size_t count_;
  Count best_spread_ = INT_MAX;
};

} // namespace

void dims_create(int nnodes, std::span<int> dims) {
  if (nnodes <= 0) fail(MPI_ERR_ARG, "nnodes is {}, but must be positive", nnodes);
  int rest = nnodes;
  std::size_t open_count = 0;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] < 0) fail(MPI_ERR_DIMS, "dims[{}] is negative ({})", i, dims[i]);
    if (dims[i] == 0)
      ++open_count;
    else if (rest % dims[i] == 0)
      rest /= dims[i];
    else
      fail(MPI_ERR_DIMS, "nnodes is {}, which the sizes given in dims do not divide", nnodes);
  }
  if (open_count == 0) {
    if (rest != 1)
      fail(MPI_ERR_DIMS, "dims gives {} nodes, but nnodes is {}", nnodes / rest, nnodes);
    return;
  }

  // An int has fewer prime factors than bits, so any further dimensions have size 1.
  constexpr std::size_t most_factors = sizeof(int) * CHAR_BIT;
  std::vector<int> factors = BalancedFactors(rest, std::min(open_count, most_factors)).ascending();
  for (int &size : dims) {
    if (size != 0) continue;
    size = factors.empty() ? 1 : factors.back();
    if (!factors.empty()) factors.pop_back();
  }
}

} // namespace weft::mpi
