// The folder that holds a report. A file in it is replaced only by a complete one.
#pragma once

#include <filesystem>
#include <fstream>

namespace weft::profile {

// A new file, under a hidden name until it is published. The functions of both classes throw
// std::runtime_error, with a text for the user.
class Draft {
public:
  explicit Draft(std::filesystem::path path);
  ~Draft();
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;

  std::ostream &stream() { return stream_; }
  // Makes sure that all has been written.
  void complete();
  void publish();

private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_, hidden_path_;
  std::ofstream stream_;
};

class Folder {
public:
  // The program may change its working directory later.
  explicit Folder(const std::filesystem::path &path)
      : path_(std::filesystem::absolute(path).lexically_normal()) {}

  // Makes the folder if need be, and removes the drafts that killed jobs have left long ago.
  void require_writable() const;

  std::filesystem::path path_of(const char *name) const { return path_ / name; }

private:
  std::filesystem::path path_;
};

} // namespace weft::profile
