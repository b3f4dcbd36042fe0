#include "file.hpp"

#include "agreement.hpp"

#include <weft/params.hpp>

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include <filesystem>
#include <numeric>
#include <unordered_map>

namespace weft::posix {
namespace {

const Param<int> aggregators_per_host{
    "aggregators_per_host",
    4,
    "How many ranks of each host access a file in a collective call, unless cb_nodes says.",
    {.minimum = 1}};
const Param<bool> sync_on_close{
    "sync_on_close", true,
    "Make closing a file wait until its data are durable, as the standard has it."};

bool has_prefix(std::string_view name, std::string_view prefix) {
  return name.size() >= prefix.size() &&
         strncasecmp(name.data(), prefix.data(), prefix.size()) == 0;
}

template <class Work> Task run_operation(BlockingCaller &caller, Work work, int &error) {
  error = co_await disk_operation(&caller, work);
}

} // namespace

// Only a known prefix is removed. Other colons belong to the name, as in "run-12:30.dat".
std::string_view path_in(std::string_view name) {
  for (const std::string_view prefix :
       {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "pvfs2:", "beegfs:"})
    if (has_prefix(name, prefix)) return name.substr(prefix.size());
  return name;
}

File::File(const weft_io_opening &opening)
    : team_(*opening.team), own_calls_(team_, opening.tag), mode_(opening.mode),
      path_(path_in(opening.name)), shared_(team_), locks_always_(has_prefix(opening.name, "nfs:")),
      entry_may_be_new_(team_.rank == 0 && (mode_ & WEFT_IO_CREATE) != 0) {
  hints_.take({opening.hints, opening.hint_count});
  survey_hosts();
}

void File::survey_hosts() {
  std::unordered_map<std::int32_t, int> ranks_on_host;
  std::vector<int> place_on_host;
  for (int rank = 0; rank < team_.size; ++rank)
    place_on_host.push_back(ranks_on_host[weft_peer_host(weft_team_peer(&team_, rank))]++);
  host_count_ = static_cast<int>(ranks_on_host.size());
  aggregator_order_.resize(team_.size);
  std::iota(aggregator_order_.begin(), aggregator_order_.end(), 0);
  std::stable_sort(aggregator_order_.begin(), aggregator_order_.end(),
                   [&](int left, int right) { return place_on_host[left] < place_on_host[right]; });
}

void File::set_hints(std::span<const weft_hint> hints) {
  const Hints before = hints_;
  hints_.take(hints);
  hints_.permissions = before.permissions;
  hints_.striping = before.striping;
  hints_.complete(disk_.block_size(), std::int64_t{host_count_} * *aggregators_per_host,
                  team_.size);
}

template <class Work> weft_io_error File::alone(Work work) {
  BlockingCaller caller;
  weft_io_error error{0, team_.rank};
  caller.finish(run_operation(caller, work, error.number));
  return error;
}

template <class Work> weft_io_error File::together(Work work) {
  Outcome outcome{alone(work)};
  BlockingCaller().finish(agree(own_calls_, outcome));
  return outcome.error;
}

int File::open_here(bool may_create) {
  const auto has = [this](unsigned flag) { return (mode_ & flag) != 0; };
  int flags = !has(WEFT_IO_WRITE) ? O_RDONLY : has(WEFT_IO_READ) ? O_RDWR : O_WRONLY;
  if (may_create && has(WEFT_IO_CREATE))
    flags |= O_CREAT | (team_.rank == 0 && has(WEFT_IO_EXCLUSIVE) ? O_EXCL : 0);
  // A team needs 0600, since only the open that creates a file is exempt from its permissions.
  const unsigned permissions = hints_.permissions.value_or(0666) | (team_.size > 1 ? 0600 : 0);
  if (team_.rank == 0 && (flags & O_CREAT) != 0 && (permissions & 0600) == 0600 &&
      create_striped(path_, permissions, hints_.striping))
    flags &= ~O_EXCL;
  if (const int error = disk_.open(path_, flags, permissions)) return error;
  locks_always_ = locks_always_ || disk_.is_on_nfs();

  // The program may change its directory before the name is needed again.
  std::error_code error;
  if (team_.rank == 0) path_ = std::filesystem::absolute(path_, error);
  return error.value();
}

weft_io_error File::open() {
  struct {
    weft_io_error error;
    std::uint64_t segment_id;
    Disk::Identity identity;
    Striping striping;
    bool on_nfs; // Other hosts may remember that the name was absent, unless they create it too.
  } first{};
  if (team_.rank == 0) {
    first.error.number = shared_.create();
    if (first.error.number == 0) first.error = alone([this] { return open_here(true); });
    first.segment_id = shared_.segment_id;
    first.identity = disk_.identity();
    first.striping = disk_.striping();
    first.on_nfs = disk_.is_on_nfs();
  }
  BlockingCaller().finish([](Team team, Buffer data) -> Task {
    co_await team.bcast(data, 0);
  }(own_calls_, bytes_of(first)));
  if (first.error.number != 0) return first.error;
  shared_.segment_id = first.segment_id;
  hints_.striping = first.striping;

  const bool beside_first = weft_peer_is_local(weft_team_peer(&team_, 0));
  const weft_io_error error = together([&] {
    if (const int failure = team_.rank == 0 ? 0 : open_here(first.on_nfs)) return failure;
    return beside_first && disk_.identity().is_surely_not(first.identity) ? WEFT_IO_NOT_SAME : 0;
  });
  set_hints({});
  // Removes the file after a failure, but only an exclusive open knows that it has created it.
  if (error.number != 0 && entry_may_be_new_ && (mode_ & WEFT_IO_EXCLUSIVE) != 0)
    alone([this] { return unlink(path_.c_str()); });
  return error;
}

weft_io_error File::close() {
  const bool deletes = (mode_ & WEFT_IO_DELETE_ON_CLOSE) != 0;
  const weft_io_error closing = together([&] {
    const int error = flush_before_closing();
    return error != 0 ? error : disk_.close();
  });
  if (!deletes) return closing;
  const weft_io_error deleting = together([this] {
    return team_.rank == 0 && unlink(path_.c_str()) != 0 && errno != ENOENT ? errno : 0;
  });
  return closing.number != 0 ? closing : deleting;
}

weft_io_error File::get_size(std::int64_t *size) {
  return alone([&] {
    const auto ask = [&] { return disk_.get_size(*size); };
    // Any lock refreshes the size. A descriptor that cannot read can take only a write lock.
    return locks_always_ ? disk_.locked((mode_ & WEFT_IO_READ) == 0, 0, 1, ask) : ask();
  });
}

weft_io_error File::resize(std::int64_t size) {
  return together([&] { return team_.rank == 0 ? disk_.resize(size) : 0; });
}

weft_io_error File::reserve(std::int64_t size) {
  return together([&] {
    if (team_.rank != 0) return 0;
    // Where the C library allocates by writing zeros, it must not go by stale pages.
    const auto allocate = [&] { return disk_.reserve(size); };
    return locks_always_ ? disk_.locked(true, 0, size, allocate) : allocate();
  });
}

int File::flush_here() {
  if ((mode_ & WEFT_IO_WRITE) == 0) return 0;
  if (const int error = disk_.flush()) return error;
  if (!entry_may_be_new_) return 0;
  const int error = disk_.flush_entry(path_);
  entry_may_be_new_ = error != 0;
  return error;
}

int File::flush_before_closing() {
  return *sync_on_close && (mode_ & WEFT_IO_DELETE_ON_CLOSE) == 0 ? flush_here() : 0;
}

// A network file system may report a failed write only when a descriptor is closed. This one must
// stay open, so a copy of it is closed.
weft_io_error File::flush() {
  return alone([this] {
    const int error = flush_before_closing();
    return error != 0 ? error : disk_.close_copy();
  });
}

weft_io_error File::sync() {
  return together([this] { return flush_here(); });
}

weft_io_error File::add_to_shared(std::int64_t amount, std::int64_t *before) {
  return {shared_.add(amount, *before), team_.rank};
}

} // namespace weft::posix
