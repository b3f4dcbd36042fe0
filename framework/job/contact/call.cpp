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

// An attempt to reach the port at one of its addresses.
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
  pollfd awaited() const { return {socket_.get(), POLLIN, 0}; }
  std::string in_words() const { return fmt::format("{} ({})", where_, outcome_); }

  // Call this when the socket has the events of awaited(). Returns whether the port's owner has
  // accepted the call.
  bool advance(const PortName &name) {
    const bool is_challenged = !owners_proof_.empty();
    const std::size_t wanted = is_challenged ? PortName::proof_size : PortName::challenge_size;
    std::array<char, PortName::proof_size> bytes{};
    const ssize_t count = recv(socket_.get(), bytes.data(), wanted - received_.size(), 0);
    if (count <= 0)
      return fail(count == 0 || is_challenged ? "it hung up" : report::system_error());
    if (received_.append(bytes.data(), count).size() < wanted) return false;
    if (is_challenged) return received_ == owners_proof_ || fail("a stranger answered");

    const std::string own = PortName::draw_challenge(), both = std::exchange(received_, {}) + own;
    const std::string answer = own + name.proof(PortName::Prover::caller, both);
    owners_proof_ = name.proof(PortName::Prover::owner, both);
    outcome_ = "reached";
    return send(socket_.get(), answer.data(), answer.size(), MSG_NOSIGNAL) < 0 &&
           fail(report::system_error());
  }

private:
  // Returns false.
  bool fail(std::string outcome) {
    outcome_ = std::move(outcome);
    socket_ = {};
    return false;
  }

  std::string where_, outcome_ = "no answer", received_, owners_proof_;
  Descriptor socket_;
};

// Starts to connect: through the port's Unix socket if that is on this host, and otherwise to each
// of its network addresses. Any user can bind a socket's name, so a Unix socket is called
// only if this user owns it.
std::vector<Attempt> attempts_for(const PortName &name) {
  std::vector<Attempt> attempts;
  const Descriptor &local =
      attempts.emplace_back(name.local_address(), "this host").socket_in_use();
  if (local && host::local_socket::is_same_user(local)) return attempts;
  if (local || !name.hosts.empty()) attempts.clear();
  for (const std::string &host : name.hosts)
    if (const auto address = SocketAddress::of(host, name.tcp_port))
      attempts.emplace_back(*address, fmt::format("{} port {}", host, name.tcp_port));
  return attempts;
}

[[noreturn]] void give_up(const char *why, const std::vector<Attempt> &attempts) {
  params::Texts tried;
  for (const Attempt &attempt : attempts) tried.push_back(attempt.in_words());
  throw std::runtime_error(fmt::format("{}; tried {}", why, params::join(tried, ", ")));
}

Descriptor call(const PortName &name, std::int64_t deadline_ns, AwaitSockets await) {
  for (std::vector<Attempt> attempts = attempts_for(name);;) {
    std::vector<Attempt *> open;
    std::vector<pollfd> sockets;
    for (Attempt &attempt : attempts) {
      if (!attempt.socket_in_use()) continue;
      open.push_back(&attempt);
      sockets.push_back(attempt.awaited());
    }
    if (open.empty()) give_up("the port is closed, or cannot be reached", attempts);
    if (!await(sockets, deadline_ns))
      give_up("nobody has accepted on the port within the hint timeout, or mpi_connect_timeout",
              attempts);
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
  return name && Attempt(name->local_address(), "this host").socket_in_use();
}

} // namespace weft::contact
