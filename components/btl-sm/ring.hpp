// A queue of messages from one process to one other, in memory that both map.
//
// Each message begins in a slot, a cache line. The writer publishes it by storing the slot's mark
// last, and the reader polls that same line. The message's bytes lie in one of three places:
//
// - A short one follows its mark, and runs on through the next slots. A reader fetches those
//   together with the line that it polls, whereas any other place costs a second trip between the
//   cores. At the end of the ring, it runs on into spare slots.
// - A longer one goes to the body area, in the order of the slots. A body never wraps: instead its
//   mark says that it starts at the beginning of the area, to which the writer may also return
//   early.
// - Or the mark names the cells that hold it; see cells.hpp. Such a message may come in parts, with
//   a slot for each, so that the reader copies one part out while the writer copies the next in.
//
// A mark tells which lap of the ring wrote it. Bytes that have run on through a slot may happen to
// pass for a mark in the next lap, so the writer clears those before the reader gets there. It
// learns of free space late, so "full" can be stale, but "has room" never is.
#pragma once

#include <weft/host.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft::btl_sm {

constexpr std::size_t line_size = 64;
// Processors fetch lines in pairs, so words with different writers keep this far apart.
constexpr std::size_t line_pair_size = 2 * line_size;

// The most slots that one message takes.
constexpr std::uint32_t longest_run = 8;

// Both members are powers of two, and there are at least 128 slots.
struct RingShape {
  std::uint32_t slot_count;
  std::uint32_t body_area_size;

  // The part of the body area that stays in the caches of two cores, beside the program's data.
  std::uint32_t short_lap() const { return std::min(body_area_size, 256U << 10U); }
  // The reader returns space in batches. With this limit, a writer that finds no room has always
  // left a whole batch to return.
  std::size_t max_message() const { return body_area_size / 3; }
  std::size_t size() const { return (slot_count + longest_run) * line_size + body_area_size; }
};

struct alignas(line_size) Slot {
  // From the lowest bit up: the lap (6 bits), the indent (6), the handler (8), the place (17), and
  // the size (27). The place says whether the body starts over (1 bit), the cell (15), and whether
  // the bytes are in the slots (1). For bytes in the slots, the bit for starting over says instead
  // that the fragments of a pipeline follow. For bytes in cells, it says that the slot holds a
  // Part.
  std::atomic<std::uint64_t> mark;
  std::byte bytes[line_size - sizeof mark];

  std::byte *message() { return reinterpret_cast<std::byte *>(this) + sizeof mark; }
  // How many slots a message fills with its mark.
  static std::uint32_t count_for(std::size_t size) {
    return static_cast<std::uint32_t>((sizeof mark + size + line_size - 1) / line_size);
  }
};

// Names a cell between two processes. Zero is none.
using CellId = std::uint16_t;

// The bytes of a message in cells that have just been written. Parts come from the end of the
// message to its start, with nothing between them.
struct Part {
  std::uint32_t offset, size;
};

// How far one side has come. Both counts wrap.
struct alignas(8) Position {
  std::uint32_t slot = 0;
  std::uint32_t body = 0;
  bool operator==(const Position &) const = default;
};

// Where a ring lies in this process. Zeroed memory is an empty ring.
struct RingMemory {
  RingShape shape;
  Slot *slots; // The spare ones follow them, and then the body area.
  std::atomic<Position> *returned;
};

// Walks the ring in the way that writer and reader must agree on.
class RingCursor {
public:
  // For prefetching.
  const Slot *next_slot() const { return slot_; }

protected:
  RingCursor() = default;
  explicit RingCursor(const RingMemory &memory)
      : slot_(memory.slots), slots_(memory.slots), slots_end_(slots_ + memory.shape.slot_count),
        bodies_(reinterpret_cast<std::byte *>(slots_end_ + longest_run)),
        returned_(memory.returned), shape_(memory.shape) {}

