#include "framework/job/contact/conversation.hpp"

#include "framework/base/report/report.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace weft::contact {
namespace {

struct Header {
  static constexpr std::uint32_t expected_mark = 0x57464d01;
  std::uint32_t mark = expected_mark, size = 0;
};

// How many bytes the message that begins with these still lacks.
std::size_t missing_from(const std::string &received) {
  Header header;
  if (received.size() < sizeof header) return sizeof header - received.size();
  std::memcpy(&header, received.data(), sizeof header);
  if (header.mark != Header::expected_mark)
    throw std::runtime_error("the other end of the socket is not a process of Weft");
  return sizeof header + header.size - received.size();
}

std::size_t bytes_moved(ssize_t result) {
  if (result == 0) throw std::runtime_error("the other side has hung up");
  if (result < 0 && errno != EAGAIN && errno != EINTR)
    throw std::runtime_error("the socket has failed: " + report::system_error());
  return std::max<ssize_t>(result, 0);
}

} // namespace

std::string Conversation::framed(std::string_view message) {
  const Header header{.size = static_cast<std::uint32_t>(message.size())};
  return std::string(reinterpret_cast<const char *>(&header), sizeof header).append(message);
}

std::string Conversation::transfer(std::string_view unsent, bool receives,
                                   std::int64_t deadline_ns) const {
  std::string received;
  const auto missing = [&] { return receives ? missing_from(received) : 0; };
  for (;;) {
    if (!unsent.empty())
      unsent.remove_prefix(
          bytes_moved(::send(socket_, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL)));
    if (const std::size_t wanted = missing(); wanted != 0) {
      std::array<char, 16384> buffer;
      const ssize_t count =
          recv(socket_, buffer.data(), std::min(wanted, buffer.size()), MSG_DONTWAIT);
      received.append(buffer.data(), bytes_moved(count));
    }
    const int events = (unsent.empty() ? 0 : POLLOUT) | (missing() == 0 ? 0 : POLLIN);
    if (events == 0) return received.erase(0, sizeof(Header));
    pollfd socket{.fd = socket_, .events = static_cast<short>(events)};
    if (!await_({&socket, 1}, deadline_ns))
      throw std::runtime_error("the other side does not answer");
  }
}

} // namespace weft::contact
