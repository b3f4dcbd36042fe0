// Keeps Weft's descriptors out of forked children.
#include <weft/progress.h>

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <vector>

namespace {

std::mutex descriptors_mutex;

// Indexed by descriptor. Never destroyed, since a program may finalize from an exit handler.
std::vector<bool> &marked() {
  static auto *all = new std::vector<bool>;
  return *all;
}

// Replaces each marked descriptor with /dev/null. Closing them would free their numbers, and a
// destructor in the child could then close one of the child's own files.
void drop_in_child() {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (std::size_t fd = 0; fd < marked().size(); ++fd)
    if (marked()[fd]) dup3(nothing, static_cast<int>(fd), O_CLOEXEC);
  close(nothing);
  descriptors_mutex.unlock();
}

void mark(int fd, bool value) {
  const std::lock_guard lock(descriptors_mutex);
  const auto index = static_cast<std::size_t>(fd);
  if (index >= marked().size()) marked().resize(index + 1);
  marked()[index] = value;
}

} // namespace

void weft_close_on_fork(int fd) {
  static std::once_flag registered;
  std::call_once(
      registered, pthread_atfork, [] { descriptors_mutex.lock(); },
      [] { descriptors_mutex.unlock(); }, drop_in_child);
  mark(fd, true);
}

void weft_close(int fd) {
  mark(fd, false);
  close(fd);
}
