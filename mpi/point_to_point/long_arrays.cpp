#include "mpi/point_to_point/long_arrays.hpp"

#include "framework/progress/progress.hpp"

#include <array>

namespace weft::mpi {

Bookmark &bookmark_of(ConstRequestArray handles) {
  static std::array<Bookmark, 16> bookmarks;
  static std::size_t latest = 0;
  for (Bookmark &bookmark : bookmarks)
    if (bookmark.array == handles.data()) return bookmark;
  latest = (latest + 1) % bookmarks.size();
  return bookmarks[latest] = {.array = handles.data()};
}

void poll_while_arriving(std::uint64_t first_round, std::size_t length,
                         const std::function<bool()> &done) {
  constexpr std::int64_t scan_per_request_ns = 4;
  const std::int64_t patience_ns = scan_per_request_ns * static_cast<std::int64_t>(length);
  const auto rounds = [first_round] { return progress::busy_rounds() - first_round; };
  std::int64_t deadline_ns = 0; // Zero while messages come.
  // Other traffic may never pause, so the rounds are bounded too.
  while (rounds() < length) {
    const bool busy = progress::poll();
    progress::run_deferred();
    if (busy) {
      if (done()) return;
      deadline_ns = 0;
    } else if (rounds() < 2 || (deadline_ns != 0 && weft_now() >= deadline_ns)) {
      return;
    } else if (deadline_ns == 0) {
      deadline_ns = weft_now() + patience_ns;
    }
  }
}

} // namespace weft::mpi
