#include "framework/job/contact/call.hpp"

#include "framework/base/params/text.hpp"
#include "framework/base/report/report.hpp"
#include "framework/host/local_socket.hpp"
#include "framework/job/contact/conversation.hpp"
#include "framework/job/contact/port_name.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace weft::contact {
namespace {

// One way to the port.
class Attempt {
public:
  Attempt(const SocketAddress &address, std::string where)
      : where_(std::move(where)),
        socket_(socket(address.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
    if (!socket_ ||
        (connect(socket_.get(), address.get(), address.size) != 0 && errno != EINPROGRESS))
      fail(report::system_error());
    const int on = 1;
    setsockopt(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }

  Descriptor &socket_in_use() { return socket_; }
  pollfd awaited() const { return {socket_.get(), knocked_ ? short{POLLIN} : short{POLLOUT}, 0}; }
  std::string in_words() const { return fmt::format("{} ({})", where_, outcome_); }

  // What it awaited has happened. Returns whether the call has been accepted.
  bool advance(const PortName &name) {
    if (!std::exchange(knocked_, true)) {
      outcome_ = "reached";
      if (send(socket_.get(), name.token.data(), name.token.size(), MSG_NOSIGNAL) < 0)
        fail(report::system_error());
      return false;
    }
    std::array<char, PortName::door_size> bytes{};
    const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size() - heard_.size(), 0);
    heard_.append(bytes.data(), std::max<ssize_t>(count, 0));
    if (count <= 0) fail("it hung up");
    if (!name.door.starts_with(heard_)) fail("a stranger answered");
    return heard_ == name.door;
  }

private:
  void fail(std::string outcome) {
    outcome_ = std::move(outcome);
    socket_ = {};
  }

  std::string where_, outcome_ = "no answer", heard_;
  Descriptor socket_;
  bool knocked_ = false;
};

// Any user can take a door's name, but only this one is trusted with the token that way.
std::vector<Attempt> ways_to(const PortName &name) {
  std::vector<Attempt> ways;
  const Descriptor &door = ways.emplace_back(name.door_address(), "this host").socket_in_use();
  if (door && host::local_socket::is_same_user(door)) return ways;
  if (door || !name.hosts.empty()) ways.clear();
  for (const std::string &host : name.hosts)
    if (const auto address = SocketAddress::of(host, name.tcp_port))
      ways.emplace_back(*address, fmt::format("{} port {}", host, name.tcp_port));
  return ways;
}

[[noreturn]] void give_up(const char *why, const std::vector<Attempt> &ways) {
  params::Texts tried;
  for (const Attempt &way : ways) tried.push_back(way.in_words());
  throw std::runtime_error(fmt::format("{}; tried {}", why, params::join(tried, ", ")));
}

Descriptor call(const PortName &name, std::int64_t deadline_ns, AwaitSockets await) {
  for (std::vector<Attempt> ways = ways_to(name);;) {
    std::vector<Attempt *> open;
    std::vector<pollfd> sockets;
    for (Attempt &way : ways) {
      if (!way.socket_in_use()) continue;
      open.push_back(&way);
      sockets.push_back(way.awaited());
    }
    if (open.empty()) give_up("the port is closed, or cannot be reached", ways);
    if (!await(sockets, deadline_ns))
      give_up("nobody has accepted on the port within the hint timeout, or mpi_connect_timeout",
              ways);
    for (std::size_t index = 0; index < open.size(); ++index)
      if (sockets[index].revents != 0 && open[index]->advance(name))
        return std::move(open[index]->socket_in_use());
  }
}

PortName parsed(std::string_view text) {
  if (std::optional<PortName> name = PortName::parse(text)) return *name;
  throw std::runtime_error(fmt::format("\"{}\" is not the name of a port", params::excerpt(text)));
}

} // namespace

Descriptor call_port(std::string_view port_name, std::int64_t deadline_ns) {
  return call(parsed(port_name), deadline_ns, await_sockets);
}

bool leave_message(std::string_view port_name, std::string_view message) try {
  constexpr std::int64_t patience_ns = 10'000'000'000;
  PortName name = parsed(port_name);
  name.hosts.clear();
  const Descriptor socket = call(name, weft_now() + patience_ns, await_sockets_idly);
  Conversation(socket.get(), await_sockets_idly).send(message);
  return true;
} catch (const std::runtime_error &) {
  return false;
}

bool is_open_here(std::string_view port_name) {
  const std::optional<PortName> name = PortName::parse(port_name);
  return name && Attempt(name->door_address(), "this host").socket_in_use();
}

} // namespace weft::contact
