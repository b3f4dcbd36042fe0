#include "tools/mpiexec/remote/children.hpp"

#include "launch/argv.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <memory>

namespace weft::mpiexec {

pid_t Children::start(Words command, const StandardStreams &streams,
                      std::function<void(int)> on_exit) {
  // Plain copies for the child, since every Descriptor is closed in a fork.
  std::array<int, 3> copies{};
  for (std::size_t stream = 0; stream < streams.size(); ++stream)
    copies.at(stream) = fcntl(streams.at(stream).get(), F_DUPFD_CLOEXEC, 0);
  const std::vector<char *> words = launch::pointers_to(command);
  const pid_t parent = getpid();
  if (const pid_t child = checked(fork(), "create a process")) {
    for (const int copy : copies) close(copy);
    running_[child] = std::move(on_exit);
    return child;
  }
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(copies.at(stream), stream);
  setsid(); // A signal to mpiexec's process group would make some engines kill the ranks at once.
  unblock_all_signals();
  prctl(PR_SET_PDEATHSIG, kill_signal_);
  if (getppid() == parent) execvp(words[0], words.data());
  dprintf(STDERR_FILENO, "cannot run %s: %m\n", words[0]);
  _exit(status_not_runnable);
}

pid_t Children::run_captured(Words command, std::function<void(const Result &)> on_exit) {
  const auto streams = std::make_shared<StandardStreams>(
      StandardStreams{empty_input(), file_in_memory(), file_in_memory()});
  return start(std::move(command), *streams, [streams, on_exit = std::move(on_exit)](int status) {
    on_exit(
        {status, contents_of((*streams)[STDOUT_FILENO]), contents_of((*streams)[STDERR_FILENO])});
  });
}

void Children::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
    if (const auto exited = running_.extract(pid)) exited.mapped()(status);
}

} // namespace weft::mpiexec
