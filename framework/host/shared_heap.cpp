#include "framework/host/shared_heap.hpp"

#include "framework/host/segments.hpp"

#include <weft/endpoint.h>
#include <weft/params.hpp>

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

namespace weft::host::shared_heap {
namespace {

const Param<Bytes> share_from{
    "mpi_alloc_mem_share_from", 64_KiB,
    "Smallest block from MPI_Alloc_mem that the host's other ranks can map, and so copy with no "
    "system call. Such memory gets no transparent huge pages. Zero keeps all blocks private."};

constexpr std::size_t first_arena_size = 64_MiB;
// Programs free a buffer and allocate it again, and each fresh page would cost a fault.
constexpr std::size_t most_kept_bytes = 16_MiB;

struct Arena {
  weft_segment *segment;
  int descriptor;
  std::map<std::size_t, std::size_t> gaps; // Their sizes, by offset. None adjoins another.

  std::byte *base() const { return static_cast<std::byte *>(segment->base); }
};

struct Block {
  Arena *arena;
  std::size_t offset, size;
  void *childs_copy = nullptr; // During a fork.

  std::byte *base() const { return arena->base() + offset; }
};

struct Heap {
  std::mutex mutex; // Any thread may fork, without Weft's lock.
  std::list<Arena> arenas;
  std::map<void *, Block> blocks;
  std::deque<Block> kept; // Freed, with their pages still in place. The oldest comes first.
  std::size_t kept_bytes = 0;
  bool is_forked_child = false;
};
// Null until the first block. Never destroyed, since blocks outlive the job.
Heap *heap = nullptr;

// ---- Forks ----

// Pages that were never touched are skipped, since reading them would allocate them.
void *private_copy_of(const Block &block) {
  void *copy = mmap(nullptr, block.size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (copy == MAP_FAILED) return nullptr;
  const int file = block.arena->descriptor;
  const auto start = static_cast<off_t>(block.offset);
  const off_t end = start + static_cast<off_t>(block.size);
  for (off_t data = lseek(file, start, SEEK_DATA); data >= 0 && data < end;) {
    const off_t hole = std::min(lseek(file, data, SEEK_HOLE), end);
    std::memcpy(static_cast<std::byte *>(copy) + (data - start), block.arena->base() + data,
                hole - data);
    data = lseek(file, hole, SEEK_DATA);
  }
  return copy;
}

void before_fork() {
  heap->mutex.lock();
  for (auto &[base, block] : heap->blocks)
    block.childs_copy = heap->is_forked_child ? nullptr : private_copy_of(block);
}

void in_parent() {
  for (const auto &[base, block] : heap->blocks)
    if (block.childs_copy != nullptr) munmap(block.childs_copy, block.size);
  heap->mutex.unlock();
}

// If there was no memory for a copy, the child must at least not write to its parent's data.
void in_child() {
  if (!std::exchange(heap->is_forked_child, true))
    for (const auto &[base, block] : heap->blocks)
      if (block.childs_copy == nullptr || mremap(block.childs_copy, block.size, block.size,
                                                 MREMAP_MAYMOVE | MREMAP_FIXED, base) == MAP_FAILED)
        mprotect(base, block.size, PROT_NONE);
  heap->mutex.unlock();
}

// ---- Blocks ----

// Segments keep their address space, which a process with a limit on that may need for malloc.
bool is_worth_sharing(std::size_t size) {
  rlimit address_space{};
  return *share_from != 0 && size >= *share_from && weft_local_count() > 1 &&
         !weft_peer_rules_out_shared_memory(weft_self()) && size <= weft_host_memory() &&
         getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur == RLIM_INFINITY;
}

std::optional<Block> reuse(std::size_t size) {
  const auto found = std::ranges::find(heap->kept, size, &Block::size);
  if (found == heap->kept.end()) return std::nullopt;
  const Block block = *found;
  heap->kept.erase(found);
  heap->kept_bytes -= size;
  return block;
}

std::optional<Block> cut_from(Arena &arena, std::size_t size) {
  const auto gap = std::ranges::find_if(arena.gaps, [size](auto at) { return at.second >= size; });
  if (gap == arena.gaps.end()) return std::nullopt;
  const auto [offset, gap_size] = *gap;
  arena.gaps.erase(gap);
  if (gap_size != size) arena.gaps.emplace(offset + size, gap_size - size);
  // A segment as a whole is left out of core dumps.
  madvise(arena.base() + offset, size, MADV_DODUMP);
  return Block{&arena, offset, size};
}

// Each arena is at least twice as large as the one before, so they take few descriptors.
std::optional<Block> cut(std::size_t size) {
  for (Arena &arena : heap->arenas)
    if (const std::optional<Block> block = cut_from(arena, size)) return block;
  const std::size_t least =
      heap->arenas.empty() ? first_arena_size : 2 * heap->arenas.back().segment->size;
  weft_segment *segment = weft_segment_create(std::max(size, least));
  if (segment == nullptr) return std::nullopt;
  heap->arenas.push_back(
      {segment, segments::descriptor(segment->id, weft_self()), {{0, segment->size}}});
  return cut_from(heap->arenas.back(), size);
}

void give_back(const Block &block) {
  madvise(block.base(), block.size, MADV_REMOVE);
  madvise(block.base(), block.size, MADV_DONTDUMP);
  auto &gaps = block.arena->gaps;
  const auto gap = gaps.emplace(block.offset, block.size).first;
  const auto join_next = [&gaps](auto first) {
    const auto next = std::next(first);
    if (next != gaps.end() && first->first + first->second == next->first)
      first->second += gaps.extract(next).mapped();
  };
  join_next(gap);
  if (gap != gaps.begin()) join_next(std::prev(gap));
}

} // namespace

void *allocate(std::size_t size, std::size_t alignment) {
  const auto page_size = static_cast<std::size_t>(getpagesize());
  if (alignment > page_size || !is_worth_sharing(size)) return nullptr;
  if (heap == nullptr) {
    heap = new Heap;
    pthread_atfork(before_fork, in_parent, in_child);
  }
  const std::lock_guard lock(heap->mutex);
  if (heap->is_forked_child) return nullptr;
  size = (size + page_size - 1) & -page_size;
  std::optional<Block> block = reuse(size);
  if (!block) block = cut(size);
  return block ? heap->blocks.emplace(block->base(), *block).first->first : nullptr;
}

bool release(void *block) {
  if (heap == nullptr) return false;
  const std::lock_guard lock(heap->mutex);
  const auto freed = heap->blocks.extract(block);
  if (freed.empty()) return false;
  if (heap->is_forked_child) return true;
  heap->kept.push_back(freed.mapped());
  for (heap->kept_bytes += freed.mapped().size; heap->kept_bytes > most_kept_bytes;
       heap->kept.pop_front()) {
    give_back(heap->kept.front());
    heap->kept_bytes -= heap->kept.front().size;
  }
  return true;
}

} // namespace weft::host::shared_heap

// Arenas change only under Weft's lock, which the caller holds.
const weft_segment *weft_segment_holding(const void *base, size_t size) {
  using namespace weft::host::shared_heap;
  if (heap == nullptr) return nullptr;
  for (const Arena &arena : heap->arenas) {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(base) - reinterpret_cast<std::uintptr_t>(arena.base());
    if (offset < arena.segment->size && size <= arena.segment->size - offset) return arena.segment;
  }
  return nullptr;
}
