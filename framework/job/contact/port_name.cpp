#include "framework/job/contact/port_name.hpp"

#include "framework/base/params/text.hpp"
#include "framework/job/secrets.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <charconv>
#include <cstring>

namespace weft::contact {
namespace {

template <class Address> SocketAddress generic(const Address &address, std::size_t size) {
  SocketAddress result{.size = static_cast<socklen_t>(size)};
  std::memcpy(&result.storage, &address, size);
  return result;
}

std::string sixteen_digits() { return fmt::format("{:016x}", job::draw<std::uint64_t>()); }

} // namespace

std::optional<SocketAddress> SocketAddress::of(const std::string &host, int tcp_port) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(tcp_port)};
  if (inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) return generic(v4, sizeof v4);
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(tcp_port)};
  if (inet_pton(AF_INET6, host.c_str(), &v6.sin6_addr) == 1) return generic(v6, sizeof v6);
  return std::nullopt;
}

PortName PortName::draw() {
  return {.id = sixteen_digits(), .token = sixteen_digits() + sixteen_digits()};
}

std::string PortName::draw_challenge() {
  return std::string(job::bytes_of(job::draw<std::array<char, challenge_size>>()));
}

std::string PortName::proof(Prover prover, std::string_view both_challenges) const {
  return std::string(job::bytes_of(job::mac_of(token, {job::bytes_of(prover), both_challenges})));
}

std::optional<PortName> PortName::parse(std::string_view text) {
  const params::Texts parts = params::split(text, "/,");
  if (parts.size() < 4 || parts[0] != "weft" || parts[1].size() != id_size ||
      parts[2].size() != token_size)
    return std::nullopt;
  PortName name{.id = parts[1], .token = parts[2], .hosts = {parts.begin() + 4, parts.end()}};
  std::uint16_t tcp_port = 0;
  const char *end = parts[3].data() + parts[3].size();
  const auto [stop, error] = std::from_chars(parts[3].data(), end, tcp_port);
  if (error != std::errc{} || stop != end) return std::nullopt;
  name.tcp_port = tcp_port;
  for (const std::string &host : name.hosts)
    if (!SocketAddress::of(host, name.tcp_port)) return std::nullopt;
  return name;
}

std::string PortName::text() const {
  constexpr std::size_t longest = 255;
  std::string text = fmt::format("weft/{}/{}/{}", id, token, tcp_port);
  for (const std::string &host : hosts)
    if (text.size() + 1 + host.size() <= longest)
      text += (&host == hosts.data() ? '/' : ',') + host;
  return text;
}

SocketAddress PortName::local_address() const {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = '\0' + ("weft-port/" + id);
  return generic(address, offsetof(sockaddr_un, sun_path) +
                              path.copy(address.sun_path, sizeof address.sun_path));
}

} // namespace weft::contact
