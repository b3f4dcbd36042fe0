// Where a process waits to be called by one of another job.
//
// The port sends a challenge. The caller answers with one of its own and a proof that it knows the
// token, and then hears nothing until the port's owner accepts the call. The owner then sends its
// proof, and the caller, if it is still waiting, answers with its first message. Callers without
// the token can use up only a bounded number of descriptors.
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

  // Opens a port that only this host can reach, until open_to_network().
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
  struct PortSocket {
    void on_callers(std::uint32_t events);

    Port &port;
    Descriptor socket;
    Watch watch;
  };

  struct UnverifiedCaller {
    void on_bytes(std::uint32_t events);

    Port &port;
    Descriptor socket;
    Watch watch;
    std::string challenge = PortName::draw_challenge();
    std::string received;
  };

  struct VerifiedCaller {
    Descriptor socket;
    std::string owners_proof;
  };

  int listen_at(const SocketAddress &address);

  PortName name_ = PortName::draw();
  std::list<PortSocket> listeners_;
  std::list<UnverifiedCaller> unverified_; // Oldest first.
  std::deque<VerifiedCaller> waiting_;
};

} // namespace weft::contact
