// How a connection opens. Each side proves who it is for a nonce that the other has just drawn, so
// nothing that has crossed the network before can be used again.
//
//   caller                    listener
//             <- Challenge
//             Handshake (hello) ->
//             <- Handshake (welcome or overruled)
//
// Both sides may call at once, and again after each break. So every hello has a serial number,
// above all that its sender has seen, and the connection with the highest one is used.
#pragma once

#include <weft/peers.h>

#include <sys/random.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace weft::btl_tcp::wire {

constexpr std::uint32_t current_version = 0x57465403; // Reads differently when swapped.

using Nonce = std::array<std::uint8_t, 16>;

inline Nonce draw_nonce() {
  Nonce nonce{};
  while (getrandom(nonce.data(), nonce.size(), 0) < 0) continue;
  return nonce;
}

struct Challenge {
  std::uint32_t version = current_version;
  std::int32_t rank; // The listener's, in its own job.
  Nonce nonce;
};

struct Handshake {
  enum class Step : std::uint32_t {
    hello,
    welcome,   // Both sides use this connection.
    overruled, // The listener knows a higher serial number.
    interrupt, // In place of a hello: the connection is only a weft_btl::interrupt.
  };

  // Fills in the sender and the proof.
  void sign(weft_peer peer, const Nonce &challenge) {
    from = weft_peer_id(weft_self());
    const Handshake statement = with(challenge);
    weft_prove(peer, &statement, sizeof statement, proof.data());
  }

  // WEFT_STRANGER unless the version and the proof are right.
  weft_peer sender(const Nonce &challenge) const {
    const Handshake statement = with(challenge);
    if (version != current_version) return WEFT_STRANGER;
    return weft_verify(from, &statement, sizeof statement, proof.data());
  }

  std::uint32_t version = current_version;
  Step step;
  std::uint64_t from; // A weft_peer_id().
  std::uint64_t serial;
  std::uint64_t received; // Bytes, over all connections between the two.
  Nonce nonce;            // The caller's challenge to the listener.
  std::array<std::uint8_t, WEFT_PROOF_SIZE> proof;

private:
  // What is proved: this handshake, with the challenge in place of the proof.
  Handshake with(const Nonce &challenge) const {
    Handshake statement = *this;
    statement.proof = {};
    std::copy(challenge.begin(), challenge.end(), statement.proof.begin());
    return statement;
  }
};

} // namespace weft::btl_tcp::wire
