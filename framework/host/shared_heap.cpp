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
#include <set>
#include <utility>

namespace weft::host::shared_heap {
namespace {

const Param<Bytes> share_from{
    "mpi_alloc_mem_share_from", 64_KiB,
    "Smallest block from MPI_Alloc_mem that the host's other ranks can map, and so copy with no "
    "system call. Such memory gets no transparent huge pages. Zero keeps all blocks private."};

constexpr std::size_t first_arena_size = 64_MiB;
// Programs free a buffer and allocate it again, and each fresh page would cost a fault. This is as
// much as glibc's malloc keeps at most.
constexpr std::size_t most_kept_bytes = 64_MiB;

// The free ranges of an arena. None adjoins another.
class Gaps {
public:
  // Cuts from the smallest gap that is large enough, and returns the offset.
  std::optional<std::size_t> take(std::size_t size) {
    const auto fitting = by_size_.lower_bound({size, 0});
    if (fitting == by_size_.end()) return std::nullopt;
    const auto [gap_size, offset] = *fitting;
    remove(by_offset_.find(offset));
    if (gap_size != size) insert(offset + size, gap_size - size);
    return offset;
  }

  void add(std::size_t offset, std::size_t size) {
    if (const auto next = by_offset_.find(offset + size); next != by_offset_.end())
      size += remove(next);
    if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
      --before;
      if (before->first + before->second == offset) {
        offset = before->first;
        size += remove(before);
      }
    }
    insert(offset, size);
  }

private:
  using SizesByOffset = std::map<std::size_t, std::size_t>;

  void insert(std::size_t offset, std::size_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }
  std::size_t remove(SizesByOffset::iterator gap) {
    by_size_.erase({gap->second, gap->first});
    return by_offset_.extract(gap).mapped();
  }

  SizesByOffset by_offset_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

// A segment from which blocks are cut. Calls such as mremap cover its whole used part, and never
// single blocks, since each would split the mapping and a process may have only so many.
struct Arena {
  weft_segment *segment;
  int descriptor;
  Gaps gaps;
  std::size_t used_size = 0;   // No block has ever reached beyond this.
  void *childs_copy = nullptr; // Of that much, during a fork.

  std::byte *base() const { return static_cast<std::byte *>(segment->base); }
};

struct Block {
  Arena *arena;
  std::size_t offset, size;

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

// Reads the file and not the mapping, of which the program may have protected parts. Pages that
// were never touched are skipped.
void *private_copy_of(const Arena &arena) {
  void *copy = mmap(nullptr, arena.used_size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (copy == MAP_FAILED) return nullptr;
  const int file = arena.descriptor;
  const auto end = static_cast<off_t>(arena.used_size); // mlockall fills the pages beyond it too.
  for (off_t data = lseek(file, 0, SEEK_DATA); data >= 0 && data < end;) {
    const ssize_t copied = pread(file, static_cast<std::byte *>(copy) + data,
                                 std::min(lseek(file, data, SEEK_HOLE), end) - data, data);
    if (copied <= 0) {
      munmap(copy, arena.used_size);
      return nullptr;
    }
    data = lseek(file, data + copied, SEEK_DATA);
  }
  return copy;
}

void before_fork() {
  heap->mutex.lock();
  for (Arena &arena : heap->arenas)
    arena.childs_copy = heap->is_forked_child ? nullptr : private_copy_of(arena);
}

void in_parent() {
  for (const Arena &arena : heap->arenas)
    if (arena.childs_copy != nullptr) munmap(arena.childs_copy, arena.used_size);
  heap->mutex.unlock();
}

// If there was no memory for a copy, the child must at least not write to its parent's data.
void in_child() {
  if (!std::exchange(heap->is_forked_child, true))
    for (const Arena &arena : heap->arenas)
      if (arena.childs_copy == nullptr ||
          mremap(arena.childs_copy, arena.used_size, arena.used_size, MREMAP_MAYMOVE | MREMAP_FIXED,
                 arena.base()) == MAP_FAILED)
        mprotect(arena.base(), arena.used_size, PROT_NONE);
  heap->mutex.unlock();
}

// ---- Blocks ----

bool is_worth_sharing(std::size_t size) {
  return *share_from != 0 && size >= *share_from && weft_local_count() > 1 &&
         !weft_peer_rules_out_shared_memory(weft_self());
}

// A process with a limit on its address space shares nothing: arenas are never unmapped, and might
// leave too little for malloc.
bool is_within_limits(std::size_t size) {
  static const std::uint64_t host_memory = weft_host_memory(); // It has to read several files.
  rlimit address_space{};
  return size <= host_memory && getrlimit(RLIMIT_AS, &address_space) == 0 &&
         address_space.rlim_cur == RLIM_INFINITY;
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
  const std::optional<std::size_t> offset = arena.gaps.take(size);
  if (!offset) return std::nullopt;
  if (*offset + size > arena.used_size) {
    arena.used_size = *offset + size;
    madvise(arena.base(), arena.used_size, MADV_DODUMP); // Segments are left out of core dumps.
  }
  return Block{&arena, *offset, size};
}

// Each arena is at least twice as large as the one before, so they take few descriptors.
std::optional<Block> cut(std::size_t size) {
  for (Arena &arena : heap->arenas)
    if (const std::optional<Block> block = cut_from(arena, size)) return block;
  const std::size_t least =
      heap->arenas.empty() ? first_arena_size : 2 * heap->arenas.back().segment->size;
  weft_segment *segment = weft_segment_create(std::max(size, least));
  if (segment == nullptr) return std::nullopt;
  heap->arenas.push_back({segment, segments::descriptor(segment->id, weft_self())});
  heap->arenas.back().gaps.add(0, segment->size);
  return cut_from(heap->arenas.back(), size);
}

void give_back(const Block &block) {
  madvise(block.base(), block.size, MADV_REMOVE);
  block.arena->gaps.add(block.offset, block.size);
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
  if (!block && is_within_limits(size)) block = cut(size);
  return block ? heap->blocks.emplace(block->base(), *block).first->first : nullptr;
}

bool release(void *block) {
  if (heap == nullptr) return false;
  const std::lock_guard lock(heap->mutex);
  const auto freed = heap->blocks.extract(block);
  if (freed.empty()) return false;
  if (heap->is_forked_child) return true;
  // One block that is too large to keep must not push out all the others.
  if (freed.mapped().size > most_kept_bytes)
    heap->kept.push_front(freed.mapped());
  else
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
