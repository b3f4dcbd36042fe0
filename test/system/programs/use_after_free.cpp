// Reads memory that one of Weft's free lists has taken back. The argument names the list's user.
#include "components/io-posix/work_buffer.hpp"

#include <weft/task.hpp>

#include <cstdio>
#include <string_view>

namespace {

constexpr int block_bytes = 100;

// The second block is taken before the read, since a free list would hand out the first one again.
char read_block(bool after_free) {
  auto *first = static_cast<char *>(weft::Pool::take(block_bytes));
  first[50] = 1;
  if (after_free) weft::Pool::give_back(first, block_bytes);
  void *second = weft::Pool::take(block_bytes);
  const char value = first[50];
  weft::Pool::give_back(second, block_bytes);
  if (!after_free) weft::Pool::give_back(first, block_bytes);
  return value;
}

char read_file_memory() {
  char *bytes = nullptr;
  {
    weft::posix::WorkBuffer memory;
    bytes = memory.reserve(block_bytes);
    bytes[50] = 1;
  }
  return bytes[50];
}

} // namespace

int main(int /*argc*/, char **argv) {
  const std::string_view user = argv[1];
  std::printf("%d\n", user == "file" ? read_file_memory() : read_block(user == "pool"));
}
