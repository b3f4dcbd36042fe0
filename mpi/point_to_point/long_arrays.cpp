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

void follow_stream(std::size_t length, std::size_t most_rounds, const std::function<bool()> &done) {
  constexpr std::int64_t look_per_request_ns = 4;
  const std::int64_t patience_ns = look_per_request_ns * static_cast<std::int64_t>(length);
  std::int64_t deadline_ns = 0; // Zero while messages come.
  for (std::size_t rounds = 0; rounds < most_rounds;) {
    bool busy = progress::poll();
    busy |= progress::run_deferred();
    if (busy) {
      if (done()) return;
      ++rounds;
      deadline_ns = 0;
    } else if (deadline_ns == 0) {
      deadline_ns = weft_now() + patience_ns;
    } else if (weft_now() >= deadline_ns) {
      return;
    }
  }
}

} // namespace weft::mpi
