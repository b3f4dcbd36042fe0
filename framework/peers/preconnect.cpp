#include "framework/peers/preconnect.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

#include <array>
#include <numeric>

namespace weft::peers {
namespace {

const Param<bool> connect_all{
    "mpi_preconnect",
    false,
    "Connect every pair of ranks at start-up, instead of on first use.",
    {.aliases = "mpi_preconnect_mpi,mpi_preconnect_all", .unanimous = true}};

constexpr std::uint64_t context_id = UINT64_MAX;

// One send ahead and one receive from behind. The send is synchronous, so a rank moves on only when
// its target has reached the same step, and nobody is dialled by more than two at once.
struct Step : weft_waiter {
  std::array<weft_transfer, 2> transfers;

  Step(weft_context *ring, int distance) : weft_waiter{} {
    const auto transfer = [ring](int rank, weft_transfer_kind kind) {
      return weft_transfer{.buffer = {nullptr, 0, weft_byte_layout()},
                           .context = ring,
                           .rank = rank % ring->size,
                           .kind = kind};
    };
    transfers = {transfer(ring->rank + ring->size - distance, WEFT_RECEIVE),
                 transfer(ring->rank + distance, WEFT_SEND_SYNCHRONOUS)};
    done = [](weft_waiter *waiter) {
      const auto &both = static_cast<Step *>(waiter)->transfers;
      return both[0].result != WEFT_PENDING && both[1].result != WEFT_PENDING;
    };
    needs = [](weft_waiter *waiter, weft_need_visitor visit, void *context) {
      for (const weft_transfer &each : static_cast<Step *>(waiter)->transfers)
        if (each.result == WEFT_PENDING) visit(context, {.transfer = &each});
    };
  }
};

} // namespace

void preconnect(const weft_pml &pml, bool supervised) {
  const int size = weft_peer_count();
  const int steps = std::min(size / 2, *connect_all ? size : supervised ? 0 : 1);
  if (steps == 0) return;

  std::vector<weft_peer> everyone(size);
  std::iota(everyone.begin(), everyone.end(), 0);
  weft_context *ring = pml.open_context(context_id, everyone.data(), size, weft_self());
  ring->name = "start-up";
  for (int distance = 1; distance <= steps; ++distance) {
    Step step(ring, distance);
    for (weft_transfer &transfer : step.transfers) pml.start(&transfer);
    weft_wait(&step);
  }
  pml.close_context(ring);
}

} // namespace weft::peers
