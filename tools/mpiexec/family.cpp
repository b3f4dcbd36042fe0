#include "tools/mpiexec/family.hpp"

#include <sys/mman.h>

#include <array>
#include <sys/stat.h>

namespace weft::mpiexec {

int Family::descriptor() {
  if (!file_)
    file_ = Descriptor(checked(memfd_create("weft-family", MFD_CLOEXEC), "create a file"));
  return file_.get();
}

// A survivor is recorded in the file's sticky bit, so that its contents stay a plain list of
// failures.
void Family::note_survivor() {
  if (file_) fchmod(file_.get(), S_IRUSR | S_IWUSR | S_ISVTX);
}

bool Family::has_survivor() const {
  struct stat status {};
  return file_ && fstat(file_.get(), &status) == 0 && (status.st_mode & S_ISVTX) != 0;
}

std::optional<int> Family::note_failure(int status, std::string_view message,
                                        std::string_view mark) {
  struct Failure {
    int status;
    std::array<char, 252> mark;
  } entry{};
  if (!file_ || lockf(file_.get(), F_LOCK, 0) != 0) return std::nullopt;
  std::optional<int> cause;
  off_t end = 0;
  for (; pread(file_.get(), &entry, sizeof entry, end) == sizeof entry; end += sizeof entry)
    if (!cause && message.find(entry.mark.data()) != std::string_view::npos) cause = entry.status;

  entry = {.status = cause.value_or(status)};
  mark.copy(entry.mark.data(), entry.mark.size() - 1);
  const bool noted = pwrite(file_.get(), &entry, sizeof entry, end) == sizeof entry;
  return lockf(file_.get(), F_ULOCK, 0) == 0 && noted ? cause : std::nullopt;
}

} // namespace weft::mpiexec
