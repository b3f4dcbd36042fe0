#include "framework/job/process/pmi_socket.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/processes.hpp"
#include "launch/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstdlib>

namespace weft::job {
namespace {

namespace local_socket = host::local_socket;

// -1 if the variable is not set.
int number_in(const char *variable) {
  const char *text = std::getenv(variable);
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : -1;
}

// Once the launcher's socket has been closed, `holder` may have made one of its own that has the
// same number.
bool leads_to_launcher(int socket, pid_t holder) {
  ucred peer{};
  socklen_t size = sizeof peer;
  pollfd hang_up{.fd = socket};
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid != holder &&
         poll(&hang_up, 1, 0) == 0;
}

Descriptor ask_supervisor(const char *name) {
  const Descriptor line = local_socket::connect(launch::address_of_supervisor(name));
  int rank = number_in("PMI_RANK");
  const auto note = std::as_writable_bytes(std::span(&rank, 1));
  if (!line || local_socket::send(line, note, {}) != local_socket::Outcome::done) return {};
  pollfd answer{.fd = line.get(), .events = POLLIN};
  TEMP_FAILURE_RETRY(poll(&answer, 1, -1));
  std::vector<Descriptor> sockets;
  local_socket::receive(line, note, sockets);
  return sockets.empty() ? Descriptor() : std::move(sockets.front());
}

// The wrapper still has the socket. Copying it takes the permission that a debugger needs.
Descriptor copy_from_wrapper(int number) {
  const std::string assignment = "PMI_FD=" + std::to_string(number);
  for (const pid_t ancestor : launch::ancestors()) {
    if (!launch::was_started_with(ancestor, assignment)) break;
    const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, ancestor, 0)));
    Descriptor copy(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), number, 0)));
    if (copy && leads_to_launcher(copy.get(), ancestor)) return copy;
  }
  return {};
}

} // namespace

bool has_pmi_socket() {
  const int socket = number_in("PMI_FD");
  // A descriptor that is closed on exec cannot have been inherited.
  return socket >= 0 && fcntl(socket, F_GETFD) == 0 && leads_to_launcher(socket, getpid());
}

void recover_pmi_socket() {
  const int number = number_in("PMI_FD");
  if (number < 0) return;
  const char *supervisor = std::getenv(launch::supervisor_variable);
  const Descriptor socket =
      supervisor != nullptr ? ask_supervisor(supervisor) : copy_from_wrapper(number);
  if (!socket) return;
  // The boot component owns this copy, as it would have owned the original.
  setenv("PMI_FD", std::to_string(fcntl(socket.get(), F_DUPFD_CLOEXEC, 3)).c_str(), 1);
}

} // namespace weft::job
