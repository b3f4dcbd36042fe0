#include "remote_memory.hpp"

#include <weft/host.h>
#include <weft/report.h>

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace weft::btl_sm {
namespace {

// A key holds a segment's id, and below that its owner's address of it, in pages of 4 KiB.
constexpr unsigned page_bits = 12, page_number_bits = 36;
constexpr std::uint64_t page_number_mask = (std::uint64_t{1} << page_number_bits) - 1;

constexpr std::size_t page_bytes = std::size_t{1} << page_bits;

// Whether the kernel would copy a byte at a time; see weft_traits::slow_distances.
bool is_slow_distance(std::uint64_t to, std::uint64_t from, std::size_t size) {
  constexpr std::size_t first_quick_distance = 32;
  const std::size_t distance = (to - from) % page_bytes;
  return distance != 0 && distance < first_quick_distance && size >= WEFT_SLOW_DISTANCES_FROM &&
         weft_host_traits()->slow_distances;
}

// Such a copy takes a detour through this space, piece by piece. Weft's lock guards it.
constexpr std::size_t piece_bytes = 128U << 10U;
alignas(page_bytes) std::array<std::byte, piece_bytes + page_bytes> detour_space;

// Calls `copy(detour, offset, size)` for each piece, until one fails. The detour begins at the same
// offset of a page as `remote`.
template <class Copy> bool by_detour(std::uint64_t remote, std::size_t size, Copy copy) {
  for (std::size_t done = 0; done < size; done += piece_bytes)
    if (!copy(&detour_space[remote % page_bytes], done, std::min(piece_bytes, size - done)))
      return false;
  return true;
}

} // namespace

void allow_remote_access() {
  if (weft_launcher_pid() != 0) prctl(PR_SET_PTRACER, weft_launcher_pid(), 0, 0, 0);
}

// Tries to read this process's own memory, which only a filter on system calls can refuse.
std::string why_remote_access_is_denied() {
  char original = 0;
  char copy = 0;
  const iovec source{&original, 1};
  const iovec destination{&copy, 1};
  if (process_vm_readv(getpid(), &destination, 1, &source, 1, 0) < 0)
    return "process_vm_readv fails with \"" + std::generic_category().message(errno) +
           "\"; a container's seccomp profile must allow it, as Docker's does with "
           "--cap-add SYS_PTRACE";
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope > 2 || (scope == 2 && geteuid() != 0))
    return "kernel.yama.ptrace_scope is " + std::to_string(scope) +
           ", and process_vm_readv needs 0 or 1";
  return "";
}

std::uint64_t pid_namespace() {
  struct stat file {};
  stat("/proc/self/ns/pid", &file);
  return file.st_ino;
}

weft_key key_of(const void *base, std::size_t size) {
  const weft_segment *segment = weft_segment_holding(base, size);
  if (segment == nullptr) return 0;
  const std::uint64_t page_number = reinterpret_cast<std::uintptr_t>(segment->base) >> page_bits;
  const weft_key key = segment->id << page_number_bits | page_number;
  return key >> page_number_bits == segment->id && page_number <= page_number_mask ? key : 0;
}

std::byte *RemoteMemory::mapping_of(RemoteAddress remote) {
  auto &segment = segments_[remote.key];
  if (!segment) segment.reset(weft_segment_attach(peer_, remote.key >> page_number_bits, nullptr));
  const std::uint64_t offset = remote.address - ((remote.key & page_number_mask) << page_bits);
  if (segment->result != WEFT_OK || offset >= segment->size) return nullptr;
  return static_cast<std::byte *>(segment->base) + offset;
}

template <class SystemCall>
bool RemoteMemory::transfer(SystemCall call, void *local, std::uint64_t remote, std::size_t size) {
  std::size_t done = 0;
  while (done != size && has_kernel_copies()) {
    const iovec here{static_cast<std::byte *>(local) + done, size - done};
    const iovec there{reinterpret_cast<void *>(remote + done), size - done};
    const ssize_t moved = call(pid_, &here, 1, &there, 1, 0);
    if (moved > 0) {
      done += moved;
    } else if (errno == EFAULT) { // Only this buffer is unfit, as the memory of a device is.
      return false;
    } else {
      weft_log("btl", 1, "sm: single copies with rank %d are off: %m", weft_peer_rank(peer_));
      pid_ = 0;
    }
  }
  return done == size;
}

bool RemoteMemory::read(void *local, RemoteAddress remote, std::size_t size) {
  if (maps(remote)) return weft_memcpy(local, mapping_of(remote), size), true;
  if (!is_slow_distance(reinterpret_cast<std::uintptr_t>(local), remote.address, size))
    return transfer(process_vm_readv, local, remote.address, size);
  return by_detour(remote.address, size, [&](void *detour, std::size_t offset, std::size_t length) {
    if (!transfer(process_vm_readv, detour, remote.address + offset, length)) return false;
    weft_memcpy(static_cast<std::byte *>(local) + offset, detour, length);
    return true;
  });
}

bool RemoteMemory::write(void *local, RemoteAddress remote, std::size_t size) {
  if (maps(remote)) return weft_memcpy(mapping_of(remote), local, size), true;
  if (!is_slow_distance(remote.address, reinterpret_cast<std::uintptr_t>(local), size))
    return transfer(process_vm_writev, local, remote.address, size);
  return by_detour(remote.address, size, [&](void *detour, std::size_t offset, std::size_t length) {
    weft_memcpy(detour, static_cast<std::byte *>(local) + offset, length);
    return transfer(process_vm_writev, detour, remote.address + offset, length);
  });
}

} // namespace weft::btl_sm
