#pragma once

#include <weft/coll.hpp>
#include <weft/io.h>

#include <vector>

namespace weft::posix {

// How a member's part in a collective call ended.
struct Outcome {
  weft_io_error error{};
  bool more = false;
};

// Waits for all members. Each then has the error of the lowest that failed, and knows whether any
// has more to do.
inline Task agree(Team team, Outcome &outcome) {
  const weft_reduction any{[](const weft_reduction *, const void *left, const void *right,
                              void *result, std::int64_t count) {
                             for (std::int64_t i = 0; i < count; ++i)
                               static_cast<std::byte *>(result)[i] =
                                   static_cast<const std::byte *>(left)[i] |
                                   static_cast<const std::byte *>(right)[i];
                           },
                           weft_byte_layout(), true};
  // Not bool: after a member's death, the reduction runs on bytes that nobody has written.
  const struct { std::uint8_t failed, more; } own{outcome.error.number != 0, outcome.more};
  auto all = own;
  co_await team.allreduce(bytes_of(own), bytes_of(all), any);
  outcome.more = all.more != 0;
  if (all.failed == 0) co_return;

  std::vector<std::int32_t> numbers(team.size());
  co_await team.allgather(bytes_of(outcome.error.number), bytes_of(numbers.front()));
  const auto first =
      std::find_if(numbers.begin(), numbers.end(), [](int each) { return each != 0; });
  outcome.error = {*first, static_cast<std::int32_t>(first - numbers.begin())};
}

} // namespace weft::posix
