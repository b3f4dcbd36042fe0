// Copies straight between this process's memory and one other's: with plain loads and stores if
// that lies in a segment, as memory from MPI_Alloc_mem does, and otherwise by process_vm_readv and
// _writev.
#pragma once

#include <weft/btl.h>
#include <weft/peers.h>
#include <weft/progress.hpp>

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace weft::btl_sm {

// Lets the launcher's descendants read this process, where Yama would allow only ancestors.
void allow_remote_access();

// Why this host denies copies between ranks, or empty if it is not known to.
std::string why_remote_access_is_denied();

// Identifies the process's pid namespace. A peer's pid is usable only if the two are the same.
std::uint64_t pid_namespace();

// An address in another process.
struct RemoteAddress {
  std::uint64_t address = 0;
  weft_key key = 0; // As that process's key_of() gave it.
};

// Says in which segment these bytes lie, and where that begins. Zero if they lie in none.
weft_key key_of(const void *base, std::size_t size);

// Once the kernel has denied a call, every copy that needs it fails, and nothing is printed.
class RemoteMemory {
public:
  // A `pid` of 0 rules out all copies by the kernel.
  RemoteMemory(weft_peer peer, pid_t pid) : peer_(peer), pid_(pid) {}

  bool has_kernel_copies() const { return pid_ != 0; }
  // Whether the address is mapped here. The first question about a segment starts to map it.
  bool maps(RemoteAddress remote) { return remote.key != 0 && mapping_of(remote) != nullptr; }
  bool reaches(RemoteAddress remote) { return maps(remote) || has_kernel_copies(); }

  // Each returns whether it has copied everything.
  bool read(void *local, RemoteAddress remote, std::size_t size);
  bool write(void *local, RemoteAddress remote, std::size_t size);

private:
  std::byte *mapping_of(RemoteAddress remote);
  template <class SystemCall>
  bool transfer(SystemCall call, void *local, std::uint64_t remote, std::size_t size);

  weft_peer peer_;
  pid_t pid_;
  std::map<weft_key, std::unique_ptr<weft_segment, Deleter<weft_segment_release>>> segments_;
};

} // namespace weft::btl_sm
