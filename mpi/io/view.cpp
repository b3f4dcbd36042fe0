#include "mpi/io/view.hpp"

#include "mpi/data.hpp"
#include "mpi/datatypes/named.hpp"
#include "mpi/io/file_types.hpp"

#include <unordered_map>

namespace weft::mpi {
namespace {

// The limit on a file's size, which keeps the components' arithmetic from overflowing.
constexpr Count farthest_byte = Count{1} << 62;

// Whether the runs of bytes in a piece of a layout ascend and overlap. Distances are from the start
// of the first run.
struct RunOrder {
  Count last_start = 0, end = 0;
  Count runs = 0;
  bool descends = false, overlaps = false;

  void note_step_to(Count next_start) {
    descends |= next_start < last_start;
    overlaps |= next_start < end;
  }
};

// The results so far, by the address of a list of parts. Pieces share lists, and each is visited
// once.
using KnownLists = std::unordered_map<const layout::Piece *, RunOrder>;

RunOrder run_order_of(const layout::Piece &piece, KnownLists &known);

RunOrder run_order_of_list(std::span<const layout::Piece> parts, KnownLists &known) {
  if (const auto found = known.find(parts.data()); found != known.end()) return found->second;
  RunOrder order;
  for (const layout::Piece &part : parts) {
    const Count start = part.offset - parts.front().offset;
    const RunOrder inner = run_order_of(part, known);
    order.note_step_to(start);
    order = {start + inner.last_start, std::max(order.end, start + inner.end),
             order.runs + inner.runs, order.descends || inner.descends,
             order.overlaps || inner.overlaps};
  }
  return known[parts.data()] = order;
}

RunOrder run_order_of(const layout::Piece &piece, KnownLists &known) {
  RunOrder order = piece.parts.empty() ? RunOrder{.end = piece.block_size, .runs = 1}
                                       : run_order_of_list(piece.parts, known);
  if (piece.count > 1) order.note_step_to(piece.stride);
  order.last_start += (piece.count - 1) * piece.stride;
  order.end += (piece.count - 1) * piece.stride;
  order.runs *= piece.count;
  return order;
}

// Fails unless the type may be used in a view. The error class is the one that other MPI libraries
// give.
RunOrder checked_run_order(const Datatype &type, const char *name) {
  if (type.size() == 0) return {};
  if (type.layout().true_lower < 0) fail(MPI_ERR_IO, "{} has a negative displacement", name);
  KnownLists known;
  const RunOrder order = run_order_of(type.map().layout.root, known);
  if (order.descends || type.extent() < 0)
    fail(MPI_ERR_IO, "the displacements of {} decrease, which they must not in a view", name);
  return order;
}

Datatype &committed(Datatype &type, const char *name) {
  if (!type.committed()) fail_uncommitted(name);
  return type;
}

} // namespace

View::View() : View(0, named(MPI_BYTE), named(MPI_BYTE), Representation::named("native")) {}

View::View(Count displacement, Datatype &etype, Datatype &filetype, Representation &representation)
    : displacement_(not_negative(displacement, "disp", MPI_ERR_ARG)),
      etype_(committed(etype, "etype")), filetype_(committed(filetype, "filetype")),
      representation_(representation), tile_(as_in_file(filetype, representation)) {
  const Ref<Datatype> unit = as_in_file(etype, representation);
  checked_run_order(*unit, "etype");
  const RunOrder order = checked_run_order(*tile_, "filetype");
  tile_runs_ = order.runs;
  tile_overlaps_ = order.overlaps;

  etype_size_ = std::max<Count>(unit->size(), 1);
  if (unit->size() == 0 ? !empty() : tile_->size() % etype_size_ != 0)
    fail(MPI_ERR_TYPE, "filetype has {} bytes, so it is not made of etypes, which have {}",
         tile_->size(), unit->size());
}

void View::require_no_overlap() const {
  if (tile_overlaps_)
    fail(MPI_ERR_IO, "parts of filetype overlap, which only MPI_MODE_RDONLY allows");
}

Count View::etypes_in(Count size) const {
  if (size % etype_size_ != 0)
    fail(MPI_ERR_TYPE,
         "the data take {} bytes in the file, which is no whole number of etypes of {}", size,
         etype_size_);
  return size / etype_size_;
}

Count View::position_of(Count offset, Count size) const {
  not_negative(offset, "offset", MPI_ERR_ARG);
  const weft_layout &tile = tile_->layout();
  const layout::Int128 end = layout::Int128{offset} * etype_size_ + size;
  if (end > farthest_byte ||
      (!empty() && end / tile.size * tile.extent + displacement_ + tile.true_lower >
                       farthest_byte - tile.true_extent))
    fail(MPI_ERR_ARG, "offset {} leads past the 2^62 bytes that a file may have", offset);
  return offset * etype_size_;
}

weft_view View::reaching(Count end) const {
  const weft_layout &tile = tile_->layout();
  // Programs often give a filetype that they use once an extent that is too short for it.
  const bool tiles_overlap = end > tile.size && tile.extent < tile.true_extent;
  return {displacement_, &tile, tile_runs_, !tile_overlaps_ && !tiles_overlap};
}

Count View::displacement_of(Count offset) const {
  const Count position = position_of(offset, 0);
  const weft_view view = reaching(position);
  return empty() ? displacement_ : weft_view_offset(&view, position);
}

Count View::offset_past(Count displacement) const {
  if (empty() || displacement <= displacement_) return 0;
  const weft_layout &tile = tile_->layout();
  const Count tiles = tile.extent == 0 ? 1 : (displacement - displacement_) / tile.extent + 1;
  const Count end = std::min(tiles, farthest_byte / tile.size) * tile.size;
  const weft_view view = reaching(end);
  return (weft_view_position(&view, displacement, 0, end) + etype_size_ - 1) / etype_size_;
}

} // namespace weft::mpi
