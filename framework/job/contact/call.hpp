// The caller's side of a Port.
#pragma once

#include "framework/job/contact/awaiting.hpp"

#include <weft/progress.hpp>

#include <string_view>

namespace weft::contact {

// Connects to a port, and returns the socket once the port's owner has accepted the call. The owner
// then expects the first message. Throws std::runtime_error.
Descriptor call_port(std::string_view port_name, std::int64_t deadline_ns);

// For a launcher: calls a port on this host, only to leave a message. Returns whether it could.
[[gnu::visibility("default")]] bool leave_message(std::string_view port_name,
                                                  std::string_view message);

// For a launcher: whether a port on this host is still open.
[[gnu::visibility("default")]] bool is_open_here(std::string_view port_name);

} // namespace weft::contact
