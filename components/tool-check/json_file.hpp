// The JSON file of findings. Jobs that run at the same time share it, as do a job and those that it
// spawns: the first empties it, and each adds to it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdio>
#include <memory>
#include <string>

namespace weft::check {

// Both functions throw std::runtime_error if the file cannot be written.
class JsonFile {
public:
  explicit JsonFile(std::string path);

  // The file is whole after each finding, since the job may never end in order.
  void add(const nlohmann::ordered_json &finding);

private:
  // Each is a byte of the file. A job shares the first while it runs, and has the second to itself
  // while it writes.
  enum class Lock { in_use, writing };
  bool lock(Lock which, int command, short type);
  void write(const nlohmann::ordered_json &findings);
  [[noreturn]] void fail() const;

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file_;
};

} // namespace weft::check
