#include "framework/job/preconnect.hpp"

#include "framework/job/job_context.hpp"
#include "framework/job/losses.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/task.hpp>

#include <array>

namespace weft::job {
namespace {

using job_context::Tag;

const Param<bool> connect_all{
    "mpi_preconnect",
    false,
    "Connect every pair of ranks at start-up, instead of on first use.",
    {.aliases = "mpi_preconnect_mpi,mpi_preconnect_all", .unanimous = true}};

// Sends an empty message to the rank that is `distance` ahead, and receives one from that far
// behind.
void shift(int distance, Tag tag) {
  const auto message = [tag](int offset, weft_transfer_kind kind) {
    const int size = weft_peer_count();
    return job_context::message(kind, (weft_self() + size + offset) % size, tag);
  };
  std::array both{message(-distance, WEFT_RECEIVE), message(distance, WEFT_SEND)};
  for (weft_transfer &each : both) weft_the_pml()->start(&each);
  wait_until([&] { return both[0].result != WEFT_PENDING && both[1].result != WEFT_PENDING; },
             [&](weft_need_visitor visit, void *context) {
               for (const weft_transfer &each : both)
                 if (each.result == WEFT_PENDING) visit(context, {.transfer = &each});
             });
}

} // namespace

void preconnect(bool supervised) {
  if (losses::are_diverted()) return; // A link that fails would leave this waiting for ever.
  const int size = weft_peer_count();
  const int steps = std::min(size / 2, *connect_all ? size : supervised ? 0 : 1);
  // In each step a rank connects to one new rank and answers another. A send completes only once
  // its link is up, so the answer leaves the pair connected both ways. A rank's target was the next
  // rank's target one step earlier. Waiting for a turn from the next rank therefore lets at most
  // two ranks connect to any one at a time.
  for (int distance = 1; distance <= steps; ++distance) {
    if (distance > 1) shift(-1, Tag::turn_tag);
    shift(distance, Tag::call_tag);
    shift(-distance, Tag::answer_tag);
  }
}

bool connects_all_at_start() { return *connect_all; }

} // namespace weft::job
