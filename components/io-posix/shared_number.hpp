#pragma once

#include <weft/coll.h>
#include <weft/peers.h>

#include <atomic>
#include <memory>

namespace weft::posix {

struct ReleaseSegment {
  void operator()(weft_segment *segment) const { weft_segment_release(segment); }
};
using Segment = std::unique_ptr<weft_segment, ReleaseSegment>;

// A number that all members of a team add to. It is in memory that rank 0 owns and that has no
// name, so nothing outlives the job. Members on that host map it at their first use. The others
// send a request, which rank 0's service thread answers if its program is busy.
class SharedNumber {
public:
  explicit SharedNumber(const weft_team &team) : team_(team) {}
  ~SharedNumber();
  SharedNumber(const SharedNumber &) = delete;
  SharedNumber &operator=(const SharedNumber &) = delete;

  // Rank 0 creates it, and tells the others its `segment_id`. Returns an error number.
  int create();
  std::uint64_t segment_id = 0;

  // May wait. Returns an error number.
  int add(std::int64_t amount, std::int64_t &before);

  // The component's open and close.
  static void start_service();
  static void stop_service();

private:
  std::atomic<std::int64_t> &number();

  const weft_team &team_;
  Segment segment_;
  std::atomic<std::int64_t> unshared_{0}; // Serves if rank 0 is alone on its host.
  bool serves_ = false;
};

} // namespace weft::posix
