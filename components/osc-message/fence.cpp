#include "fence.hpp"

#include <algorithm>
#include <array>

namespace weft::osc_message {
namespace {

constexpr int most_ranks = 8;
// Two ranks that copy more than this through shared memory are up to a quarter faster in step.
constexpr std::size_t much_bytes = 8U << 10U;

// What an origin tells one target.
struct Tally {
  std::uint32_t accesses_sent;   // Since the window was made, and wrapping round.
  std::uint16_t has_unconfirmed; // Accesses to any target.
  std::uint16_t has_sent_much;   // Through shared memory.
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
  const bool has_sent_much = origin.take_bytes_shared() > much_bytes;
  for (int rank = 0; rank < window.size; ++rank)
    out[rank] = {origin.accesses_sent_to(rank), has_unconfirmed, has_sent_much};
  wait_for(exchange(team, out, in));
  if (std::ranges::none_of(in, &Tally::has_unconfirmed)) return WEFT_OK;

  std::uint32_t due = 0;
  for (const Tally &tally : in) due += tally.accesses_sent;
  const auto has_served_all = [&] {
    return static_cast<std::int32_t>(target.accesses_served() - due) >= 0;
  };
  wait_until([&] { return has_served_all() || origin.is_broken(); },
             [](weft_need_visitor visit, void *context) {
               visit(context, {nullptr, -1});
             });
  // The barrier keeps one origin's next accesses from overtaking another's last. A pair has no
  // other.
  if (window.size > 2 || std::ranges::any_of(in, &Tally::has_sent_much))
    wait_for(barrier(team));
  else if (has_unconfirmed)
    origin.note_early_fence();
  return WEFT_OK;
}

} // namespace weft::osc_message
