#include "framework/job/preconnect.hpp"

#include "framework/job/job_context.hpp"
#include "framework/job/losses.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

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
struct Shift : weft_waiter {
  std::array<weft_transfer, 2> transfers;

  Shift(int distance, Tag tag) : weft_waiter{} {
    const auto transfer = [tag](int offset, weft_transfer_kind kind) {
      const int size = weft_peer_count();
      return job_context::message(kind, (weft_self() + size + offset) % size, tag);
    };
    transfers = {transfer(-distance, WEFT_RECEIVE), transfer(distance, WEFT_SEND)};
    done = [](weft_waiter *waiter) {
      const auto &both = static_cast<Shift *>(waiter)->transfers;
      return both[0].result != WEFT_PENDING && both[1].result != WEFT_PENDING;
    };
    needs = [](weft_waiter *waiter, weft_need_visitor visit, void *context) {
      for (const weft_transfer &each : static_cast<Shift *>(waiter)->transfers)
        if (each.result == WEFT_PENDING) visit(context, {.transfer = &each});
    };
  }
};

} // namespace

void preconnect(const weft_pml &pml, bool supervised) {
  if (losses::are_diverted()) return; // A link that fails would leave this waiting for ever.
  const int size = weft_peer_count();
  const int steps = std::min(size / 2, *connect_all ? size : supervised ? 0 : 1);
  const auto shift = [&](int distance, Tag tag) {
    Shift shift(distance, tag);
    for (weft_transfer &transfer : shift.transfers) pml.start(&transfer);
    weft_wait(&shift);
  };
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
