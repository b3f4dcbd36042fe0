#include "framework/job/process/line_buffering.hpp"

#include <dlfcn.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string_view>
#include <utility>

namespace weft::job {
namespace {

// Null unless the process has that function.
template <class Function> Function *function_named(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

int reconfigure_python(void * /*argument*/) {
  // If the stream cannot be reconfigured, `dict` is called instead, which does nothing.
  function_named<int(const char *, void *)>("PyRun_SimpleStringFlags")(
      "getattr(__import__('sys').stdout, 'reconfigure', dict)(line_buffering=True)", nullptr);
  return 0;
}

// Python has a buffer of its own. The interpreter makes a pending call once MPI_Init has returned.
void buffer_python_by_lines() {
  const auto is_running = function_named<int()>("Py_IsInitialized");
  const auto call_soon = is_running != nullptr && is_running() != 0
                             ? function_named<int(int (*)(void *), void *)>("Py_AddPendingCall")
                             : nullptr;
  if (call_soon != nullptr) call_soon(reconfigure_python, nullptr);
}

// Passes all on to another buffer, and flushes that after each line.
class LineFlusher final : public std::streambuf {
public:
  explicit LineFlusher(std::streambuf &target) : target_(target) {}

private:
  std::streamsize xsputn(const char *text, std::streamsize size) override {
    const std::streamsize written = target_.sputn(text, size);
    const bool ends_a_line = std::string_view(text, written).find('\n') != std::string_view::npos;
    return ends_a_line && sync() != 0 ? 0 : written;
  }

  int_type overflow(int_type letter) override {
    if (letter == traits_type::eof()) return traits_type::not_eof(letter);
    const char text = traits_type::to_char_type(letter);
    return xsputn(&text, 1) == 1 ? letter : traits_type::eof();
  }

  int sync() override { return target_.pubsync(); }

  std::streambuf &target_;
};

// std::cout writes through C's stdout, unless sync_with_stdio(false) has given it a file buffer.
// A plain std::filebuf is the program's own, which it may yet take back and close.
void buffer_iostream_by_lines() {
  std::streambuf *buffer = std::cout.rdbuf();
  if (dynamic_cast<std::filebuf *>(buffer) != nullptr && typeid(*buffer) != typeid(std::filebuf))
    std::cout.rdbuf(new LineFlusher(*buffer));
}

} // namespace

void buffer_output_by_lines() {
  struct stat output {};
  if (fstat(STDOUT_FILENO, &output) != 0 || S_ISCHR(output.st_mode)) return;
  buffer_python_by_lines();
  buffer_iostream_by_lines();

  // The C library's own buffer is made at the first output, and has the size of a block
  // or BUFSIZ. Any other size is the program's choice.
  const std::size_t size = __fbufsize(stdout);
  if (size != 0 && size != BUFSIZ && std::cmp_not_equal(size, output.st_blksize)) return;
  // Without a new buffer, glibc would go on filling one that has been used.
  static std::array<char, 65536> buffer;
  std::setvbuf(stdout, buffer.data(), _IOLBF, buffer.size());
}

} // namespace weft::job
