// A queue of messages from one process to one other, in memory that both map.
//
// Each message takes one slot, a cache line, which holds a small message whole; a larger one's
// bytes go to the body area, in the same order. The writer publishes a message by storing its
// slot's mark last, and the reader polls that same line. A mark tells which lap of the ring wrote
// it, so no slot is ever cleared. A body never wraps: instead its mark says that it starts at the
// beginning of the body area, to which the writer may also return early. The writer learns of free
// space late, so "full" can be stale, but "has room" never is.
//
// A mark may instead name cells (see cells.hpp) that hold the message, which then takes only its
// slot.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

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
  // From the lowest bit up: the lap (2 bits), the indent (6), the handler (8), whether the body
  // starts over (1), the cell (15), and the size (32).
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
public:
  // For prefetching: where the next message goes, unless its body starts over.
  const Slot *next_slot() const { return slot_; }
  const std::byte *next_body() const { return bodies_ + body_offset(at_.body); }

protected:
  RingCursor() = default;
  explicit RingCursor(const RingMemory &memory)
      : slot_(memory.slots), slots_(memory.slots),
        bodies_(reinterpret_cast<std::byte *>(slots_ + memory.shape.slot_count)),
        returned_(memory.returned), shape_(memory.shape) {}

  static bool fits_slot(std::size_t size) { return size <= sizeof(Slot::bytes); }

  std::uint32_t body_offset(std::uint32_t position) const {
    return position & (shape_.body_area_size - 1);
  }
  std::uint32_t next_body_lap() const { return (at_.body | (shape_.body_area_size - 1)) + 1; }
  static std::uint32_t in_whole_lines(std::size_t size) {
    return static_cast<std::uint32_t>((size + line_size - 1) & -line_size);
  }

  void step_slot() {
    ++at_.slot;
    if (++slot_ != reinterpret_cast<Slot *>(bodies_)) [[likely]]
      return;
    slot_ = slots_;
    lap_mark_ ^= lap_bits;
  }
  // `size` includes the indent.
  void step_body(std::size_t size, bool starts_over) {
    at_.body = (starts_over ? next_body_lap() : at_.body) + in_whole_lines(size);
  }

  static constexpr std::uint32_t lap_bits = 3;

  Slot *slot_ = nullptr;
  std::uint32_t lap_mark_ = 1; // Differs from the mark of the lap before, and is never zero.
  Slot *slots_ = nullptr;
  std::byte *bodies_ = nullptr;
  std::atomic<Position> *returned_ = nullptr;
  RingShape shape_{};
  Position at_;
  Position last_returned_;
};

// A default-constructed writer is always full.
class RingWriter : public RingCursor {
public:
  RingWriter() = default;
  explicit RingWriter(const RingMemory &memory) : RingCursor(memory) {}

  // Makes the writer use the whole body area, not just short_lap(). By the time that a line is
  // written again it has then left the reader's private cache, which pays where fetching it from
  // there is slow. Never call this between `reserve` and `commit`.
  void take_long_laps(bool long_laps) { long_laps_ = long_laps; }

  // The bytes that a lap has for short messages. One of more than a third of that takes a long lap.
  std::size_t lap_size() const { return long_laps_ ? shape_.body_area_size : shape_.short_lap(); }

  std::uint32_t free_slots() const { return shape_.slot_count - (at_.slot - last_returned_.slot); }

  // Null if there is no room, as far as the writer knows.
  std::byte *reserve(std::size_t size) const {
    if (free_slots() == 0) return nullptr;
    if (fits_slot(size)) return slot_->bytes;
    const std::uint32_t start = starts_over(size) ? next_body_lap() : at_.body;
    if (start + in_whole_lines(size) - last_returned_.body > shape_.body_area_size) return nullptr;
    return bodies_ + body_offset(start);
  }

  // A slot and a place in the body area to prefetch, far enough ahead for the reader not to be
  // polling them.
  const Slot *coming_slot() const { return &slots_[(at_.slot + 16) & (shape_.slot_count - 1)]; }
  const std::byte *coming_body(std::size_t offset) const {
    return bodies_ + body_offset(static_cast<std::uint32_t>(at_.body + 16 * line_size + offset));
  }

