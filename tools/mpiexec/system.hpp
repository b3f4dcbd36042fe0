// What several parts of mpiexec need from the operating system.
#pragma once

#include <weft/progress.hpp>

#include <unistd.h>

#include <csignal>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::mpiexec {

using Words = std::vector<std::string>;

// Ends mpiexec with a message for the user and an exit status.
class Error : public std::runtime_error {
public:
  explicit Error(const std::string &message, int status = 1)
      : std::runtime_error(message), status_(status) {}
  int status() const { return status_; }

private:
  int status_;
};

// For a flag that mpiexec passes only to other mpiexecs, when the wrong arguments follow it.
Error misused_internal_flag(std::string_view flag);

// The status that a shell reports for a process which this signal has ended.
constexpr int status_for_signal(int signal) { return 128 + signal; }

constexpr int status_not_runnable = 126;

// The exit status of a process, given what waitpid() has said of it.
int exit_status(int wait_status);

// Returns the result of a system call, or throws "cannot `attempt`: why".
int checked(int result, std::string_view attempt);

std::string this_hostname();

// The path of this mpiexec.
std::string own_program();

struct Pipe {
  Descriptor reader, writer;
};
Pipe open_pipe();
// /dev/null, for reading.
Descriptor empty_input();
// Reads what a nonblocking pipe holds now, which may be no bytes. Returns nothing at the end of the
// stream.
std::optional<std::string> read_available(const Descriptor &pipe);

// A file with no name, to which every write appends.
Descriptor file_in_memory();
void append_to(const Descriptor &file, std::string_view bytes);
std::string contents_of(const Descriptor &file);

// What a shell command prints.
std::string output_of(const char *command);
// The word in quotes that suit sh and csh.
std::string quoted_for_shell(std::string_view word);

// The process that holds the other end of a Unix socket.
pid_t peer_process(const Descriptor &socket);

// Such as "signal 11 (SIGSEGV, Segmentation fault)".
std::string describe_signal(int signal);
sigset_t signal_set(std::initializer_list<int> signals);
// A new process needs this, since it inherits the mask with which mpiexec awaits signals.
void unblock_all_signals();

// Empty if it is not set.
std::string environment_value(const char *name);

// The executable files of this name in the folders of a search path, in order.
Words find_executables(const std::string &name, std::string_view search_path);

} // namespace weft::mpiexec
