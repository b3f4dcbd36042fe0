#include "mpi/dynamic/ports.hpp"

#include "framework/base/params/text.hpp"
#include "framework/job/contact/call.hpp"
#include "framework/job/contact/conversation.hpp"
#include "framework/job/contact/names.hpp"
#include "framework/job/joining.hpp"
#include "framework/progress/progress.hpp"
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/handshake.hpp"
#include "mpi/dynamic/api.hpp"
#include "mpi/dynamic/lifetime.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/progress.hpp>

#include <charconv>
#include <climits>
#include <map>

namespace weft::mpi {
namespace {

using namespace std::chrono_literals;

const Param<Duration> connect_timeout{
    "mpi_connect_timeout", 3min, "How long MPI_Comm_connect waits to be accepted. Zero for ever."};
const Param<std::string> port_address{"mpi_port_address", "",
                                      "The one numeric IP address on which ports listen for other "
                                      "jobs. By default, all of the host's."};

// A thread that accepts shares its port, since another may close it meanwhile.
std::map<std::string, std::shared_ptr<contact::Port>> &open_ports() {
  static auto *all = new std::map<std::string, std::shared_ptr<contact::Port>>;
  return *all;
}

std::shared_ptr<contact::Port> own_port(const std::string &name) {
  const auto found = open_ports().find(name);
  if (found != open_ports().end()) return found->second;
  fail(MPI_ERR_PORT, "port_name names no port that this process has open");
}

std::int64_t deadline_of(Later<Info> info, std::chrono::nanoseconds otherwise) {
  const std::optional<int> seconds = number_hint(info_or_null(info), "timeout", INT_MAX);
  return deadline_after(seconds ? std::chrono::seconds(*seconds) : otherwise);
}

// `find_partner` runs on the root, and returns a socket to the other root.
template <class Find> Ref<Comm> connect_at_port(Comm &comm, int root, Find find_partner) {
  require_intra(comm, "comm");
  require_root(root, comm.size());
  Descriptor socket;
  from_root(comm, root, MPI_ERR_PORT, [&] {
    socket = find_partner();
    return std::string();
  });
  return connect_groups_over(socket.get(), comm, root, MPI_ERR_PORT);
}

} // namespace

std::int64_t deadline_after(std::chrono::nanoseconds timeout) {
  const std::int64_t now_ns = weft_now();
  return timeout == 0s ? contact::never
                       : now_ns + std::min(timeout.count(), contact::never - now_ns);
}

void open_to_network(contact::Port &port, const Info *info) {
  constexpr int highest_port = 65535;
  port.open_to_network(std::string(hint(info, "ip_address").value_or(*port_address)),
                       number_hint(info, "ip_port", highest_port).value_or(0));
}

Ref<Comm> connect_groups_over(int socket, Comm &comm, int root, int code) {
  const contact::Conversation conversation(socket);
  return connect_groups(
      comm, root, [&](const std::string &message) { return conversation.swap(message); }, code);
}

std::string open_port(Info *info) try {
  const auto port = std::make_shared<contact::Port>();
  open_to_network(*port, info);
  return open_ports().emplace(port->name(), port).first->first;
} catch (const Error &) {
  throw;
} catch (const std::runtime_error &error) {
  throw Error(MPI_ERR_PORT, error.what());
}

void close_port(const std::string &port_name) {
  own_port(port_name)->close();
  open_ports().erase(port_name);
  progress::Wait::wake_sleepers();
}

Ref<Comm> comm_accept(const char *port_name, Later<Info> info, int root, Comm &comm) {
  return connect_at_port(comm, root, [&] {
    const auto port = own_port(not_null(port_name, "port_name", MPI_ERR_PORT));
    std::optional<contact::Port::Caller> caller = port->accept(deadline_of(info, 0s));
    if (caller) return std::move(caller->socket);
    fail(MPI_ERR_PORT, "nobody has connected before {}",
         port.use_count() == 1 ? "the port was closed" : "the timeout");
  });
}

Ref<Comm> comm_connect(const char *port_name, Later<Info> info, int root, Comm &comm) {
  return connect_at_port(comm, root, [&] {
    Descriptor socket = contact::call_port(not_null(port_name, "port_name", MPI_ERR_PORT),
                                           deadline_of(info, *connect_timeout));
    contact::Conversation(socket.get()).send("");
    return socket;
  });
}

Ref<Comm> comm_join(int fd) {
  joining::finish();
  // A communicator for this call alone. Threads may join at once, and a program that uses only
  // sessions has no MPI_COMM_SELF.
  const Ref<Comm> alone = make<Comm>(Group::of({weft_self()}), nullptr, Errhandler::initial());
  if (const Comm *self = find<Comm>(MPI_COMM_SELF)) alone->errhandler = self->errhandler;
  alone->open(ContextIds(mint_block()));
  return connect_groups_over(fd, *alone, 0, MPI_ERR_OTHER);
}

void close_ports_and_names() {
  contact::names::unpublish_all();
  open_ports().clear();
}

} // namespace weft::mpi
