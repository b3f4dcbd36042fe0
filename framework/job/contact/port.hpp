// Where a process waits to be called by one of another job.
//
// A caller sends the token, and then hears nothing until the port's owner accepts it. The owner
// then sends the door's name, and the caller, if it still waits, answers with its first message.
// Strangers are told nothing, and cost a bounded number of descriptors.
#pragma once

#include "framework/job/contact/port_name.hpp"

#include <weft/progress.hpp>

#include <deque>
#include <list>

namespace weft::contact {

// Failures throw std::runtime_error.
class Port {
public:
  struct Caller {
    Descriptor socket;
    std::string first_message;
  };

  // Only this host can reach it, at first.
  Port();
  Port(const Port &) = delete;
  Port &operator=(const Port &) = delete;

  // Listens on TCP too: at this numeric address or, if it is empty, at all of the host's; on this
  // port or, if it is 0, on any.
  void open_to_network(const std::string &address, int tcp_port);

  std::string name() const { return name_.text(); }

  // The caller who has waited longest. Empty at the deadline, or once the port is closed.
  std::optional<Caller> accept(std::int64_t deadline_ns);

  // Hangs up on all who wait. Another thread may be in `accept`.
  void close();

private:
  struct Listener {
    void on_callers(std::uint32_t events);

    Port &port;
    Descriptor socket;
    Watch watch;
  };

  struct Stranger {
    void on_bytes(std::uint32_t events);

    Port &port;
    Descriptor socket;
    Watch watch;
    std::string said;
  };

  int listen_at(const SocketAddress &address);

  PortName name_ = PortName::draw();
  std::list<Listener> listeners_;
  std::list<Stranger> strangers_; // Oldest first.
  std::deque<Descriptor> waiting_;
};

} // namespace weft::contact
