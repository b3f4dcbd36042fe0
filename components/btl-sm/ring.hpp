// A queue of messages from one process to one other, in memory that both map.
//
// Each message takes one slot, a cache line, which holds a small message whole; a larger one's
// bytes go to the body area, in the same order. The writer publishes a message by storing its
// slot's mark last, and the reader polls that same line. A mark tells which lap of the ring wrote
// it, so no slot is ever cleared. A body never wraps: instead its mark says that it starts at the
// beginning of the body area, to which the writer may also return early. The writer learns of free
// space late, so "full" can be stale, but "has room" never is.
//
// A mark may instead name a cell (see cells.hpp) that holds the message, which then takes only its
// slot.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace weft::btl_sm {

constexpr std::size_t line_size = 64;
// Processors fetch lines in pairs, so words with different writers keep this far apart.
constexpr std::size_t line_pair_size = 2 * line_size;

// Both members are powers of two.
struct RingShape {
  std::uint32_t slot_count;
  std::uint32_t body_area_size;

  // The part of the body area that stays in the caches of two cores, beside the program's data.
  std::uint32_t short_lap() const { return std::min(body_area_size, 256U << 10U); }
  // The reader returns space in batches. With this limit, a writer that finds no room has always
  // left a whole batch to return.
  std::size_t max_message() const { return body_area_size / 3; }
  std::size_t size() const { return slot_count * line_size + body_area_size; }
};

struct alignas(line_size) Slot {
  // From the lowest byte up: the lap, the handler, whether the body starts over, the cell;
  // and the size.
  std::atomic<std::uint64_t> mark;
  std::byte bytes[line_size - sizeof mark];
};

// Names a cell between two processes. Zero is none.
using CellId = std::uint16_t;

// How far one side has come. Both counts wrap.
struct alignas(8) Position {
  std::uint32_t slot = 0;
  std::uint32_t body = 0;
  bool operator==(const Position &) const = default;
};

// Where a ring lies in this process. Zeroed memory is an empty ring.
struct RingMemory {
  RingShape shape;
  Slot *slots; // The body area follows them.
  std::atomic<Position> *returned;
};

// Walks the ring in the way that writer and reader must agree on.
class RingCursor {
protected:
  RingCursor() = default;
  explicit RingCursor(const RingMemory &memory)
      : slots_(memory.slots),
        bodies_(reinterpret_cast<std::byte *>(slots_ + memory.shape.slot_count)),
        returned_(memory.returned), shape_(memory.shape) {}

  static bool fits_slot(std::size_t size) { return size <= sizeof(Slot::bytes); }

  Slot &slot() const { return slots_[at_.slot & (shape_.slot_count - 1)]; }

  // Differs from the mark of the lap before, and is never zero.
  std::uint32_t lap_mark() const { return (at_.slot & shape_.slot_count) != 0 ? 2 : 1; }

  std::uint32_t body_offset(std::uint32_t position) const {
    return position & (shape_.body_area_size - 1);
  }
  std::uint32_t next_body_lap() const { return (at_.body | (shape_.body_area_size - 1)) + 1; }
  static std::uint32_t in_whole_lines(std::size_t size) {
    return static_cast<std::uint32_t>((size + line_size - 1) & -line_size);
  }

  void step(std::size_t size, bool starts_over) {
    ++at_.slot;
    if (!fits_slot(size))
      at_.body = (starts_over ? next_body_lap() : at_.body) + in_whole_lines(size);
  }

  Slot *slots_ = nullptr;
  std::byte *bodies_ = nullptr;
  std::atomic<Position> *returned_ = nullptr;
  RingShape shape_{};
  Position at_;
  Position last_returned_;
};

// A default-constructed writer is always full.
class RingWriter : RingCursor {
public:
  RingWriter() = default;
  explicit RingWriter(const RingMemory &memory) : RingCursor(memory) {}

  // Makes the writer use the whole body area, not just short_lap(). By the time that a line is
  // written again it has then left the reader's private cache, which pays where fetching it from
  // there is slow. Never call this between `reserve` and `commit`.
  void take_long_laps(bool long_laps) { long_laps_ = long_laps; }

  std::uint32_t free_slots() const { return shape_.slot_count - (at_.slot - last_returned_.slot); }

