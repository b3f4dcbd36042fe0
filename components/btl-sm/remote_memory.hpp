// Copies straight between this process's memory and one other's, by process_vm_readv and _writev.
#pragma once

#include <weft/btl.h>

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace weft::btl_sm {

// Lets the launcher's descendants read this process, where Yama would allow only ancestors.
void allow_remote_access();

// Why this host denies copies between ranks, or empty if it is not known to.
std::string why_remote_access_is_denied();

// Identifies the process's pid namespace. A peer's pid is usable only if the two are the same.
std::uint64_t pid_namespace();

// Once the kernel has denied a call, every copy fails, and nothing is printed.
class RemoteMemory {
public:
  // A `pid` of 0 rules out all copies.
  RemoteMemory(weft_peer peer, pid_t pid) : peer_(peer), pid_(pid) {}

  bool allowed() const { return pid_ != 0; }

  // Each returns whether it has copied everything.
  bool read(void *local, std::uint64_t remote, std::size_t size);
  bool write(void *local, std::uint64_t remote, std::size_t size);

private:
  template <class SystemCall>
  bool transfer(SystemCall call, void *local, std::uint64_t remote, std::size_t size);

  weft_peer peer_;
  pid_t pid_;
};

} // namespace weft::btl_sm
