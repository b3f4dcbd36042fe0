// A queue of messages from one process to one other, in memory that both map.
//
// Each message takes one slot, a cache line, which holds a small message whole; a larger one's
// bytes go to the bulk area, in the same order. The writer publishes a message by storing its
// slot's mark last, and the reader polls that same line. A mark names the lap, so no slot is ever
// cleared. The writer learns of free space late, so "full" can be stale, but "has room" never is.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::btl_sm {

constexpr std::size_t line_size = 64;
// Processors fetch lines in pairs, so words with different writers keep this far apart.
constexpr std::size_t apart = 2 * line_size;

// Both are powers of two.
struct RingShape {
  std::uint32_t slot_count;
  std::uint32_t bulk_size;

  // Small enough that a writer which is refused has left the reader a batch of space to return.
  std::size_t max_message() const { return bulk_size / 3; }
  std::size_t size() const { return slot_count * line_size + bulk_size; }
};

struct alignas(line_size) Slot {
  std::atomic<std::uint64_t> mark;
  std::byte bytes[line_size - sizeof mark];
};

// How far one side has come. Both counts wrap.
struct alignas(8) Position {
  std::uint32_t slot = 0;
  std::uint32_t bulk = 0;
  bool operator==(const Position &) const = default;
};

// Where a ring lies in this process. Zeroed memory is an empty ring.
struct RingMemory {
  RingShape shape;
  Slot *slots; // The bulk area follows them.
  std::atomic<Position> *returned;
};

// Walks the ring in the way that writer and reader must agree on.
class RingCursor {
protected:
  RingCursor() = default;
  explicit RingCursor(const RingMemory &memory)
      : slots_(memory.slots),
        bulk_(reinterpret_cast<std::byte *>(slots_ + memory.shape.slot_count)),
        returned_(memory.returned), shape_(memory.shape) {}

  static bool fits_slot(std::size_t size) { return size <= sizeof(Slot::bytes); }

  Slot &slot() const { return slots_[at_.slot & (shape_.slot_count - 1)]; }

  // Differs from the mark of the lap before, and is never zero.
  std::uint32_t lap_mark() const { return (at_.slot & shape_.slot_count) != 0 ? 2 : 1; }

  // A body never wraps: it starts over instead.
  std::uint32_t bulk_start(std::size_t size) const {
    const std::uint32_t left = shape_.bulk_size - (at_.bulk & (shape_.bulk_size - 1));
    return size <= left ? at_.bulk : at_.bulk + left;
  }
  std::uint32_t bulk_end(std::size_t size) const {
    return bulk_start(size) + static_cast<std::uint32_t>((size + line_size - 1) & -line_size);
  }

  std::byte *body(std::size_t size) const {
    return fits_slot(size) ? slot().bytes : bulk_ + (bulk_start(size) & (shape_.bulk_size - 1));
  }

  void step(std::size_t size) {
    ++at_.slot;
    if (!fits_slot(size)) at_.bulk = bulk_end(size);
  }

  Slot *slots_ = nullptr;
  std::byte *bulk_ = nullptr;
  std::atomic<Position> *returned_ = nullptr;
  RingShape shape_{};
  Position at_;
  Position last_returned_;
};

// One that is default-constructed is always full.
class RingWriter : RingCursor {
public:
  RingWriter() = default;
  explicit RingWriter(const RingMemory &memory) : RingCursor(memory) {}

  // Null if there is no room, as far as the writer knows.
  std::byte *reserve(std::size_t size) const {
    if (at_.slot - last_returned_.slot == shape_.slot_count) return nullptr;
    if (!fits_slot(size) && bulk_end(size) - last_returned_.bulk > shape_.bulk_size) return nullptr;
    return body(size);
  }

  // How many messages of this size, which is too large for a slot, are sure to fit.
  std::uint32_t room_for(std::size_t size) const {
    const std::uint32_t bodies = (shape_.bulk_size - (at_.bulk - last_returned_.bulk)) / size;
    const std::uint32_t slots = shape_.slot_count - (at_.slot - last_returned_.slot);
    return bodies == 0 ? 0 : std::min(bodies - 1, slots); // The ring's end may waste one.
  }

  void commit(std::uint8_t handler, std::size_t size) {
    slot().mark.store(std::uint64_t{size} << 32U | std::uint64_t{handler} << 8U | lap_mark(),
                      std::memory_order_release);
    step(size);
  }

  // Returns whether the reader has given any back since the last look.
  bool look_for_space() {
    const Position returned = returned_->load(std::memory_order_acquire);
    const bool gained = returned != last_returned_;
    last_returned_ = returned;
    return gained;
  }
};

class RingReader : RingCursor {
public:
  struct Message {
    const std::byte *bytes; // Null if the ring is empty.
    std::uint32_t size;
    std::uint8_t handler;
  };

  explicit RingReader(const RingMemory &memory) : RingCursor(memory) {}

  Message peek() const {
    const std::uint64_t mark = slot().mark.load(std::memory_order_acquire);
    if (static_cast<std::uint8_t>(mark) != lap_mark()) return {};
    const auto size = static_cast<std::uint32_t>(mark >> 32U);
    return {body(size), size, static_cast<std::uint8_t>(mark >> 8U)};
  }

  // Space goes back in batches. Returns whether this message completed one.
  bool pop(const Message &message) {
    step(message.size);
    if (at_.slot - last_returned_.slot < shape_.slot_count / 4 &&
        at_.bulk - last_returned_.bulk < shape_.bulk_size / 4)
      return false;
    last_returned_ = at_;
    returned_->store(at_, std::memory_order_release);
    return true;
  }

  std::uint32_t messages_read() const { return at_.slot; }
};

} // namespace weft::btl_sm
