#pragma once

#include "disk.hpp"
#include "disk_operation.hpp"
#include "hints.hpp"
#include "shared_pointer.hpp"

#include <weft/coll.hpp>

#include <vector>

// The SDK leaves this for the component to define.
struct weft_file {};

namespace weft::posix {

// The path that a name stands for: itself, unless it begins with a file system, as in "ufs:data".
std::string_view path_in(std::string_view name);

// One member's state of an open file. Every member has a descriptor of its own, and only rank 0
// creates, resizes and deletes. The functions that return an error are those of weft_io.
class File : public weft_file {
public:
  explicit File(const weft_io_opening &opening);

  weft_io_error open();
  weft_io_error close();
  weft_io_error get_size(std::int64_t *size);
  weft_io_error resize(std::int64_t size);
  weft_io_error reserve(std::int64_t size);
  weft_io_error sync();
  weft_io_error flush();
  weft_io_error add_to_shared(std::int64_t amount, std::int64_t *before);

  const Hints &hints() const { return hints_; }
  void set_hints(std::span<const weft_hint> hints);

  weft_team &team() const { return team_; }
  Disk &disk() { return disk_; }
  bool spans_hosts() const { return host_count_ > 1; }
  // All ranks, in the order in which they become aggregators: one of each host before any second.
  std::span<const int> aggregator_order() const { return aggregator_order_; }

  // An NFS client refreshes its cached pages and size only when it takes a lock, and widens an
  // unlocked write to whole pages. That holds however few hosts the team spans, since another
  // team, on another host, may have the file open too.
  bool locks_always() const { return locks_always_; }

private:
  void survey_hosts();
  int open_here(bool may_create);
  int flush_here();
  int flush_before_closing();
  // Both run a disk operation. `together` is collective, and gives all members the same error.
  template <class Work> weft_io_error alone(Work work);
  template <class Work> weft_io_error together(Work work);

  weft_team &team_;
  Team own_calls_;
  unsigned mode_;
  std::string path_;
  Disk disk_;
  Hints hints_;
  SharedPointer shared_;
  int host_count_ = 0;
  std::vector<int> aggregator_order_;
  bool locks_always_;
  bool entry_may_be_new_;
};

} // namespace weft::posix
