#pragma once

#include <weft/coll.h>
#include <weft/peers.h>
#include <weft/progress.hpp>

#include <atomic>
#include <memory>

namespace weft::posix {

using Segment = std::unique_ptr<weft_segment, Deleter<weft_segment_release>>;

// A file's shared pointer, which all members of a team add to. It is in memory that rank 0 owns and
// that has no name, so nothing outlives the job. Members that may share memory with rank 0 map it
// at their first use. The others send a request, which rank 0's service thread answers if its
// program is busy.
class SharedPointer {
public:
  explicit SharedPointer(const weft_team &team) : team_(team) {}
  ~SharedPointer();
  SharedPointer(const SharedPointer &) = delete;
  SharedPointer &operator=(const SharedPointer &) = delete;

  // Rank 0 creates the pointer, and tells the others its `segment_id`. Returns an error number.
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
  std::atomic<std::int64_t> unshared_{0}; // Holds the pointer if no member maps it.
  bool serves_ = false;                   // Some members send requests.
};

} // namespace weft::posix
