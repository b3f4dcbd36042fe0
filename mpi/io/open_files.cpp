#include "mpi/io/open_files.hpp"

#include "mpi/io/file.hpp"

#include <unordered_set>
#include <vector>

namespace weft::mpi {
namespace {

std::unordered_set<File *> &open_files() {
  static auto &all = *new std::unordered_set<File *>;
  return all;
}

} // namespace

void note_opened(File &file) { open_files().insert(&file); }
void note_closed(File &file) { open_files().erase(&file); }

std::string finish_open_files(const std::function<bool(const Comm &)> &is_chosen) {
  std::vector<Ref<File>> chosen;
  for (File *file : open_files())
    if (is_chosen(file->comm())) chosen.emplace_back(file);

  std::string failure;
  for (const Ref<File> &file : chosen) {
    note_closed(*file);
    try {
      file->flush();
    } catch (const Error &error) {
      failure = error.what();
    }
  }
  return failure;
}

} // namespace weft::mpi