  std::uint32_t body_offset(std::uint32_t position) const {
    return position & (shape_.body_area_size - 1);
  }
  std::uint32_t next_body_lap() const { return (at_.body | (shape_.body_area_size - 1)) + 1; }
  static std::uint32_t in_whole_lines(std::size_t size) {
    return static_cast<std::uint32_t>((size + line_size - 1) & -line_size);
  }

  void step_slots(std::uint32_t count) {
    at_.slot += count;
    if ((slot_ += count) < slots_end_) [[likely]]
      return;
    at_.slot -= slot_ - slots_end_; // Spare slots do not count.
    slot_ = slots_;
    lap_mark_ ^= lap_bits;
  }
  // `size` includes the indent.
  void step_body(std::size_t size, bool starts_over) {
    at_.body = (starts_over ? next_body_lap() : at_.body) + in_whole_lines(size);
  }

  static constexpr std::uint32_t lap_bits = 0x3F, first_lap = 0x2B;
  static constexpr std::uint64_t in_slots = 1U << 16U; // A place.

  Slot *slot_ = nullptr;
  std::uint32_t lap_mark_ = first_lap; // Laps take turns between this and its complement.
  Slot *slots_ = nullptr, *slots_end_ = nullptr;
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
  explicit RingWriter(const RingMemory &memory)
      : RingCursor(memory), usable_slots_(shape_.slot_count - look_ahead) {}

  // Makes the writer use the whole body area, not just short_lap(). By the time that a line is
  // written again it has then left the reader's private cache, which pays where fetching it from
  // there is slow. Never call this between `reserve` and `commit`.
  void take_long_laps(bool long_laps) { long_laps_ = long_laps; }

  // The bytes that a lap has for short messages. One of more than a third of that takes a long lap.
  std::size_t lap_size() const { return long_laps_ ? shape_.body_area_size : shape_.short_lap(); }

  std::uint32_t free_slots() const { return usable_slots_ - (at_.slot - last_returned_.slot); }

  bool has_slots_to_spare() const { return free_slots() > shape_.slot_count / 2; }

  // Whether the next message follows its mark. Runs of slots fill only half of the ring, so that a
  // reader who is behind still has room for many messages.
  bool fits_slots(std::size_t size) const {
    if (size <= sizeof(Slot::bytes)) [[likely]]
      return free_slots() != 0;
    return Slot::count_for(size) <= longest_run && has_slots_to_spare();
  }

  // Null if there is no room, as far as the writer knows.
  std::byte *reserve(std::size_t size) const {
    if (fits_slots(size)) return slot_->message();
    if (free_slots() == 0) return nullptr;
    const std::uint32_t start = starts_over(size) ? next_body_lap() : at_.body;
    if (start + in_whole_lines(size) - last_returned_.body > shape_.body_area_size) return nullptr;
    return bodies_ + body_offset(start);
  }

  // How many messages of this size fit, up to `most`, behind one of `first_size`. Shorter ones then
  // fit too, provided that the size is at most a third of lap_size(), and that only the last is
  // short enough for a run of slots.
  std::uint32_t room_for(std::size_t size, std::uint32_t most, std::size_t first_size) const {
    if (surely_fit(size, most, first_size)) return most;
    RingWriter trial = *this;
    if (!trial.try_step(first_size)) return 0;
    std::uint32_t count = 0;
    while (count < most && trial.try_step(size)) ++count;
    return count;
  }

