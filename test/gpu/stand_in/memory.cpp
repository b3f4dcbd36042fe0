#include "memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

namespace stand_in {
namespace {

using Kind = Allocation::Kind;

constexpr std::uint64_t address_bytes = 64ULL << 30U, file_bytes = 1ULL << 40U;
constexpr std::uint64_t alignment = 256, page_bytes = 4096;

char *map(std::size_t size, int protection, int flags, int file = -1, std::uint64_t offset = 0) {
  void *base =
      mmap(nullptr, size, protection, flags | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file,
           static_cast<off_t>(offset));
  require(base != MAP_FAILED, out_of_memory);
  madvise(base, size, MADV_DONTDUMP);
  return static_cast<char *>(base);
}

std::uint64_t address_of(const void *pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

} // namespace

Memory::Memory()
    : file_(memfd_create("device", MFD_CLOEXEC)),
      addresses_(address_of(map(address_bytes, PROT_NONE, MAP_PRIVATE))),
      contents_(map(file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_)) {
  require(ftruncate(file_, file_bytes) == 0, out_of_memory);
}

std::uint64_t Memory::free_addresses(std::size_t size) const {
  std::uint64_t base = addresses_;
  for (auto next = by_base_.lower_bound(base); next != by_base_.end() && next->first < base + size;
       ++next)
    base = (next->first + next->second.size + alignment - 1) & -alignment;
  require(base + size <= addresses_ + address_bytes, out_of_memory);
  return base;
}

Allocation &Memory::add(Allocation allocation) {
  allocation.id = ++last_id_;
  return by_base_[allocation.base] = allocation;
}

Allocation &Memory::allocate(Kind kind, std::size_t size, Context *context, int device) {
  require(size != 0);
  if (kind == Kind::managed || kind == Kind::pinned) {
    char *bytes = map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    return add({kind, address_of(bytes), size, 0, bytes, context, device});
  }
  char *bytes = contents_ + used_;
  used_ += (size + page_bytes - 1) & -page_bytes;
  require(used_ <= file_bytes, out_of_memory);
  return add({kind, free_addresses(size), size, 0, bytes, context, device});
}

void Memory::enrol(void *base, std::size_t size, Context *context, int device) {
  const auto next = by_base_.lower_bound(address_of(base));
  require(find(address_of(base)) == nullptr &&
              (next == by_base_.end() || next->first >= address_of(base) + size),
          already_registered);
  add({Kind::registered, address_of(base), size, 0, static_cast<char *>(base), context, device});
}

Handle Memory::export_of(const Allocation &allocation) const {
  require(allocation.kind == Kind::device);
  return {getpid(),
          file_,
          static_cast<std::uint64_t>(allocation.bytes - contents_),
          allocation.size,
          {}};
}

Allocation &Memory::import(const Handle &handle, Context *context, int device) {
  require(handle.process != getpid(), invalid_context);
  const std::string path =
      "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.descriptor);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  require(file >= 0, invalid_handle);
  char *bytes = map(handle.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, handle.offset);
  close(file);
  return add({Kind::imported, free_addresses(handle.size), handle.size, 0, bytes, context, device});
}

void Memory::free(const Allocation &allocation) {
  if (allocation.kind == Kind::device || allocation.kind == Kind::pool)
    madvise(allocation.bytes, allocation.size, MADV_REMOVE);
  else if (allocation.kind != Kind::registered)
    munmap(allocation.bytes, allocation.size);
  by_base_.erase(std::uint64_t{allocation.base});
}

void Memory::free_all_of(const Context *context) {
  for (const auto &[base, allocation] : std::map(by_base_))
    if (allocation.context == context) free(allocation);
}

Allocation *Memory::find(std::uint64_t address) {
  auto after = by_base_.upper_bound(address);
  if (after == by_base_.begin()) return nullptr;
  Allocation &allocation = (--after)->second;
  return address - allocation.base < allocation.size ? &allocation : nullptr;
}

char *Memory::reach(std::uint64_t address, std::size_t size, bool may_be_pageable) {
  const int refusal = may_be_pageable ? invalid_value : illegal_address;
  if (const Allocation *allocation = find(address)) {
    require(size <= allocation->size - (address - allocation->base), refusal);
    return allocation->bytes + (address - allocation->base);
  }
  require(may_be_pageable && address - addresses_ >= address_bytes, refusal);
  return reinterpret_cast<char *>(address);
}

} // namespace stand_in
