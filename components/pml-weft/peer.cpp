#include "peer.hpp"

#include "context.hpp"

#include <weft/params.hpp>

namespace weft::pml {
namespace {

const Event peer_reached{"peer_reached", "peer,eager_limit",
                         "A transport has been chosen for a peer, to send it something."};

} // namespace

void Peer::find_endpoint() {
  endpoint_ = &environment_.endpoint_to(number());
  peer_reached.raise(number(), eager_limit());
}

} // namespace weft::pml
