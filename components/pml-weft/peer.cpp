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

bool Peer::write_eager(wire::Envelope envelope, const weft_buffer &buffer, unsigned flags) {
  const std::size_t size = weft_buffer_size(&buffer);
  if (size >= WEFT_PIPELINE_FROM) {
    const weft_pipeline plan = weft_endpoint_plan_pipeline(&endpoint(), &buffer, size);
    if (plan.size == size && write(wire::PipelinedEnvelope{envelope, size}, nullptr, 0,
                                   flags | WEFT_SEND_FRAGMENTS_FOLLOW)) {
      weft_endpoint_send_fragments(endpoint_, wire::Fragment::kind, &buffer, plan);
      return true;
    }
  }
  return write(envelope, buffer, flags);
}

} // namespace weft::pml
