// The memory that the stand-in for CUDA's driver knows of.
//
// A device's addresses fault when the CPU touches them. The bytes lie elsewhere, in a file that
// other processes can map. Addresses are reused at once, but the file's pages never are, so a stale
// mapping of a freed allocation shows zeros and not the data of the next.
#pragma once

#include "ptx.hpp"

#include <cstdint>
#include <map>

namespace stand_in {

constexpr int invalid_value = 1, out_of_memory = 2, not_initialised = 3, no_device = 100,
              invalid_device = 101, invalid_context = 201, invalid_handle = 400, not_found = 500,
              illegal_address = 700, already_registered = 712, launch_failed = 719;

inline void require(bool holds, int result = invalid_value) {
  if (!holds) throw Refusal{result};
}

struct Context;

struct Allocation {
  enum class Kind { device, pool, managed, imported, pinned, registered } kind;
  std::uint64_t base, size, id;
  char *bytes;
  Context *context;
  int device;

  bool is_on_host() const { return kind == Kind::pinned || kind == Kind::registered; }
};

// What cuIpcGetMemHandle gives.
struct Handle {
  std::int64_t process, descriptor;
  std::uint64_t offset, size;
  char unused[32];
};

class Memory {
public:
  Memory();

  Allocation &allocate(Allocation::Kind kind, std::size_t size, Context *context, int device);
  void enrol(void *base, std::size_t size, Context *context, int device);
  Handle export_of(const Allocation &allocation) const;
  Allocation &import(const Handle &handle, Context *context, int device);
  void free(const Allocation &allocation);
  void free_all_of(const Context *context);

  // Null for memory that the driver knows nothing of.
  Allocation *find(std::uint64_t address);
  // Refuses bytes that do not lie within one allocation. Any other memory of the host is
  // `pageable`.
  char *reach(std::uint64_t address, std::size_t size, bool may_be_pageable);

private:
  std::uint64_t free_addresses(std::size_t size) const;
  Allocation &add(Allocation allocation);

  int file_;
  std::uint64_t addresses_;
  char *contents_;
  std::uint64_t used_ = 0, last_id_ = 0;
  std::map<std::uint64_t, Allocation> by_base_;
};

} // namespace stand_in
