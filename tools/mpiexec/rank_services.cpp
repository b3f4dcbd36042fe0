#include "tools/mpiexec/rank_services.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/supervisor.hpp"

#include <fmt/core.h>
#include <sys/random.h>

#include <array>

namespace weft::mpiexec {

namespace local_socket = host::local_socket;

RankServices::RankServices(EventLoop &loop, std::string name, SocketSource pmi_socket_for)
    : loop_(loop), name_(std::move(name)), pmi_socket_for_(std::move(pmi_socket_for)),
      listener_(local_socket::listen(launch::address_of_supervisor(name_))) {
  loop_.watch(checked(listener_.get(), "listen for the ranks"), [this] { accept_clients(); });
}

Variables RankServices::variables() const { return {{launch::supervisor_variable, name_}}; }

void RankServices::announce_interruption() {
  announcement_ = launch::announce_interruption(name_);
  if (!announcement_) return;
  // Accept and drop each connection, since a full queue would block the next rank that asks.
  loop_.watch(announcement_.get(), [this] {
    while (local_socket::accept(announcement_)) {
    }
  });
}

void RankServices::accept_clients() {
  while (Descriptor client = local_socket::accept(listener_)) {
    const int number = client.get();
    clients_[number] = std::move(client);
    loop_.watch(number, [this, number] { answer(number); });
  }
}

void RankServices::answer(int client) {
  const Descriptor &connection = clients_.at(client);
  int rank = 0;
  const auto note = std::as_writable_bytes(std::span(&rank, 1));
  std::vector<Descriptor> unwanted;
  const local_socket::Outcome outcome = local_socket::receive(connection, note, unwanted);
  if (outcome == local_socket::Outcome::later) return;
  if (outcome == local_socket::Outcome::done)
    if (const Descriptor socket = pmi_socket_for_(rank))
      local_socket::send(connection, note, std::array{socket.get()});
  loop_.unwatch(client);
  clients_.erase(client);
}

std::string new_supervisor_name() {
  std::uint64_t number = 0;
  checked(static_cast<int>(getrandom(&number, sizeof number, 0)), "draw a name for the job");
  return fmt::format("weft-supervisor-{:016x}", number);
}

} // namespace weft::mpiexec
