#include "framework/memory/device/copies.hpp"

#include "framework/memory/device/staging.hpp"
#include "framework/memory/layout.hpp"

#include <weft/host.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace weft::device {
namespace {

const Accelerator &owner_of_buffer(const weft_buffer &buffer) {
  return known_owner_of(weft_buffer_run(&buffer));
}

// `packed` may be on the same device.
void copy_run(const weft_buffer &buffer, std::size_t offset, void *packed, std::size_t size,
              bool to_buffer) {
  const weft_device_runs run{reinterpret_cast<std::uintptr_t>(weft_buffer_run(&buffer)) + offset,
                             size, 0, 1};
  PendingCopy().start(owner_of_buffer(buffer), {&run, 1, packed, to_buffer});
}

// Calls `copy(offset, pinned)` for each chunk of `host`, whose bytes pass through `pinned`.
template <class Copy>
void through_scratch(const Accelerator &owner, std::span<std::byte> host, bool from_host,
                     Copy copy) {
  for (std::size_t done = 0; done < host.size(); done += chunk_bytes) {
    const std::span pinned(scratch_chunk(owner), std::min(chunk_bytes, host.size() - done));
    if (from_host) weft_memmove(pinned.data(), &host[done], pinned.size());
    copy(done, pinned);
    if (!from_host) weft_memmove(&host[done], pinned.data(), pinned.size());
  }
}

void copy_part(const weft_buffer &buffer, std::size_t offset, void *host, std::size_t size,
               bool to_buffer) {
  if (size == 0) return;
  if (is_one_run(buffer)) return copy_run(buffer, offset, host, size, to_buffer);
  const Accelerator &owner = owner_of_buffer(buffer);
  through_scratch(owner, {static_cast<std::byte *>(host), size}, to_buffer,
                  [&](std::size_t done, std::span<std::byte> pinned) {
                    PendingCopy().start(owner, buffer, offset + done, pinned, to_buffer);
                  });
}

} // namespace

bool is_one_run(const weft_buffer &buffer) {
  const layout::Layout &element = layout::of(buffer);
  return element.root.is_run() && (buffer.count == 1 || element.size == element.extent);
}

void pack(const weft_buffer &from, std::size_t offset, void *to, std::size_t size) {
  copy_part(from, offset, to, size, false);
}

void unpack(const weft_buffer &to, std::size_t offset, const void *from, std::size_t size) {
  copy_part(to, offset, const_cast<void *>(from), size, true);
}

void copy(const weft_buffer &to, const weft_buffer &from, std::size_t size) {
  if (to.layout->dense) return pack(from, 0, weft_buffer_run(&to), size);
  if (from.layout->dense) return unpack(to, 0, weft_buffer_run(&from), size);
  if (to.layout->on_device && from.layout->on_device && is_one_run(to) && is_one_run(from) &&
      are_on_one_device(weft_buffer_run(&to), weft_buffer_run(&from)))
    return copy_run(to, 0, weft_buffer_run(&from), size, true);
  std::vector<std::byte> packed(std::min(size, chunk_bytes));
  for (std::size_t done = 0; done < size; done += packed.size()) {
    const std::size_t part = std::min(packed.size(), size - done);
    weft_pack(&from, done, packed.data(), part);
    weft_unpack(&to, done, packed.data(), part);
  }
}

} // namespace weft::device

const weft_layout *weft_device_byte_layout() {
  static const weft::layout::Layout byte =
      weft::layout::on_device(weft::layout::of({.layout = weft_byte_layout()}));
  return &byte;
}

// The runs that fit into one chunk go together. Longer ones go one by one, and need no staging.
void weft_copy_device_runs(const weft_device_copy *copy) {
  using namespace weft::device;
  const Accelerator &owner = known_owner_of(reinterpret_cast<void *>(copy->runs->address));
  auto *packed = static_cast<std::byte *>(copy->packed);
  std::vector<weft_device_runs> batch;
  std::size_t batch_bytes = 0;
  const auto flush = [&] {
    through_scratch(
        owner, {packed, batch_bytes}, copy->to_runs,
        [&](std::size_t /*offset*/, std::span<std::byte> pinned) {
          PendingCopy().start(owner, {batch.data(), batch.size(), pinned.data(), copy->to_runs});
        });
    packed += std::exchange(batch_bytes, 0);
    batch.clear();
  };
  for (weft_device_runs left : std::span(copy->runs, copy->list_length)) {
    while (left.count != 0 && left.size != 0) {
      if (left.size > chunk_bytes - batch_bytes) flush();
      weft_device_runs taken = left;
      taken.count = std::clamp<std::size_t>((chunk_bytes - batch_bytes) / left.size, 1, left.count);
      if (left.size > chunk_bytes) {
        PendingCopy().start(owner, {&taken, 1, packed, copy->to_runs});
        packed += taken.size;
      } else {
        batch.push_back(taken);
        batch_bytes += taken.size * taken.count;
      }
      left.address += left.stride * taken.count;
      left.count -= taken.count;
    }
  }
  flush();
}
