// Copies straight between this process's memory and one other's, by process_vm_readv and _writev.
#pragma once

#include "shared_copy.hpp"

#include <weft/btl.h>

#include <sys/types.h>

#include <list>
#include <string>

namespace weft::btl_sm {

// Lets the launcher's descendants read this process, where Yama would allow only ancestors.
void allow_remote_access();

// Why this host denies copies between ranks, or empty if it is not known to.
std::string why_remote_access_is_denied();

// The same in processes that mean the same by a process id.
std::uint64_t pid_namespace();

// Once the kernel has denied a call, every copy is declined, and nothing is printed.
class RemoteMemory {
public:
  // A `pid` of 0 is one that cannot be used.
  RemoteMemory(weft_peer peer, pid_t pid) : peer_(peer), pid_(pid) {}

  bool allowed() const { return pid_ != 0; }

  // `shared` is where the peer looks for copies to help with.
  weft_result read(weft_copy &copy, SharedCopy &shared);
  weft_result write(const weft_copy &copy);

  // Carries on with pending reads. Returns whether any ended.
  bool continue_reads(SharedCopy &shared);
  bool has_pending_reads() const { return !reads_.empty(); }

  // Works on the peer's read of this process. Returns whether there was one.
  bool help(SharedCopy &shared);

private:
  enum class Direction { from_peer, to_peer };
  bool transfer(Direction direction, SharedCopy::Piece piece);
  void begin(const weft_copy &copy, SharedCopy &shared);
  weft_result result(const weft_copy &copy, const SharedCopy &shared);

  weft_peer peer_;
  pid_t pid_;
  std::list<weft_copy *> reads_; // The first is posted.
};

} // namespace weft::btl_sm
