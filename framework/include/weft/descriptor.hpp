// An owned file descriptor that forked children do not keep.
#pragma once

#include <weft/progress.h>

#include <utility>

namespace weft {

class Descriptor {
public:
  Descriptor() = default;
  // Takes the result of a system call, which may be its -1.
  explicit Descriptor(int fd) : fd_(fd) {
    if (fd_ >= 0) weft_close_on_fork(fd_);
  }
  Descriptor(Descriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) weft_close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

private:
  int fd_ = -1;
};

} // namespace weft
