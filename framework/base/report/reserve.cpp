#include "framework/base/report/reserve.hpp"

#include <atomic>
#include <cstdlib>

namespace weft::report {
namespace {

// Small enough that malloc keeps it in the heap. Its pages are never touched.
constexpr std::size_t reserve_bytes = 65536;
std::atomic<void *> reserve = std::malloc(reserve_bytes); // NOLINT(*-no-malloc)

} // namespace

void release_reserve() { std::free(reserve.exchange(nullptr)); } // NOLINT(*-no-malloc)

} // namespace weft::report
