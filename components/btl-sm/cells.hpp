// Memory for long messages that changes hands between two processes.
//
// Writing a line that the other core holds costs about as much as reading one from there. A ring
// pays both, since each lap overwrites what the reader has read. So a process keeps the cells in
// which a message came, whose lines are now in its own cache, and sends its next message back in
// them. Traffic in both directions then moves each line between the cores only once.
//
// A message takes a run of cells. A cell belongs to one process at a time, and passes to the reader
// with the slot that names it. None is ever asked back: a sender without cells uses the ring.
//
// Messages of varying sizes cut the runs into ever shorter ones, which the two processes hold in
// turn. So a sender that finds a run too short gives it back to the process that had it first,
// where it joins its neighbours again. That is the peer for cells in the sender's own pool.
#pragma once

#include "ring.hpp"

#include <vector>

namespace weft::btl_sm {

constexpr std::size_t cell_size = 4096;

// The handler id of a message that only gives cells back. It is not delivered.
constexpr std::uint8_t returned_cells_handler = 17;

// The cells in one process's receive segment. A sender takes new ones from its receiver's pool, so
// whoever holds a cell has mapped the segment in which it lies.
struct CellPool {
  static constexpr std::uint32_t most_cells = 8192;

  std::byte *cells = nullptr;
  std::atomic<std::uint32_t> *taken = nullptr;
  std::uint32_t count = 0;
};

// The cells that this process holds, of those that it exchanges with one peer.
class CellStock {
public:
  explicit CellStock(const CellPool &own) : own_cells_(own.cells) {}

  // Lets this process take `share` new cells from the peer's pool, when it first wants some.
  void connect(const CellPool &peers, std::uint32_t share) {
    peers_ = peers;
    share_ = share;
  }

  // Chooses cells for the next message, and returns where they begin; or null if no run is long
  // enough. The run that came last is the likeliest to be cached. It also serves the message after,
  // while it lasts, since a reader's prefetcher then runs on from one fragment into the next.
  std::byte *choose(std::size_t size) {
    const std::size_t wanted = cells_for(size);
    if (runs_.empty() && share_ == 0) return nullptr;
    if (has_rested_ && share_ != 0) [[unlikely]]
      take_share(); // Cells can rest only if there are others.
    const bool last_will_do = !runs_.empty() && runs_.back().count >= wanted;
    return last_will_do || move_last(wanted) ? address_of(runs_.back().first) : nullptr;
  }

  // Gives the chosen cells up, and returns the id by which the peer knows the first.
  CellId hand_over(std::size_t size) {
    Run &run = runs_.back();
    const CellId first = run.first;
    run.first += cells_for(size);
    if ((run.count -= cells_for(size)) == 0) runs_.pop_back();
    return first ^ in_peers_pool;
  }

  // Chooses a run that is too short for a message of this size, and that the peer had first.
  // Returns its size, for hand_over(), or zero if there is none.
  std::size_t choose_to_return(std::size_t size) {
    const std::size_t wanted = cells_for(size);
    const bool is_found = move_last_of(
        [wanted](Run run) { return run.count < wanted && (run.first & in_peers_pool) == 0; });
    return is_found ? runs_.back().count * cell_size : 0;
  }

  // How many messages of this size the cells could take.
  std::size_t room_for(std::size_t size) const {
    std::size_t count = 0;
    for (const Run run : runs_) count += run.count / cells_for(size);
    return count;
  }

  // Shortens a fragment that no run could hold to the longest run, unless that is much shorter. A
  // process that sends more than it receives can then use the cells that it gets.
  std::size_t fit(std::size_t fragment_size) const {
    const std::size_t shortest = std::max<std::size_t>(4 * cell_size, fragment_size / 4);
    std::size_t longest = 0;
    for (const Run run : runs_) longest = std::max(longest, run.count * cell_size);
    return longest >= shortest ? std::min(fragment_size, longest) : fragment_size;
  }

  std::byte *address_of(CellId cell) const {
    const bool is_peers = (cell & in_peers_pool) != 0;
    return (is_peers ? peers_.cells : own_cells_) + (cell % in_peers_pool - 1) * cell_size;
  }

  // Takes over the cells of a message that has been read. Those that should rest are chosen last,
  // until they have joined into a run of `rested_cells`.
  void keep(CellId first, std::size_t size, bool should_rest) {
    Run kept{first, static_cast<CellId>(cells_for(size))};
    std::erase_if(runs_, [&kept](Run run) {
      if (run.first + run.count != kept.first && kept.first + kept.count != run.first) return false;
      kept = {std::min(run.first, kept.first), static_cast<CellId>(run.count + kept.count)};
      return true;
    });
    const bool rests = should_rest && kept.count < rested_cells;
    has_rested_ |= rests;
    runs_.insert(rests ? runs_.begin() : runs_.end(), kept);
  }

private:
  // An id is a cell's place in its pool, from 1 up, and this bit.
  static constexpr CellId in_peers_pool = 2 * CellPool::most_cells;

  // After about this much other traffic, a line moves as fast as it ever does.
  static constexpr CellId rested_cells = 14;

  struct Run {
    CellId first, count;
  };

  static std::size_t cells_for(std::size_t size) { return (size + cell_size - 1) / cell_size; }

  // Moves the latest run of at least this many cells to the end. Returns whether there is one.
  [[gnu::noinline]] bool move_last(std::size_t wanted) {
    if (share_ != 0) take_share();
    return move_last_of([wanted](Run run) { return run.count >= wanted; });
  }
  template <class Predicate> bool move_last_of(Predicate is_wanted) {
    const auto found = std::find_if(runs_.rbegin(), runs_.rend(), is_wanted);
    if (found == runs_.rend()) return false;
    std::rotate(runs_.rbegin(), found, found + 1);
    return true;
  }

  void take_share() {
    const std::uint32_t first = peers_.taken->fetch_add(share_, std::memory_order_relaxed);
    if (first < peers_.count)
      runs_.insert(has_rested_ ? runs_.end() : runs_.begin(),
                   {static_cast<CellId>((first + 1) | in_peers_pool),
                    static_cast<CellId>(std::min(share_, peers_.count - first))});
    share_ = 0;
  }

  std::vector<Run> runs_; // None adjoins another. The best to use comes last.
  std::byte *own_cells_;
  CellPool peers_;
  std::uint32_t share_ = 0; // Until it has been taken.
  bool has_rested_ = false;
};

} // namespace weft::btl_sm