  // Null if there is no room, as far as the writer knows.
  std::byte *reserve(std::size_t size) const {
    if (free_slots() == 0) return nullptr;
    if (fits_slot(size)) return slot().bytes;
    const std::uint32_t start = starts_over(size) ? next_body_lap() : at_.body;
    if (start + in_whole_lines(size) - last_returned_.body > shape_.body_area_size) return nullptr;
    return bodies_ + body_offset(start);
  }

  // A slot to prefetch, far enough ahead for the reader not to be polling it.
  const Slot *coming_slot() const { return &slots_[(at_.slot + 16) & (shape_.slot_count - 1)]; }

  // How many messages of this size fit, up to `most`, behind one of `first_size` if that is given.
  std::uint32_t room_for(std::size_t size, std::uint32_t most,
                         std::optional<std::size_t> first_size = std::nullopt) const {
    RingWriter trial = *this;
    if (first_size && !trial.try_step(*first_size)) return 0;
    std::uint32_t count = 0;
    while (count < most && trial.try_step(size)) ++count;
    return count;
  }

  void commit(std::uint8_t handler, std::size_t size) {
    const bool over = starts_over(size);
    publish(handler, size, over);
    step(size, over);
  }
  // A slot must be free.
  void commit_cell(std::uint8_t handler, std::size_t size, CellId cell) {
    publish(handler, size, std::uint64_t{cell} << 1U);
    step(0, false);
  }

  // Returns whether the reader has freed any space since the last call.
  bool look_for_space() {
    const Position returned = returned_->load(std::memory_order_acquire);
    const bool gained = returned != last_returned_;
    last_returned_ = returned;
    return gained;
  }

private:
  void publish(std::uint8_t handler, std::size_t size, std::uint64_t place) {
    slot().mark.store(std::uint64_t{size} << 32U | place << 16U | std::uint64_t{handler} << 8U |
                          lap_mark(),
                      std::memory_order_release);
  }
  bool try_step(std::size_t size) {
    if (reserve(size) == nullptr) return false;
    step(size, starts_over(size));
    return true;
  }
  bool starts_over(std::size_t size) const {
    if (fits_slot(size)) return false;
    const bool short_lap = !long_laps_ && size <= shape_.short_lap() / 3;
    return body_offset(at_.body) + size > (short_lap ? shape_.short_lap() : shape_.body_area_size);
  }

  bool long_laps_ = false;
};

class RingReader : RingCursor {
public:
  // A slot's mark, as read.
  class Entry {
  public:
    explicit Entry(std::uint64_t mark = 0) : mark_(mark) {}
    explicit operator bool() const { return mark_ != 0; }
    std::uint8_t handler() const { return static_cast<std::uint8_t>(mark_ >> 8U); }
    bool starts_over() const { return (mark_ >> 16U & 1U) != 0; }
    CellId cell() const { return static_cast<CellId>(mark_ >> 16U) >> 1U; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(mark_ >> 32U); }
    bool is_in_slot() const { return fits_slot(size()); }

  private:
    std::uint64_t mark_;
  };

  explicit RingReader(const RingMemory &memory) : RingCursor(memory) {}

  // False if the ring is empty.
  Entry peek() const {
    const std::uint64_t mark = slot().mark.load(std::memory_order_acquire);
    return Entry(static_cast<std::uint8_t>(mark) == lap_mark() ? mark : 0);
  }

  // The bytes of the next message, which is in no cell.
  const std::byte *bytes_of(Entry message) const {
    return message.is_in_slot() ? slot().bytes : message.starts_over() ? bodies_ : next_body();
  }
  // Where the next body is likely to begin, and the slot after the one that `peek` reads.
  const std::byte *next_body() const { return bodies_ + body_offset(at_.body); }
  const Slot *following_slot() const { return &slots_[(at_.slot + 1) & (shape_.slot_count - 1)]; }

  // Space goes back in batches. Returns whether this message completed one.
  bool pop(Entry message) {
    step(message.cell() != 0 ? 0 : message.size(), message.starts_over());
    if (at_.slot - last_returned_.slot < shape_.slot_count / 4 &&
        at_.body - last_returned_.body < shape_.short_lap() / 4)
      return false;
    last_returned_ = at_;
    returned_->store(at_, std::memory_order_release);
    return true;
  }

  std::uint32_t messages_read() const { return at_.slot; }
};

} // namespace weft::btl_sm
