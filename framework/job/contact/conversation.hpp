// Whole messages over a stream socket, between two processes that no transport joins yet.
#pragma once

#include "framework/job/contact/awaiting.hpp"

#include <string>
#include <string_view>

namespace weft::contact {

// A Conversation reads no byte beyond a message and leaves the socket's flags alone, so the socket
// may be the program's. Failures throw std::runtime_error.
class Conversation {
public:
  explicit Conversation(int socket, AwaitSockets await = await_sockets)
      : socket_(socket), await_(await) {}

  void send(std::string_view message) const { transfer(framed(message), false, never); }
  std::string receive(std::int64_t deadline_ns) const { return transfer({}, true, deadline_ns); }
  // Both sides may call it at once, however long their messages.
  std::string swap(std::string_view message) const {
    return transfer(framed(message), true, never);
  }

private:
  static std::string framed(std::string_view message);
  std::string transfer(std::string_view unsent, bool receives, std::int64_t deadline_ns) const;

  int socket_;
  AwaitSockets await_;
};

} // namespace weft::contact
