// The system calls on one open file. Any thread may make them, and none needs Weft's lock.
// Those that return an int return an error number, or 0.
#pragma once

#include "striping.hpp"

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <mutex>
#include <new>
#include <string>

namespace weft::posix {

class Disk {
public:
  Disk() = default;
  ~Disk() { close(); }
  Disk(const Disk &) = delete;
  Disk &operator=(const Disk &) = delete;

  int open(const std::string &path, int flags, mode_t permissions);
  int close();
  // Returns the error that `close` would, and leaves the file open.
  int close_copy();

  // A file's identity means something on one host only, where two mounts may still show the same
  // file.
  struct Identity {
    dev_t device;
    ino_t inode;
    bool is_surely_not(Identity other) const {
      return device == other.device && inode != other.inode;
    }
  };
  Identity identity() const { return identity_; }

  // The size in which the file system likes to be written.
  std::int64_t block_size() const { return block_size_; }
  Striping striping() const { return striping_of(fd_); }
  bool is_on_nfs() const;

  // Both add what they move to `moved`. Only an error, or the end of the file, stops them short.
  int read(char *to, std::int64_t size, std::int64_t offset, std::int64_t &moved) const;
  int write(const char *from, std::int64_t size, std::int64_t offset, std::int64_t &moved) const;

  int get_size(std::int64_t &size) const;
  int resize(std::int64_t size) const;
  int reserve(std::int64_t size) const;
  // Once a flush has failed, so do all later flushes, and `close`.
  int flush();
  // Makes the file's name durable.
  int flush_entry(const std::string &path) const;

  // Runs `work` with a range locked against other processes and threads. A `size` of 0 has no end.
  template <class Work> int locked(bool writes, std::int64_t offset, std::int64_t size, Work work) {
    const std::lock_guard among_threads(lock_holder_);
    if (const int error = set_lock(writes ? Lock::write : Lock::read, offset, size)) return error;
    int error = 0;
    try {
      error = work();
    } catch (const std::bad_alloc &) {
      error = ENOMEM;
    }
    // An NFS client sends its writes when it unlocks, so that can be what fails.
    const int unlocking = set_lock(Lock::none, 0, 0);
    return error != 0 ? error : unlocking;
  }

private:
  enum class Lock : std::uint8_t { none, read, write };
  int set_lock(Lock lock, std::int64_t offset, std::int64_t size) const;

  int fd_ = -1;
  Identity identity_{};
  std::int64_t block_size_ = 0;
  int lost_data_ = 0; // The kernel reports a failed write-back once, and then forgets the pages.
  std::mutex lock_holder_; // The kernel's locks do not exclude threads that share a descriptor.
};

} // namespace weft::posix
