// What two ranks tell each other as they connect, in the private data of rdma_cm's messages.
#pragma once

#include <weft/peers.h>

#include <rdma/rdma_cma.h>

#include <array>
#include <cstdint>
#include <map>

namespace weft::btl_openib {

// A request to connect has room for 56 bytes, and no challenge can come before it. So against
// replays it carries a serial number, which is accepted only once and which the answer must repeat.
struct Handshake {
  enum class Step : std::uint32_t {
    request,
    interrupt, // A request with no queue pair; see interrupts.hpp.
    answer,
    busy, // Rejects a request, which is to be made again.
  };

  // A request or an interrupt, with the next serial number.
  static Handshake to(weft_peer peer, Step step);
  Handshake reply(weft_peer peer, Step step) const;
  static Handshake in(const rdma_conn_param &parameters);

  // WEFT_STRANGER unless it comes from a rank of this job.
  weft_peer sender() const;
  bool replies_to(const Handshake &request, weft_peer peer, Step expected) const {
    return step == expected && serial == request.serial && sender() == peer;
  }

  std::uint32_t version = 5;
  Step step{};
  std::uint64_t from = 0, serial = 0;
  std::array<std::uint8_t, WEFT_PROOF_SIZE> proof{};
};

// Accepts each request or interrupt once.
class ReplayGuard {
public:
  // As Handshake::sender(), but whoever repeats an earlier handshake is a stranger too.
  weft_peer sender_of(const Handshake &handshake);

private:
  std::map<std::pair<weft_peer, Handshake::Step>, std::uint64_t> highest_serials_;
};

} // namespace weft::btl_openib
