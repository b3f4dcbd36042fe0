#include "folder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

namespace weft::profile {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".weft-draft-";

} // namespace

// Jobs on several hosts may share the folder, so the process id alone would not be unique.
Draft::Draft(fs::path path) : path_(std::move(path)) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  hidden_path_ = path_.parent_path() / fmt::format("{}{}-{}-{}", draft_prefix, getpid(),
                                                   now.count(), path_.filename().string());
  std::error_code error;
  fs::create_directories(path_.parent_path(), error);
  if (!error) stream_.open(hidden_path_);
  if (error) errno = error.value();
  if (!stream_.is_open()) fail();
}

Draft::~Draft() { unlink(hidden_path_.c_str()); }

void Draft::complete() {
  stream_.close();
  if (!stream_) fail();
}

void Draft::publish() {
  if (rename(hidden_path_.c_str(), path_.c_str()) != 0) fail();
}

void Draft::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

void Folder::require_writable() const {
  const Draft trial(path_of("report.html"));
  for (const char *name : {"report.html", "profile.json", "trace.json"})
    if (fs::is_directory(path_of(name)))
      throw std::runtime_error(
          fmt::format("cannot write {}: it is a folder", path_of(name).string()));
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(path_, ignored))
    if (entry.path().filename().string().starts_with(draft_prefix) &&
        entry.last_write_time(ignored) < long_ago && !ignored)
      fs::remove(entry, ignored);
}

} // namespace weft::profile
