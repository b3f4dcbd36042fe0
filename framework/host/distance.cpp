#include "framework/host/distance.hpp"

#include "framework/host/traits.hpp"

#include <weft/params.hpp>
#include <weft/progress.h>

namespace weft::host {
namespace {

using namespace std::chrono_literals;

const Param<Duration> far_latency{
    "mpi_far_latency", 60ns,
    "Two cores count as sharing no cache if a line takes this long between them, or twice as "
    "long without the trait clustered_cache. Long copies between such cores bypass the caches. "
    "Zero makes all cores far, and 1s none."};

bool is_slow(std::int64_t took_ns) {
  return std::max<std::int64_t>(took_ns, 0) / (traits().clustered_cache ? 1 : 2) >=
         (*far_latency).count();
}

} // namespace

void Distance::measure(const ProbeLine &probe) {
  constexpr std::uint32_t calls_between_samples = 64;
  if ((*far_latency).count() == 0) far_ = true;
  // Other traffic can only slow a line down, so a fast sample is stronger evidence than a slow one.
  const int samples_to_change = far_ ? 3 : 24;

  const std::int64_t before_ns = weft_now();
  const std::int64_t start_ns = weft_now();
  const std::uint32_t count = probe.count.load(std::memory_order_acquire);
  const std::int64_t took_ns = (weft_now() - start_ns) - (start_ns - before_ns);

  // A line that has not changed came from this core's own cache.
  if (std::exchange(last_count_, count) != count) {
    const bool seems_far = is_slow(took_ns);
    contrary_samples_ = seems_far == far_ ? 0 : contrary_samples_ + 1;
    if (contrary_samples_ == samples_to_change) {
      far_ = seems_far;
      contrary_samples_ = 0;
    }
  }
  calls_to_skip_ = contrary_samples_ == 0 ? calls_between_samples : 0;
}

} // namespace weft::host
