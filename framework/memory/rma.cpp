// One-sided accesses of any layout to memory that this process can address.
#include <weft/osc.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

namespace weft::osc {
namespace {

constexpr std::size_t piece_bytes = 8192;

// Where a piece of a buffer's packed bytes can be read: in place, or else packed into `room`.
void *packed(const Buffer &buffer, std::size_t offset, std::size_t size, void *room) {
  if (buffer.layout->dense) return weft_buffer_run(&buffer) + offset;
  weft_pack(&buffer, offset, room, size);
  return room;
}

void transfer(const Buffer &to, const Buffer &from, std::size_t size) {
  if (to.layout->dense && from.layout->dense)
    move_bytes(weft_buffer_run(&to), weft_buffer_run(&from), size);
  else
    weft_buffer_copy(&to, &from);
}

void update_piece(const weft_rma &rma, const Buffer &target, std::size_t offset, std::size_t size) {
  alignas(64) std::array<std::byte, piece_bytes> target_room, origin_room;
  void *elements = packed(target, offset, size, target_room.data());
  // A single word's old value is stored last, since programs fetch into the very word that they
  // compare with.
  const bool fetches = rma.result.layout != nullptr;
  const bool is_word = rma.size <= sizeof(std::uint64_t);
  std::array<std::uint64_t, 2> before{}; // As long as the longest value that move_bytes knows.
  if (fetches && is_word) move_bytes(before.data(), elements, size);
  if (fetches && !is_word) weft_unpack(&rma.result, offset, elements, size);
  if (rma.arithmetic->apply != nullptr) {
    modify(*rma.arithmetic, elements, packed(rma.origin, offset, size, origin_room.data()),
           rma.compare, size);
    if (!target.layout->dense) weft_unpack(&target, offset, elements, size);
  }
  if (fetches && is_word) transfer(rma.result, bytes(before.data(), size), size);
}

void update(const weft_rma &rma, const Buffer &target, const weft_rma_mutex *mutex) {
  const std::size_t longest = piece_bytes - piece_bytes % rma.arithmetic->element_size;
  for (std::size_t offset = 0; offset < rma.size; offset += longest) {
    if (mutex != nullptr) mutex->lock(mutex->state);
    update_piece(rma, target, offset, std::min(longest, rma.size - offset));
    if (mutex != nullptr) mutex->unlock(mutex->state);
  }
}

} // namespace
} // namespace weft::osc

void weft_rma_perform(const weft_rma *rma, void *base, const weft_rma_mutex *mutex) {
  using namespace weft;
  const Buffer target{displaced(base, reinterpret_cast<std::intptr_t>(rma->target.base)),
                      rma->target.count, rma->target.layout};
  switch (rma->kind) {
  case WEFT_RMA_PUT: return osc::transfer(target, rma->origin, rma->size);
  case WEFT_RMA_GET: return osc::transfer(rma->result, target, rma->size);
  case WEFT_RMA_UPDATE: return osc::update(*rma, target, mutex);
  }
}
