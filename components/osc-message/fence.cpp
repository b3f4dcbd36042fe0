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

} // namespace

weft_result fence(const weft_window &window, Origin &origin, const Target &target, Team team) {
  // Only a flush tells the origin of an access to memory that is not attached.
  if (window.size > most_ranks || window.kind == WEFT_WINDOW_DYNAMIC) return WEFT_DECLINED;
  Tallies out{}, in{};
  const bool has_unconfirmed = origin.send_all_for_counting();
  for (int rank = 0; rank < window.size; ++rank)
    out[rank] = {origin.accesses_sent_to(rank), has_unconfirmed};
  wait_for(exchange(team, out, in));
  if (std::ranges::none_of(in, &Tally::has_unconfirmed)) return WEFT_OK;

  std::uint32_t due = 0;
  for (const Tally &tally : in) due += tally.accesses_sent;
  wait_until([&] { return target.accesses_served() == due || origin.is_broken(); },
             [](weft_need_visitor visit, void *context) {
               visit(context, {nullptr, -1});
             });
  wait_for(barrier(team));
  return WEFT_OK;
}

} // namespace weft::osc_message
