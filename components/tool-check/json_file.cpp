#include "json_file.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <system_error>

namespace weft::check {

using Json = nlohmann::ordered_json;

JsonFile::JsonFile(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "a+e"), std::fclose) {
  if (!file_) fail();
  lock(Lock::writing, F_OFD_SETLKW, F_WRLCK);
  // On a file system without locks, every job takes itself for the first.
  if (lock(Lock::in_use, F_OFD_SETLK, F_WRLCK) || errno != EAGAIN) write(Json::array());
  lock(Lock::in_use, F_OFD_SETLK, F_RDLCK);
  lock(Lock::writing, F_OFD_SETLK, F_UNLCK);
}

void JsonFile::add(const Json &finding) {
  lock(Lock::writing, F_OFD_SETLKW, F_WRLCK);
  std::rewind(file_.get());
  const Json stored = Json::parse(file_.get(), nullptr, /*allow_exceptions=*/false);
  Json findings = stored.contains("findings") ? stored["findings"] : Json::array();
  findings.push_back(finding);
  write(findings);
  lock(Lock::writing, F_OFD_SETLK, F_UNLCK);
}

bool JsonFile::lock(Lock which, int command, short type) {
  flock range{.l_type = type, .l_start = static_cast<off_t>(which), .l_len = 1};
  return fcntl(fileno(file_.get()), command, &range) == 0;
}

void JsonFile::write(const Json &findings) {
  const std::string text =
      Json{{"findings", findings}}.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
  if (ftruncate(fileno(file_.get()), 0) == 0 && std::fputs(text.c_str(), file_.get()) >= 0 &&
      std::fflush(file_.get()) == 0)
    return;
  const int error = errno;
  lock(Lock::writing, F_OFD_SETLK, F_UNLCK);
  errno = error;
  fail();
}

void JsonFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write the findings to " + path_);
}

} // namespace weft::check
