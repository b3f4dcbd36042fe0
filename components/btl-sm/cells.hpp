// Buffers for long messages that change hands between two processes.
//
// Writing a line that the other core holds costs about as much as reading one from there. A ring
// pays both, since each lap overwrites what the reader has read. So a process keeps the cell in
// which a message came, whose lines are now in its own cache, and sends its next message back in
// it. Traffic in both directions then moves each line between the cores only once.
//
// A cell belongs to one process at a time, and passes to the reader with the slot that names it.
// None is ever asked back: a sender that has no cell uses the ring's body area.
#pragma once

#include "ring.hpp"

#include <weft/btl.h>

#include <vector>

namespace weft::btl_sm {

constexpr std::size_t cell_payload = 32U << 10U, cell_size = cell_payload + WEFT_MAX_HEADER;

// The cells in one process's receive segment. A sender takes new ones from its receiver's pool, so
// whoever holds a cell has mapped the segment in which it lies.
struct CellPool {
  std::byte *cells = nullptr;
  std::atomic<std::uint32_t> *taken = nullptr;
  std::uint32_t count = 0;
};

// The cells that this process holds, of those that it exchanges with one peer.
class CellStock {
public:
  explicit CellStock(const CellPool &own) : own_cells_(own.cells) {}

  // Lets this process take up to `share` new cells from the peer's pool.
  void connect(const CellPool &peers, std::uint32_t share) {
    peers_ = peers;
    share_left_ = share;
  }

  // Takes new cells until `wanted` are held, if it may. Returns how many of those it holds.
  std::uint32_t gather(std::uint32_t wanted) {
    while (held_.size() < wanted && share_left_ != 0) {
      const std::uint32_t index = peers_.taken->fetch_add(1, std::memory_order_relaxed);
      share_left_ = index < peers_.count ? share_left_ - 1 : 0;
      if (index < peers_.count) held_.insert(held_.begin(), id_of(index) | in_peers_pool);
    }
    return std::min<std::uint32_t>(held_.size(), wanted);
  }

  // The cell that came last, which is the likeliest to be cached. One must be held.
  std::byte *next() const { return address_of(held_.back()); }
  // Gives that cell up, and returns the id by which the peer knows it.
  CellId hand_over() {
    const CellId cell = held_.back();
    held_.pop_back();
    return cell ^ in_peers_pool;
  }

  std::byte *address_of(CellId cell) const {
    return ((cell & in_peers_pool) != 0 ? peers_.cells : own_cells_) + (cell / 2 - 1) * cell_size;
  }
  void keep(CellId cell) { held_.push_back(cell); }

private:
  static constexpr CellId in_peers_pool = 1;
  static CellId id_of(std::uint32_t index) { return static_cast<CellId>(2 * (index + 1)); }

  std::vector<CellId> held_;
  std::byte *own_cells_;
  CellPool peers_;
  std::uint32_t share_left_ = 0;
};

} // namespace weft::btl_sm
