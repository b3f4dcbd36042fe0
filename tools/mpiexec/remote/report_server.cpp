#include "tools/mpiexec/remote/report_server.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/processes.hpp"
#include "launch/rank_report.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace weft::mpiexec {
namespace {

// Empty if none is waiting. At the end of the stream it has no command.
std::optional<pmi::WireMessage> receive(const Descriptor &socket) {
  std::array<char, launch::rank_report::longest> packet; // NOLINT(*-member-init)
  const ssize_t size = recv(socket.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  return pmi::WireMessage({packet.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

} // namespace

ReportServer::ReportServer(EventLoop &loop, Observer &observer, const std::string &supervisor,
                           int rank, int job_size)
    : loop_(loop), observer_(observer), rank_(rank), job_size_(job_size),
      listener_(host::local_socket::listen(launch::rank_report::address_of(supervisor))) {
  loop_.watch(checked(listener_.get(), "listen for the rank"), [this] { accept_clients(); });
}

void ReportServer::accept_clients() {
  while (Descriptor client = host::local_socket::accept(listener_)) {
    const int number = client.get();
    clients_[number] = std::move(client);
    loop_.watch(number, [this, number] { admit(number); });
  }
}

// Accepts a client only if it is this supervisor's rank. Others can inherit the supervisor's name:
// the ranks of a job that the engine has spawned, and those of a launcher that the rank has
// started.
void ReportServer::admit(int client) {
  const std::optional<pmi::WireMessage> report = receive(clients_.at(client));
  if (!report) return;
  loop_.unwatch(client);
  Descriptor socket = std::move(clients_.extract(client).mapped());
  const pid_t pid = peer_process(socket);
  serve(); // An earlier `left` may be unread.
  if (connection_ || report->number("rank", -1) != rank_ ||
      report->number("size", -1) != job_size_ ||
      std::ranges::count(launch::ancestors(pid), getpid()) == 0)
    return;
  send(client, "+", 1, MSG_NOSIGNAL);
  connection_ = std::move(socket);
  mpi_process_ = pid;
  stage_ = Stage::in_mpi;
  loop_.watch(client, [this] { serve(); });
  observer_.on_report(*report);
}

void ReportServer::serve() {
  while (connection_) {
    const std::optional<pmi::WireMessage> report = receive(connection_);
    if (!report) return;
    const bool hung_up = report->command().empty();
    if (report->command() == "left") stage_ = Stage::finalized;
    if (hung_up || stage_ == Stage::finalized) {
      loop_.unwatch(connection_.get());
      connection_ = {};
    }
    hung_up ? observer_.on_hang_up(mpi_process_) : observer_.on_report(*report);
  }
}

} // namespace weft::mpiexec
