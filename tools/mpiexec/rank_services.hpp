#pragma once

#include "tools/mpiexec/event_loop.hpp"
#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// The supervisor's side of launch/supervisor.hpp.
class RankServices {
public:
  // Returns a PMI socket for the rank, or nothing if it is to have none.
  using SocketSource = std::function<Descriptor(int rank)>;

  RankServices(EventLoop &loop, std::string name, SocketSource pmi_socket_for);

  // For the ranks' environment.
  Variables variables() const;

  // At most once.
  void announce_interruption();

private:
  void accept_clients();
  void answer(int client);

  EventLoop &loop_;
  std::string name_;
  SocketSource pmi_socket_for_;
  Descriptor listener_;
  Descriptor announcement_;
  std::map<int, Descriptor> clients_;
};

// A name that no other job has, on any host.
std::string new_supervisor_name();

} // namespace weft::mpiexec
