#include "handshake.hpp"

#include <cstring>

namespace weft::btl_openib {
namespace {

Handshake proved(weft_peer peer, Handshake::Step step, std::uint64_t serial) {
  Handshake handshake{.step = step, .from = weft_peer_id(weft_self()), .serial = serial};
  weft_prove(peer, &handshake, offsetof(Handshake, proof), handshake.proof.data());
  return handshake;
}

} // namespace

Handshake Handshake::to(weft_peer peer, Step step) {
  static std::uint64_t last_serial = 0;
  return proved(peer, step, ++last_serial);
}

Handshake Handshake::reply(weft_peer peer, Step step) const { return proved(peer, step, serial); }

Handshake Handshake::in(const rdma_conn_param &parameters) {
  Handshake handshake{.version = 0};
  if (parameters.private_data != nullptr && parameters.private_data_len >= sizeof handshake)
    std::memcpy(&handshake, parameters.private_data, sizeof handshake);
  return handshake;
}

weft_peer Handshake::sender() const {
  if (version != Handshake().version) return WEFT_STRANGER;
  const weft_peer peer = weft_verify(from, this, offsetof(Handshake, proof), proof.data());
  return weft_peer_is_guest(peer) ? WEFT_STRANGER : peer;
}

weft_peer ReplayGuard::sender_of(const Handshake &handshake) {
  const weft_peer peer = handshake.sender();
  if (peer == WEFT_STRANGER) return peer;
  std::uint64_t &highest = highest_serials_[{peer, handshake.step}];
  if (handshake.serial <= highest) return WEFT_STRANGER;
  highest = handshake.serial;
  return peer;
}

} // namespace weft::btl_openib
