#include "channel.hpp"

#include <weft/params.hpp>

namespace weft::pml {
namespace {

const Event peer_reached{"peer_reached", "peer,eager_limit",
                         "A transport has been chosen for a peer, to send it something."};

} // namespace

void Channel::find_endpoint() {
  endpoint_ = &host_.endpoint_to(peer());
  peer_reached.raise(peer(), eager_limit());
}

} // namespace weft::pml