  // A long message may begin `indent` bytes into its space, which is less than a line. The space is
  // then reserved for the sum. Never indent one that could fit the slots.
  void commit(std::uint8_t handler, std::size_t size, std::size_t indent = 0,
              bool fragments_follow = false) {
    if (fits_slots(indent + size)) [[likely]]
      return publish(handler, size, 0, in_slots | std::uint64_t{fragments_follow},
                     Slot::count_for(size));
    const bool over = starts_over(indent + size);
    publish(handler, size, indent, over, 1);
    step_body(indent + size, over);
  }
  // Commits a message of one slot, unless that takes more than the usual few instructions.
  bool try_commit_one_slot(std::uint8_t handler, std::size_t size, bool fragments_follow) {
    if (size > sizeof(Slot::bytes) || slots_to_check_ != 0) [[unlikely]]
      return false;
    store_mark(handler, size, 0, in_slots | std::uint64_t{fragments_follow});
    weft_prefetch_to_write(&slot_at(at_.slot + look_ahead));
    step_slots(1);
    return true;
  }
  // For these two, a slot must be free.
  void commit_cells(std::uint8_t handler, std::size_t size, std::size_t indent, CellId first) {
    publish(handler, size, indent, std::uint64_t{first} << 1U, 1);
  }
  void commit_part(std::uint8_t handler, std::size_t size, std::size_t indent, CellId first,
                   Part part) {
    std::memcpy(slot_->message(), &part, sizeof part);
    publish(handler, size, indent, std::uint64_t{first} << 1U | 1U, 1);
  }

  // Returns whether the reader has freed any space since the last call.
  bool look_for_space() {
    const Position returned = returned_->load(std::memory_order_acquire);
    const bool gained = returned != last_returned_;
    last_returned_ = returned;
    return gained;
  }

private:
  // How far ahead slots are prefetched or checked: beyond any run, and where the reader is not
  // polling.
  static constexpr std::uint32_t look_ahead = 2 * longest_run;

  void store_mark(std::uint64_t handler, std::uint64_t size, std::uint64_t indent,
                  std::uint64_t place) {
    slot_->mark.store(size << 37U | place << 20U | handler << 12U | indent << 6U | lap_mark_,
                      std::memory_order_release);
  }
  void publish(std::uint64_t handler, std::uint64_t size, std::uint64_t indent, std::uint64_t place,
               std::uint32_t slot_count) {
    store_mark(handler, size, indent, place);
    const std::uint32_t position = at_.slot;
    step_slots(slot_count);
    if (slot_count > 1) slots_to_check_ = shape_.slot_count + longest_run;
    if (slots_to_check_ == 0) [[likely]]
      weft_prefetch_to_write(&slot_at(position + look_ahead));
    else
      check_ahead_of(position);
  }
  // Checks as many slots as have been passed since `position`, and fetches their lines well before.
  // Clearing them all would slow a stream: a reader's prefetcher would move each line twice.
  void check_ahead_of(std::uint32_t position) {
    slots_to_check_ -= std::min(slots_to_check_, at_.slot - position);
    for (const std::uint32_t end = at_.slot; position != end; ++position) {
      std::atomic<std::uint64_t> &stale = slot_at(position + look_ahead).mark;
      const bool is_odd_lap = ((position + look_ahead) & shape_.slot_count) != 0;
      if ((stale.load(std::memory_order_relaxed) & lap_bits) ==
          (is_odd_lap ? first_lap ^ lap_bits : first_lap)) [[unlikely]]
        stale.store(0, std::memory_order_relaxed);
      weft_prefetch_to_write(&slot_at(position + 2 * look_ahead));
    }
  }
  Slot &slot_at(std::uint32_t position) const { return slots_[position & (shape_.slot_count - 1)]; }
  // Spares room_for() its trial. `size` is too long for a run of slots. In a long lap, starting
  // over wastes less than one message.
  bool surely_fit(std::size_t size, std::size_t count, std::size_t first_size) const {
    const std::size_t bytes = (count + 1) * in_whole_lines(size) + 2 * in_whole_lines(first_size);
    return lap_size() == shape_.body_area_size && count + 2 * longest_run <= free_slots() &&
           at_.body - last_returned_.body + bytes <= shape_.body_area_size;
  }
  bool try_step(std::size_t size) {
    if (reserve(size) == nullptr) return false;
    const bool fits = fits_slots(size);
    if (!fits) step_body(size, starts_over(size));
    step_slots(fits ? Slot::count_for(size) : 1);
    return true;
  }
  bool starts_over(std::size_t size) const {
    const bool short_lap = !long_laps_ && size <= shape_.short_lap() / 3;
    return body_offset(at_.body) + size > (short_lap ? shape_.short_lap() : shape_.body_area_size);
  }

