// Where a port is, and the token that opens it:
//
//   weft/ID/TOKEN/TCP-PORT/ADDRESS,ADDRESS
//
// The token is never sent. The id names a Unix socket, and is no secret. A port that only its own
// host can reach has no addresses.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::contact {

struct SocketAddress {
  // Empty unless `host` is a numeric address.
  static std::optional<SocketAddress> of(const std::string &host, int tcp_port);

  const sockaddr *get() const { return reinterpret_cast<const sockaddr *>(&storage); }

  sockaddr_storage storage{};
  socklen_t size = 0;
};

struct PortName {
  static constexpr std::size_t id_size = 16, token_size = 32;

  // The port and its caller each draw a challenge, and each prove that they know the token.
  static constexpr std::size_t challenge_size = 16, proof_size = 32;
  enum class Prover : char { caller = 'c', owner = 'o' };
  static std::string draw_challenge();
  std::string proof(Prover prover, std::string_view both_challenges) const;

  static PortName draw();
  static std::optional<PortName> parse(std::string_view text);

  // Leaves out the addresses that would make it longer than any ABI allows.
  std::string text() const;
  SocketAddress local_address() const;

  std::string id, token;
  int tcp_port = 0;
  std::vector<std::string> hosts;
};

} // namespace weft::contact
