#include "remote_memory.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/report.h>

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

namespace weft::btl_sm {
namespace {

const Param<Bytes> shared_copy_threshold{
    "shared_copy_threshold", 24_KiB,
    "Smallest single-copy message that sender and receiver copy at once, a part each."};
const Param<Bytes> shared_copy_chunk{"shared_copy_chunk",
                                     512_KiB,
                                     "Most that either side copies with one system call.",
                                     {.minimum = 4_KiB, .maximum = 1_GiB}};

SharedCopy::Piece whole_read(const weft_copy &copy) {
  return {copy.remote, reinterpret_cast<std::uintptr_t>(copy.local), copy.size};
}

iovec range(std::uint64_t address, std::uint64_t size) {
  return {reinterpret_cast<void *>(address), size};
}

} // namespace

void allow_remote_access() {
  if (weft_launcher_pid() != 0) prctl(PR_SET_PTRACER, weft_launcher_pid(), 0, 0, 0);
}

// A process may always read itself, so only a filter on system calls refuses that.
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

bool RemoteMemory::transfer(Direction direction, SharedCopy::Piece piece) {
  while (piece.size != 0 && allowed()) {
    const iovec source = range(piece.source, piece.size);
    const iovec destination = range(piece.destination, piece.size);
    const ssize_t moved = direction == Direction::from_peer
                              ? process_vm_readv(pid_, &destination, 1, &source, 1, 0)
                              : process_vm_writev(pid_, &source, 1, &destination, 1, 0);
    if (moved <= 0) {
      // A fault is the buffer's: memory of a device, say. Anything else will happen again.
      if (errno == EFAULT) return false;
      weft_log("btl", 1, "sm: single copies with rank %d are off: %m", weft_peer_rank(peer_));
      pid_ = 0;
      return false;
    }
    piece = {piece.source + moved, piece.destination + moved, piece.size - moved};
  }
  return piece.size == 0;
}

weft_result RemoteMemory::write(const weft_copy &copy) {
  const SharedCopy::Piece whole{reinterpret_cast<std::uintptr_t>(copy.local), copy.remote,
                                copy.size};
  return transfer(Direction::to_peer, whole) ? WEFT_OK : WEFT_DECLINED;
}

weft_result RemoteMemory::read(weft_copy &copy, SharedCopy &shared) {
  // A helper that loses its core while it holds a chunk would only delay the copy.
  if (!allowed() || copy.size < std::max(*shared_copy_threshold, 8_KiB) || weft_host_is_crowded())
    return transfer(Direction::from_peer, whole_read(copy)) ? WEFT_OK : WEFT_DECLINED;
  if (reads_.empty()) {
    begin(copy, shared);
    if (shared.finished()) return result(copy, shared);
  }
  reads_.push_back(&copy);
  return WEFT_PENDING;
}

void RemoteMemory::begin(const weft_copy &copy, SharedCopy &shared) {
  // An even number of equal chunks, so that both sides finish together.
  const std::size_t pairs = (copy.size - 1) / (2 * *shared_copy_chunk) + 1;
  const std::size_t chunk_size = (copy.size / (2 * pairs) + 1 + 63) & ~std::size_t{63};
  shared.post(whole_read(copy), chunk_size);
  if (copy.size > *shared_copy_chunk) weft_wake_peer(peer_);
  while (const auto piece = shared.claim(SharedCopy::End::front))
    shared.finish_chunk(transfer(Direction::from_peer, *piece));
}

// The peer may be denied what this process is allowed, so a failure earns a second try alone.
weft_result RemoteMemory::result(const weft_copy &copy, const SharedCopy &shared) {
  return !shared.failed() || transfer(Direction::from_peer, whole_read(copy)) ? WEFT_OK
                                                                              : WEFT_DECLINED;
}

bool RemoteMemory::continue_reads(SharedCopy &shared) {
  if (reads_.empty() || !shared.finished()) return false;
  // The read stays first during its callback, so that any which that starts will queue.
  weft_copy *copy = reads_.front();
  copy->done(copy, result(*copy, shared));
  reads_.pop_front();
  if (!reads_.empty()) begin(*reads_.front(), shared);
  return true;
}

bool RemoteMemory::help(SharedCopy &shared) {
  bool helped = false;
  while (allowed()) {
    const auto piece = shared.claim(SharedCopy::End::back);
    if (!piece) break;
    shared.finish_chunk(transfer(Direction::to_peer, *piece));
    helped = true;
  }
  if (helped) weft_wake_peer(peer_);
  return helped;
}

} // namespace weft::btl_sm