  std::uint32_t usable_slots_ = 0, slots_to_check_ = 0;
  bool long_laps_ = false;
};

class RingReader : public RingCursor {
public:
  // A slot's mark, as read.
  class Entry {
  public:
    Entry() = default;
    explicit Entry(std::uint64_t mark) : mark_(mark) {}
    explicit operator bool() const { return mark_ != 0; }
    std::uint32_t indent() const { return mark_ >> 6U & 0x3FU; }
    std::uint8_t handler() const { return static_cast<std::uint8_t>(mark_ >> 12U); }
    bool starts_over() const { return (mark_ >> 20U & 1U) != 0; }
    CellId cell() const { return static_cast<CellId>(mark_ >> 20U) >> 1U; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(mark_ >> 37U); }
    std::uint32_t span() const { return indent() + size(); }
    bool is_in_slots() const { return (mark_ >> 20U & in_slots) != 0; }
    bool fragments_follow() const { return is_in_slots() && (mark_ >> 20U & 1U) != 0; }
    bool is_part() const { return cell() != 0 && (mark_ >> 20U & 1U) != 0; }
    bool is_or_announces_long() const { return !is_in_slots() || fragments_follow(); }
    std::uint32_t slot_count() const { return is_in_slots() ? Slot::count_for(size()) : 1; }

  private:
    std::uint64_t mark_ = 0;
  };

  explicit RingReader(const RingMemory &memory)
      : RingCursor(memory), slot_batch_(shape_.slot_count / 4),
        body_batch_(shape_.short_lap() / 4) {}

  // False if the ring is empty.
  Entry peek() const { return entry_in(*slot_); }

  // Whether the slot after the next is filled too. It may miss that at the end of a lap.
  bool has_second() const { return slot_ + 1 < slots_end_ && entry_in(slot_[1]); }

  // Whether one of the next two messages is long, or is the header of fragments that may not have
  // been written yet. It may miss the second at the end of a lap.
  bool has_long_ahead() const {
    const Entry first = peek();
    if (!first || first.is_or_announces_long()) return static_cast<bool>(first);
    if (slot_ + first.slot_count() >= slots_end_) return false;
    const Entry second = entry_in(slot_[first.slot_count()]);
    return second && second.is_or_announces_long();
  }

  // The bytes of the next message, which is in no cell.
  const std::byte *bytes_of(Entry message) const {
    if (message.is_in_slots()) return slot_->message();
    return bodies_ + (message.starts_over() ? 0 : body_offset(at_.body)) + message.indent();
  }

  // Of the next message, which is_part().
  Part part() const {
    Part next{};
    std::memcpy(&next, slot_->message(), sizeof next);
    return next;
  }

  // Space goes back in batches. Returns whether this message completed one.
  bool pop(Entry message) {
    step_slots(message.slot_count());
    if (!message.is_in_slots() && message.cell() == 0)
      step_body(message.span(), message.starts_over());
    if (at_.slot - last_returned_.slot < slot_batch_ &&
        at_.body - last_returned_.body < body_batch_)
      return false;
    last_returned_ = at_;
    returned_->store(at_, std::memory_order_release);
    return true;
  }

  // Changes with each message.
  std::uint32_t slots_read() const { return at_.slot; }

private:
  Entry entry_in(const Slot &slot) const {
    const std::uint64_t mark = slot.mark.load(std::memory_order_acquire);
    return Entry((mark & lap_bits) == lap_mark_ ? mark : 0);
  }

  std::uint32_t slot_batch_, body_batch_;
};

} // namespace weft::btl_sm
