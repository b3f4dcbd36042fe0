#include "framework/memory/device/staging.hpp"

#include "framework/memory/device/failures.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/report.h>

#include <sys/mman.h>

#include <set>
#include <utility>
#include <vector>

namespace weft::device {
namespace {

const Param<Bytes> staging_size{
    "mpi_device_staging",
    16_MiB,
    "Host memory that a rank pins at its first transfer from or to a device. Each long transfer "
    "takes 1 MiB of it while it lasts, and is slower without.",
    {.minimum = chunk_bytes, .maximum = 4_GiB}};

Counter device_copies{"mpi_device_copies", "Copies that a device has been asked to make."};

class StagingMemory {
public:
  StagingMemory() {
    if (base_ == MAP_FAILED)
      weft_fatal("rank %d is out of memory for mpi_device_staging", weft_peer_rank(weft_self()));
    // A fork must not make the device write to pages that have become the child's.
    madvise(base_, size_, MADV_DONTFORK);
    for (std::size_t offset = chunk_bytes; offset < size_; offset += chunk_bytes)
      free_chunks.push_back(scratch() + offset);
  }

  // Never destroyed, since devices keep it pinned.
  static StagingMemory &shared() {
    static auto *memory = new StagingMemory;
    return *memory;
  }
  static StagingMemory &pinned_for(const Accelerator &user) {
    StagingMemory &memory = shared();
    if (memory.users_.insert(&user).second) user.pin(memory.base_, memory.size_);
    return memory;
  }

  std::byte *scratch() const { return static_cast<std::byte *>(base_); }

  std::vector<std::byte *> free_chunks;

private:
  std::size_t size_ = *staging_size / chunk_bytes * chunk_bytes;
  void *base_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::set<const Accelerator *> users_;
};

} // namespace

void ChunkReturner::operator()(std::byte *chunk) const {
  StagingMemory::shared().free_chunks.push_back(chunk);
}

Chunk take_chunk(const Accelerator &user) {
  std::vector<std::byte *> &free_chunks = StagingMemory::pinned_for(user).free_chunks;
  if (free_chunks.empty()) return nullptr;
  Chunk chunk(free_chunks.back());
  free_chunks.pop_back();
  return chunk;
}

std::byte *scratch_chunk(const Accelerator &user) {
  return StagingMemory::pinned_for(user).scratch();
}

void PendingCopy::start(const Accelerator &owner, const weft_device_copy &copy) {
  finish();
  device_copies += 1;
  address_ = copy.runs->address;
  if (owner.start_copy(&copy, &pending_) == WEFT_OK)
    owner_ = &owner;
  else
    note_failure(address_);
}

void PendingCopy::start(const Accelerator &owner, const weft_buffer &buffer, std::size_t offset,
                        std::span<std::byte> pinned, bool to_buffer) {
  std::vector<weft_device_runs> runs;
  weft_visit_runs(
      &buffer, offset, pinned.size(),
      [](void *list, std::uintptr_t address, std::size_t size, std::ptrdiff_t stride,
         std::size_t count) {
        static_cast<std::vector<weft_device_runs> *>(list)->push_back(
            {address, size, stride, count});
      },
      &runs);
  start(owner, {runs.data(), runs.size(), pinned.data(), to_buffer});
}

void PendingCopy::finish() {
  const Accelerator *owner = std::exchange(owner_, nullptr);
  if (owner != nullptr && owner->finish_copy(pending_) != WEFT_OK) note_failure(address_);
}

} // namespace weft::device
