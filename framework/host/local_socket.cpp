#include "framework/host/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace weft::host::local_socket {
namespace {

constexpr socklen_t path_offset = offsetof(sockaddr_un, sun_path);

sockaddr *generic(sockaddr_un &address) { return reinterpret_cast<sockaddr *>(&address); }

struct Packet {
  iovec body;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> control{};
  msghdr header{.msg_iov = &body,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

Outcome outcome_of_errno() {
  // ETOOMANYREFS: this user has too many descriptors in flight, for the moment.
  if (errno == EAGAIN || errno == EINTR || errno == ETOOMANYREFS) return Outcome::later;
  return errno == EPIPE || errno == ECONNRESET ? Outcome::closed : Outcome::failed;
}

} // namespace

Descriptor listen(std::string_view address) {
  Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un own{.sun_family = AF_UNIX};
  const auto size = static_cast<socklen_t>(address.copy(own.sun_path, sizeof own.sun_path));
  if (!listener || bind(listener.get(), generic(own), path_offset + size) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0)
    return {};
  return listener;
}

std::string address_of(const Descriptor &listener) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  getsockname(listener.get(), generic(address), &size);
  return {address.sun_path, size - path_offset};
}

bool is_same_user(const Descriptor &socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
    return true;
  errno = EACCES;
  return false;
}

Descriptor accept(const Descriptor &listener) {
  for (;;) {
    Descriptor caller(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!caller || is_same_user(caller)) return caller;
  }
}

Descriptor connect(std::string_view address) {
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket) return {};
  // Connecting blocks only while the listener's queue is full.
  const timeval patience{.tv_sec = 10};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  sockaddr_un target{.sun_family = AF_UNIX};
  const auto size = static_cast<socklen_t>(address.copy(target.sun_path, sizeof target.sun_path));
  if (TEMP_FAILURE_RETRY(::connect(socket.get(), generic(target), path_offset + size)) != 0 ||
      !is_same_user(socket))
    return {};
  return socket;
}

Outcome send(const Descriptor &socket, std::span<const std::byte> message,
             std::span<const int> fds) {
  Packet packet{.body = {const_cast<std::byte *>(message.data()), message.size()}};
  if (fds.empty()) {
    packet.header.msg_controllen = 0;
  } else {
    cmsghdr *rights = CMSG_FIRSTHDR(&packet.header);
    rights->cmsg_len = CMSG_LEN(fds.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  }
  if (sendmsg(socket.get(), &packet.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
    return outcome_of_errno();
  return Outcome::done;
}

Outcome receive(const Descriptor &socket, std::span<std::byte> message,
                std::vector<Descriptor> &fds) {
  Packet packet{.body = {message.data(), message.size()}};
  const ssize_t size = recvmsg(socket.get(), &packet.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return outcome_of_errno();
  if (size == 0) return Outcome::closed;

  const cmsghdr *rights = CMSG_FIRSTHDR(&packet.header);
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::vector<int> received((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(received.data(), CMSG_DATA(rights), received.size() * sizeof(int));
    for (const int fd : received) fds.emplace_back(fd);
  }
  errno = (packet.header.msg_flags & MSG_CTRUNC) != 0 ? EMFILE : EPROTO;
  const bool whole = (packet.header.msg_flags & (MSG_CTRUNC | MSG_TRUNC)) == 0 &&
                     static_cast<std::size_t>(size) == message.size();
  return whole ? Outcome::done : Outcome::failed;
}

} // namespace weft::host::local_socket
