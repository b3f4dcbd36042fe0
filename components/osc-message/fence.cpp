#include "fence.hpp"

#include <algorithm>
#include <array>

namespace weft::osc_message {
namespace {

constexpr int most_ranks = 8;

// What an origin tells one target.
struct Tally {
  std::uint32_t accesses_sent;   // Since the window was made, and wrapping round.
  std::uint32_t has_unconfirmed; // Accesses to any target.
};
using Tallies = std::array<Tally, most_ranks>;

Task exchange(Team team, const Tallies &out, Tallies &in) {
  co_await team.alltoall(bytes_of(out.front()), bytes_of(in.front()));
}

Task barrier(Team team) { co_await team.barrier(); }

void fence_by_counts(const weft_window &window, Origin &origin, const Target &target, Team team) {
  Tallies out{}, in{};
  const bool has_unconfirmed = origin.send_all_for_counting();
  for (int rank = 0; rank < window.size; ++rank)
    out[rank] = {origin.accesses_sent_to(rank), has_unconfirmed};
  wait_for(exchange(team, out, in));
  if (std::ranges::none_of(in, &Tally::has_unconfirmed)) return;

  std::uint32_t due = 0;
  for (const Tally &tally : in) due += tally.accesses_sent;
  wait_until([&] { return target.accesses_served() == due || origin.is_broken(); },
             [](weft_need_visitor visit, void *context) {
               visit(context, {nullptr, -1});
             });
  wait_for(barrier(team));
}

void fence_in_pair(const weft_window &window, Origin &origin, Target &target, Team team) {
  const int other = 1 - window.rank;
  const wire::Kind own = origin.send_fence(other);
  wait_until([&] { return target.has_fence() || origin.is_broken(); },
             [&](weft_need_visitor visit, void *context) {
               visit(context, {nullptr, window.peers[other]});
             });
  if (origin.is_broken()) return;
  if (target.take_fence() == wire::Kind::fence_in_step || own == wire::Kind::fence_in_step)
    wait_for(barrier(team));
}

} // namespace

weft_result fence(const weft_window &window, Origin &origin, Target &target, Team team) {
  // Only a flush tells the origin of an access to memory that is not attached.
  if (window.size > most_ranks || window.kind == WEFT_WINDOW_DYNAMIC) return WEFT_DECLINED;
  if (window.size == 2)
    fence_in_pair(window, origin, target, team);
  else
    fence_by_counts(window, origin, target, team);
  return origin.is_broken() ? WEFT_PEER_FAILED : WEFT_OK;
}

} // namespace weft::osc_message
