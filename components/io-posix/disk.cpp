#include "disk.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

namespace weft::posix {
namespace {

// The error number of a system call that returns -1 if it fails, and that may be repeated after a
// signal.
template <class Call> int error_of(Call call) { return TEMP_FAILURE_RETRY(call()) < 0 ? errno : 0; }

// Prefetches the bytes of a write. The kernel copies them while it holds the file's lock, for which
// other ranks may be waiting.
void fetch_before_locking(const char *from, std::int64_t size) {
  constexpr std::int64_t line_bytes = 64, fits_in_cache = 512 << 10;
  if (size > fits_in_cache) return;
  for (std::int64_t offset = 0; offset < size; offset += line_bytes)
    __builtin_prefetch(from + offset, 0, 2);
}

} // namespace

int Disk::open(const std::string &path, int flags, mode_t permissions) {
  if (const int error =
          error_of([&] { return fd_ = ::open(path.c_str(), flags | O_CLOEXEC, permissions); }))
    return error;
  struct stat status {};
  if (fstat(fd_, &status) != 0) return errno;
  identity_ = {status.st_dev, status.st_ino};
  block_size_ = status.st_blksize;
  return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

// A network file system may report only now that earlier writes have failed.
int Disk::close() {
  const bool failed = fd_ >= 0 && ::close(std::exchange(fd_, -1)) != 0 && errno != EINTR;
  return failed ? errno : lost_data_;
}

int Disk::close_copy() {
  Disk copy;
  copy.fd_ = fcntl(fd_, F_DUPFD_CLOEXEC, 0);
  const int error = copy.close();
  return error != 0 ? error : lost_data_;
}

bool Disk::is_on_nfs() const {
  struct statfs status {};
  return fstatfs(fd_, &status) == 0 && status.f_type == NFS_SUPER_MAGIC;
}

int Disk::read(char *to, std::int64_t size, std::int64_t offset, std::int64_t &moved) const {
  for (ssize_t got = 0; size > 0; to += got, size -= got, offset += got, moved += got) {
    if (const int error = error_of([&] { return got = pread(fd_, to, size, offset); }))
      return error;
    if (got == 0) break;
  }
  return 0;
}

int Disk::write(const char *from, std::int64_t size, std::int64_t offset,
                std::int64_t &moved) const {
  fetch_before_locking(from, size);
  for (ssize_t put = 0; size > 0; from += put, size -= put, offset += put, moved += put) {
    if (const int error = error_of([&] { return put = pwrite(fd_, from, size, offset); }))
      return error;
    if (put == 0) return EIO;
  }
  return 0;
}

// Unlike fstat, a seek knows the size of a block device. No other call uses the position.
int Disk::get_size(std::int64_t &size) const {
  return error_of([&] { return size = lseek(fd_, 0, SEEK_END); });
}

int Disk::resize(std::int64_t size) const {
  return error_of([&] { return ftruncate(fd_, size); });
}

int Disk::reserve(std::int64_t size) const {
  const auto reserve_from = [&](std::int64_t start) {
    int error = start < size ? EINTR : 0;
    while (error == EINTR) error = posix_fallocate(fd_, start, size - start);
    return error;
  };
  if (const int error = reserve_from(0); error != EBADF) return error;
  // Where the file system cannot allocate, the C library reads and rewrites each block. A file that
  // may only be written allows that just past its end.
  std::int64_t end = 0;
  const int error = get_size(end);
  return error != 0 ? error : reserve_from(end);
}

int Disk::flush() {
  // A device such as /dev/null has nothing to flush, and nor have the folders of some file systems.
  const int error = error_of([this] { return fsync(fd_); });
  if (error != 0 && error != EINVAL && error != EOPNOTSUPP) lost_data_ = error;
  return lost_data_;
}

int Disk::flush_entry(const std::string &path) const {
  if (struct stat status{}; fstat(fd_, &status) == 0 && status.st_nlink == 0) return 0; // Deleted.
  std::error_code lost;
  const std::string folder = std::filesystem::canonical(path, lost).parent_path();
  Disk directory;
  directory.fd_ = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory.fd_ >= 0) return directory.flush();
  // The file has been renamed, or its folder may be written but not listed.
  return error_of([this] { return syncfs(fd_); });
}

int Disk::set_lock(Lock lock, std::int64_t offset, std::int64_t size) const {
  constexpr short types[] = {F_UNLCK, F_RDLCK, F_WRLCK};
  struct flock range {
    .l_type = types[static_cast<int>(lock)], .l_whence = SEEK_SET, .l_start = offset, .l_len = size
  };
  return error_of([&] { return fcntl(fd_, F_OFD_SETLKW, &range); });
}

} // namespace weft::posix
