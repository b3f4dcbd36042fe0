#include "tools/mpiexec/shared_input.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <thread>

namespace weft::mpiexec {
namespace {

// Returns whether more may come.
bool keep_more(const Descriptor &kept, off_t &size) {
  std::array<char, 65536> bytes; // NOLINT(*-member-init)
  const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  try {
    append_to(kept, {bytes.data(), static_cast<std::size_t>(count)});
  } catch (const Error &error) {
    // The ranks must not take a part of the input for all of it. They end with this process.
    std::fprintf(stderr, "weft: --stdin all: %s; TMPDIR names its folder\n", error.what());
    _exit(1);
  }
  size += count;
  return true;
}

// Returns whether the rank still has its end of the pipe.
bool give_more(const Descriptor &kept, const Descriptor &pipe, off_t &given) {
  std::array<char, 65536> bytes; // NOLINT(*-member-init)
  const ssize_t count = pread(kept.get(), bytes.data(), bytes.size(), given);
  const ssize_t written = write(pipe.get(), bytes.data(), std::max<ssize_t>(count, 0));
  given += std::max<ssize_t>(written, 0);
  return written >= 0 || errno == EAGAIN;
}

void copy(const Descriptor &kept, std::vector<Descriptor> pipes) {
  std::vector<off_t> given(pipes.size());
  off_t size = 0;
  for (bool is_open = true;;) {
    std::vector<pollfd> awaited(pipes.size() + 1, {.fd = -1});
    for (std::size_t rank = 0; rank < pipes.size(); ++rank)
      if (!pipes[rank])
        continue;
      else if (given[rank] < size)
        awaited[rank] = {.fd = pipes[rank].get(), .events = POLLOUT};
      else if (is_open)
        awaited.back() = {.fd = STDIN_FILENO, .events = POLLIN};
      else
        pipes[rank] = {};
    if (std::ranges::all_of(awaited, [](const pollfd &each) { return each.fd < 0; })) return;

    poll(awaited.data(), awaited.size(), -1);
    if (awaited.back().revents != 0) is_open = keep_more(kept, size);
    for (std::size_t rank = 0; rank < pipes.size(); ++rank)
      if (awaited[rank].revents != 0 && !give_more(kept, pipes[rank], given[rank]))
        pipes[rank] = {};
  }
}

} // namespace

Descriptor SharedInput::add_rank() {
  if (!kept_) {
    std::error_code ignored;
    const std::string folder = std::filesystem::temp_directory_path(ignored);
    kept_ = Descriptor(checked(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
                               "keep the input of --stdin all in TMPDIR"));
  }
  Pipe pipe = open_pipe();
  fcntl(pipe.writer.get(), F_SETFL, O_NONBLOCK);
  pipes_.push_back(std::move(pipe.writer));
  return std::move(pipe.reader);
}

void SharedInput::start() {
  if (!pipes_.empty()) std::thread(copy, std::move(kept_), std::move(pipes_)).detach();
}

} // namespace weft::mpiexec
