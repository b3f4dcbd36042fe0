// Shared memory with no name: a memfd, mapped for this object's lifetime.
#pragma once

#include <weft/progress.hpp>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace weft::host {

// An empty descriptor, with errno set, on failure. Pages cost nothing until they are touched.
inline Descriptor make_shared_memory(std::size_t size) {
  // A memfd counts as a file, and exceeding the limit on a file's size would raise SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    errno = EFBIG;
    return {};
  }
  Descriptor memory(memfd_create("weft", MFD_CLOEXEC));
  if (memory && ftruncate(memory.get(), static_cast<off_t>(size)) != 0) return {};
  return memory;
}

class Mapping {
public:
  Mapping() = default;
  // Maps the whole file. `base()` is null, with errno set, on failure.
  explicit Mapping(const Descriptor &memory) {
    struct stat file {};
    if (!memory || fstat(memory.get(), &file) != 0) return;
    void *base = mmap(nullptr, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
    if (base == MAP_FAILED) return;
    base_ = base;
    size_ = file.st_size;
    madvise(base_, size_, MADV_DONTDUMP); // A core dump would touch every page.
  }
  Mapping &operator=(Mapping &&other) noexcept {
    std::swap(base_, other.base_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping() {
    if (base_ != nullptr) munmap(base_, size_);
  }

  void *base() const { return base_; }
  std::size_t size() const { return size_; }

private:
  void *base_ = nullptr;
  std::size_t size_ = 0;
};

} // namespace weft::host
