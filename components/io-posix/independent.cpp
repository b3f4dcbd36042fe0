// Transfers in which a member accesses the file for itself.
//
// A write touches only its own bytes, with one system call for each run, since filling a gap with
// what was read from it could undo another's write. A read takes close runs in one call, gaps and
// all, and sieves them.
#include "member_data.hpp"
#include "transfer.hpp"

namespace weft::posix {
namespace {

// About what the kernel copies in the time of a system call or two.
constexpr std::int64_t widest_sieved_stride = 8192;

// Made and destroyed under the lock. `run` is a disk operation, which runs without it.
class IndependentTransfer {
public:
  explicit IndependentTransfer(weft_io_transfer &transfer)
      : disk_(file_of(transfer).disk()), hints_(file_of(transfer).hints()), data_(transfer),
        writes_(transfer.writes), locks_(transfer.atomic || file_of(transfer).locks_always()),
        moved_(transfer.moved) {}

  int run() {
    if (!locks_) return move_all();
    const std::int64_t low = data_.ascending() ? data_.low() : 0;
    const std::int64_t size = data_.ascending() ? data_.high() - low : 0;
    return disk_.locked(writes_, low, size, [this] { return move_all(); });
  }

private:
  int move_all() {
    if (char *bytes = data_.in_place(0); bytes != nullptr && data_.ascending())
      if (const std::int64_t low = data_.low(); data_.high() - low == data_.size())
        return move_run(bytes, data_.size(), low);

    while (moved_ < data_.size()) {
      if (const int error = writes_ ? write_portion() : read_portion()) return error;
      if (moved_ < portion_.first + portion_.size) break;
    }
    return 0;
  }

  int write_portion() {
    data_.cut(portion_, moved_, hints_.write_buffer_size);
    return move_runs(data_.packed(portion_, staging_));
  }

  int read_portion() {
    if (data_.ascending())
      data_.cut_before(portion_, moved_, data_.offset_of(moved_) + hints_.read_buffer_size);
    else
      data_.cut(portion_, moved_, hints_.read_buffer_size);
    char *room = data_.room_for(portion_, staging_);
    const int error = is_worth_sieving() ? sieve(room) : move_runs(room);
    data_.deliver(portion_, room, moved_ - portion_.first);
    return error;
  }

  bool is_worth_sieving() const {
    if (!data_.ascending() || hints_.sieve_reads == Choice::disable) return false;
    std::int64_t count = 0;
    for (const weft_runs &runs : portion_.runs) count += runs.count;
    return count > 1 && (hints_.sieve_reads == Choice::enable ||
                         (portion_.high() - portion_.low()) / count <= widest_sieved_stride);
  }

  int sieve(char *to) {
    const std::int64_t low = portion_.low(), size = portion_.high() - low;
    FileImage image{sieve_.reserve(size), low, low};
    const int error = disk_.read(image.bytes, size, low, image.end);
    moved_ += image.get(portion_.runs, to);
    return error;
  }

  int move_runs(char *bytes) {
    for (const weft_runs &runs : portion_.runs) {
      for (std::int64_t index = 0; index < runs.count; ++index, bytes += runs.size) {
        const std::int64_t expected = moved_ + runs.size;
        const int error = move_run(bytes, runs.size, runs.offset + index * runs.stride);
        if (error != 0 || moved_ < expected) return error;
      }
    }
    return 0;
  }

  int move_run(char *bytes, std::int64_t size, std::int64_t offset) {
    return writes_ ? disk_.write(bytes, size, offset, moved_)
                   : disk_.read(bytes, size, offset, moved_);
  }

  Disk &disk_;
  Hints hints_;
  MemberData data_;
  bool writes_, locks_;
  std::int64_t &moved_;
  Portion portion_;
  WorkBuffer staging_, sieve_;
};

} // namespace

Task transfer_independently(weft_io_transfer &transfer, BlockingCaller *caller) {
  if (size_of(transfer.buffer) == 0) co_return;
  IndependentTransfer independent(transfer);
  transfer.error.number =
      co_await disk_operation(caller, [&independent] { return independent.run(); });
}

} // namespace weft::posix
