#include "tools/mpiexec/system.hpp"

#include "launch/processes.hpp"
#include "tools/mpiexec/text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace weft::mpiexec {

Error misused_internal_flag(std::string_view flag) {
  return Error(fmt::format("{} is for mpiexec's own use", flag));
}

int exit_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                : status_for_signal(WTERMSIG(wait_status));
}

int checked(int result, std::string_view attempt) {
  if (result < 0) throw Error(fmt::format("cannot {}: {}", attempt, std::strerror(errno)));
  return result;
}

std::string this_hostname() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

Pipe open_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor empty_input() {
  return Descriptor(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
}

std::optional<std::string> read_available(const Descriptor &pipe) {
  int unread = 0;
  ioctl(pipe.get(), FIONREAD, &unread);
  std::string bytes(std::max(unread, 1), '\0');
  const ssize_t count = read(pipe.get(), bytes.data(), bytes.size());
  if (count == 0) return std::nullopt;
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

Descriptor file_in_memory() {
  Descriptor file(checked(memfd_create("weft-mpiexec", MFD_CLOEXEC), "create a file"));
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

void append_to(const Descriptor &file, std::string_view bytes) {
  while (!bytes.empty())
    bytes.remove_prefix(
        checked(static_cast<int>(write(file.get(), bytes.data(), bytes.size())), "fill a file"));
}

std::string contents_of(const Descriptor &file) {
  return launch::process_file(getpid(), fmt::format("fd/{}", file.get()).c_str());
}

std::string output_of(const char *command) {
  std::string text;
  const std::unique_ptr<FILE, int (*)(FILE *)> pipe(popen(command, "re"), pclose);
  for (int letter = 0; pipe && (letter = std::fgetc(pipe.get())) != EOF;)
    text += static_cast<char>(letter);
  return text;
}

std::string quoted_for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + '\'';
}

pid_t peer_process(const Descriptor &socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

std::string describe_signal(int signal) {
  const char *name = sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("signal {}", signal);
  return fmt::format("signal {} (SIG{}, {})", signal, name, strsignal(signal));
}

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

void unblock_all_signals() {
  const sigset_t none = signal_set({});
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::string environment_value(const char *name) {
  const char *value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Words find_executables(const std::string &name, std::string_view search_path) {
  Words found;
  for (const std::string &folder : split(search_path, ":")) {
    const std::string path = fmt::format("{}/{}", folder, name);
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        access(path.c_str(), X_OK) == 0)
      found.push_back(path);
  }
  return found;
}

} // namespace weft::mpiexec
