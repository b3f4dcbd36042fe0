// One member's data in a transfer, seen both in memory and in the file.
#pragma once

#include "work_buffer.hpp"

#include <weft/io.h>

#include <span>

namespace weft::posix {

// Consecutive bytes of those data, and where in the file they lie.
struct Portion {
  std::int64_t first = 0, size = 0;
  std::vector<weft_runs> runs;

  // Offsets in the file. The view must ascend, and the portion must not be empty.
  std::int64_t low() const { return runs.front().offset; }
  std::int64_t high() const {
    return runs.back().offset + (runs.back().count - 1) * runs.back().stride + runs.back().size;
  }
};

// An index counts the transfer's bytes from 0. Nothing here needs the lock.
class MemberData {
public:
  explicit MemberData(const weft_io_transfer &transfer)
      : view_(transfer.view), position_(transfer.position), buffer_(transfer.buffer),
        size_(static_cast<std::int64_t>(weft_buffer_size(&buffer_))) {}

  std::int64_t size() const { return size_; }
  bool ascending() const { return view_.ascending; }
  std::int64_t offset_of(std::int64_t index) const {
    return weft_view_offset(&view_, position_ + index);
  }

  // These four are for data that ascend in the file, and are not empty.
  std::int64_t low() const { return offset_of(0); }
  std::int64_t high() const { return offset_of(size_ - 1) + 1; }
  std::int64_t estimated_runs() const;
  // The first index from `first` on whose byte lies at or past `offset`; or the size.
  std::int64_t index_at(std::int64_t offset, std::int64_t first) const;

  // Makes `portion` the bytes from `first` on, but no more than `size`.
  void cut(Portion &portion, std::int64_t first, std::int64_t size) const;
  void cut_before(Portion &portion, std::int64_t first, std::int64_t offset) const {
    cut(portion, first, index_at(offset, first) - first);
  }

  // Where the program's memory holds the bytes from `first` on in one run. Null if it does not.
  char *in_place(std::int64_t first) const {
    return buffer_.layout->dense ? weft_buffer_run(&buffer_) + first : nullptr;
  }
  void pack(std::int64_t first, char *to, std::int64_t size) const {
    weft_pack(&buffer_, first, to, size);
  }
  void unpack(std::int64_t first, const char *from, std::int64_t size) const {
    weft_unpack(&buffer_, first, from, size);
  }

  // A portion's bytes as one run, which is in `staging` unless they are in place. After a read has
  // put some there, `deliver` gives them to the program.
  char *room_for(const Portion &portion, WorkBuffer &staging) const;
  char *packed(const Portion &portion, WorkBuffer &staging) const;
  void deliver(const Portion &portion, const char *room, std::int64_t size) const;

private:
  weft_view view_;
  std::int64_t position_;
  weft_buffer buffer_;
  std::int64_t size_;
};

// A range of the file, in memory.
struct FileImage {
  char *bytes;
  std::int64_t origin, end;

  void put(std::span<const weft_runs> all, const char *from) const;
  // Stops at `end`, and returns how much it copied. The runs must ascend.
  std::int64_t get(std::span<const weft_runs> all, char *to) const;
};

} // namespace weft::posix
