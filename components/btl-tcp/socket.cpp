#include "socket.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <system_error>

namespace weft::btl_tcp {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

int new_socket(const SocketAddress &socket_address) {
  const int fd = socket(socket_address.family(), SOCK_STREAM | socket_flags, 0);
  if (fd < 0 && (errno == EMFILE || errno == ENFILE)) fail_for_lack_of_descriptors();
  return fd;
}

// Weft's own buffers are valid, so a bad address is the program's, and no failure of the link.
void fail_if_buffer_is_bad(ssize_t result, const char *access) {
  if (result < 0 && errno == EFAULT)
    weft_fatal("rank %d cannot %s buffer (bad address); check the call's pointer, count and "
               "datatype, and that the buffer has not been freed",
               weft_peer_rank(weft_self()), access);
}

} // namespace

void fail_for_lack_of_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  weft_fatal("rank %d cannot open a socket: it is out of descriptors, of which it may have %zu; "
             "raise the limit with ulimit -n",
             weft_peer_rank(weft_self()), static_cast<std::size_t>(limit.rlim_cur));
}

Socket::Socket(int fd) : error_(fd < 0 ? errno : 0), fd_(fd) {
  if (!failed()) set(IPPROTO_TCP, TCP_NODELAY, 1);
}

void Socket::set(int level, int option, int value) const {
  setsockopt(fd(), level, option, &value, sizeof value);
}

bool Socket::succeeded(long result) {
  if (result < 0 && errno != EAGAIN && errno != EINTR && errno != EINPROGRESS && !failed())
    error_ = errno;
  return result >= 0;
}

Socket Socket::connect(const SocketAddress &to) {
  Socket socket(new_socket(to));
  socket.succeeded(::connect(socket.fd(), &to.any, to.size()));
  return socket;
}

Socket Socket::listen(SocketAddress &at) {
  Socket socket(new_socket(at));
  socket.set(SOL_SOCKET, SO_REUSEADDR, 1);
  socklen_t size = at.size();
  if (socket.succeeded(bind(socket.fd(), &at.any, size)) &&
      socket.succeeded(::listen(socket.fd(), SOMAXCONN)))
    socket.succeeded(getsockname(socket.fd(), &at.any, &size));
  return socket;
}

Socket Socket::accept() const { return Socket(accept4(fd(), nullptr, nullptr, socket_flags)); }

void Socket::reset() {
  const linger not_at_all{.l_onoff = 1, .l_linger = 0};
  if (fd_) setsockopt(fd(), SOL_SOCKET, SO_LINGER, &not_at_all, sizeof not_at_all);
  *this = Socket();
}

std::size_t Socket::receive(void *to, std::size_t size) {
  const ssize_t count = recv(fd(), to, size, 0);
  fail_if_buffer_is_bad(count, "write to its own receive");
  if (count == 0 && !failed()) error_ = closed_by_peer;
  return succeeded(count) ? count : 0;
}

std::size_t Socket::send(std::span<iovec> parts) {
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t count = parts.size() == 1
                            ? ::send(fd(), parts[0].iov_base, parts[0].iov_len, MSG_NOSIGNAL)
                            : sendmsg(fd(), &message, MSG_NOSIGNAL);
  fail_if_buffer_is_bad(count, "read its own send");
  return succeeded(count) ? count : 0;
}

std::string Socket::reason() const {
  return error_ == closed_by_peer ? "closed by the other end"
                                  : std::generic_category().message(error_);
}

void Socket::note_hang_up() {
  if (failed()) return;
  socklen_t size = sizeof error_;
  getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error_, &size);
  if (!failed()) error_ = closed_by_peer;
}

// TCP_USER_TIMEOUT would be simpler, but it also ends a connection whose reader is computing.
void Socket::keep_alive(std::chrono::seconds timeout) const {
  constexpr int longest_interval_s = 32767, most_probes = 127;
  const auto interval_s = std::clamp<long>(timeout.count() / 6, 1, longest_interval_s);
  const auto probes = std::clamp<long>(timeout.count() / interval_s - 1, 1, most_probes);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(interval_s));
  set(IPPROTO_TCP, TCP_KEEPINTVL, static_cast<int>(interval_s));
  set(IPPROTO_TCP, TCP_KEEPCNT, static_cast<int>(probes));
}

// Switches to Reno, for a connection within a host. Nothing is congested there, but a default such
// as BBR would still pace the bytes.
void Socket::stop_pacing() const {
  constexpr std::string_view always_allowed = "reno";
  setsockopt(fd(), IPPROTO_TCP, TCP_CONGESTION, always_allowed.data(), always_allowed.size());
}

bool Socket::is_unanswered_for(std::chrono::nanoseconds timeout) const {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(fd(), IPPROTO_TCP, TCP_INFO, &info, &size);
  const bool asked_again =
      info.tcpi_probes >= 2 || (info.tcpi_retransmits >= 2 && info.tcpi_snd_wnd != 0);
  return asked_again && std::chrono::milliseconds(info.tcpi_last_ack_recv) >= timeout;
}

bool Socket::has_sent_all() const {
  int unsent = 0;
  return ioctl(fd(), SIOCOUTQNSD, &unsent) != 0 || unsent == 0;
}

std::size_t Socket::unacknowledged_bytes() const {
  int unacknowledged = 0;
  ioctl(fd(), SIOCOUTQ, &unacknowledged);
  return unacknowledged;
}

// Kernels before 5.4 do not tell the peer's window, and leave it zero.
std::size_t Socket::room_in_flight() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(fd(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return 0;
  const std::size_t window =
      std::min<std::size_t>(info.tcpi_snd_wnd, std::size_t{info.tcpi_snd_cwnd} * info.tcpi_snd_mss);
  return window - std::min(window, unacknowledged_bytes());
}

std::string Socket::in_words() const {
  SocketAddress here{};
  socklen_t size = sizeof here;
  getsockname(fd(), &here.any, &size);
  return here.in_words() + " and " + peer_address().in_words();
}

SocketAddress Socket::peer_address() const {
  SocketAddress there{};
  socklen_t size = sizeof there;
  getpeername(fd(), &there.any, &size);
  return there;
}

} // namespace weft::btl_tcp