  // How many messages of this size fit, up to `most`, behind one of `first_size`. Shorter ones then
  // fit too, provided that the size is at most a third of lap_size().
  std::uint32_t room_for(std::size_t size, std::uint32_t most, std::size_t first_size) const {
    RingWriter trial = *this;
    if (!trial.try_step(first_size)) return 0;
    std::uint32_t count = 0;
    while (count < most && trial.try_step(size)) ++count;
    return count;
  }

  // A long message may begin `indent` bytes into its space, which is less than a line. The space is
  // then reserved for the sum.
  void commit(std::uint8_t handler, std::size_t size, std::size_t indent = 0) {
    if (fits_slot(size)) return publish(handler, size, 0, 0);
    const bool over = starts_over(indent + size);
    publish(handler, size, indent, over);
    step_body(indent + size, over);
  }
  // A slot must be free.
  void commit_cells(std::uint8_t handler, std::size_t size, std::size_t indent, CellId first) {
    publish(handler, size, indent, std::uint64_t{first} << 1U);
  }

  // Returns whether the reader has freed any space since the last call.
  bool look_for_space() {
    const Position returned = returned_->load(std::memory_order_acquire);
    const bool gained = returned != last_returned_;
    last_returned_ = returned;
    return gained;
  }

private:
  void publish(std::uint8_t handler, std::uint64_t size, std::uint64_t indent,
               std::uint64_t place) {
    slot_->mark.store(size << 32U | place << 16U | std::uint64_t{handler} << 8U | indent << 2U |
                          lap_mark_,
                      std::memory_order_release);
    step_slot();
  }
  bool try_step(std::size_t size) {
    if (reserve(size) == nullptr) return false;
    if (!fits_slot(size)) step_body(size, starts_over(size));
    step_slot();
    return true;
  }
  bool starts_over(std::size_t size) const {
    if (fits_slot(size)) return false;
    const bool short_lap = !long_laps_ && size <= shape_.short_lap() / 3;
    return body_offset(at_.body) + size > (short_lap ? shape_.short_lap() : shape_.body_area_size);
  }

  bool long_laps_ = false;
};

class RingReader : public RingCursor {
public:
  // A slot's mark, as read.
  class Entry {
  public:
    explicit Entry(std::uint64_t mark = 0) : mark_(mark) {}
    explicit operator bool() const { return mark_ != 0; }
    std::uint32_t indent() const { return static_cast<std::uint8_t>(mark_) >> 2U; }
    std::uint8_t handler() const { return static_cast<std::uint8_t>(mark_ >> 8U); }
    bool starts_over() const { return (mark_ >> 16U & 1U) != 0; }
    CellId cell() const { return static_cast<CellId>(mark_ >> 16U) >> 1U; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(mark_ >> 32U); }
    bool is_in_slot() const { return fits_slot(size()); }

  private:
    std::uint64_t mark_;
  };

  explicit RingReader(const RingMemory &memory)
      : RingCursor(memory), slot_batch_(shape_.slot_count / 4),
        body_batch_(shape_.short_lap() / 4) {}

  // False if the ring is empty.
  Entry peek() const { return entry_in(*slot_); }

  // Whether a long message waits behind the next one. It may miss one at the end of a lap.
  bool has_long_second() const {
    return slot_ + 1 != reinterpret_cast<Slot *>(bodies_) && !entry_in(slot_[1]).is_in_slot();
  }

  // The bytes of the next message, which is in no cell.
  const std::byte *bytes_of(Entry message) const {
    if (message.is_in_slot()) return slot_->bytes;
    return (message.starts_over() ? bodies_ : next_body()) + message.indent();
  }

  // Space goes back in batches. Returns whether this message completed one.
  bool pop(Entry message) {
    step_slot();
    if (!message.is_in_slot() && message.cell() == 0)
      step_body(message.indent() + message.size(), message.starts_over());
    if (at_.slot - last_returned_.slot < slot_batch_ &&
        at_.body - last_returned_.body < body_batch_)
      return false;
    last_returned_ = at_;
    returned_->store(at_, std::memory_order_release);
    return true;
  }

  std::uint32_t messages_read() const { return at_.slot; }

private:
  Entry entry_in(const Slot &slot) const {
    const std::uint64_t mark = slot.mark.load(std::memory_order_acquire);
    return Entry((mark & lap_mark_) != 0 ? mark : 0);
  }

  std::uint32_t slot_batch_, body_batch_;
};

} // namespace weft::btl_sm
