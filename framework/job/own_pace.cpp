#include "framework/job/own_pace.hpp"

#include "framework/endpoint/table.hpp"
#include "framework/endpoint/transports.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/losses.hpp"
#include "framework/progress/progress.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

namespace weft::job::own_pace {
namespace {

// Waits for something that wakes nobody, by having the service thread look ever less often.
class Lookout : weft_task, weft_waiter {
public:
  explicit Lookout(std::function<bool()> has_happened)
      : weft_task{.run = [](weft_task *task) { static_cast<Lookout *>(task)->look(); }},
        weft_waiter{.done = [](weft_waiter *self) { return static_cast<Lookout *>(self)->seen_; }},
        has_happened_(std::move(has_happened)) {}

  void wait() {
    look();
    progress::wait_long(*this);
  }

private:
  void look() try {
    constexpr std::int64_t longest_pause_ns = 50'000'000;
    seen_ = has_happened_();
    if (!seen_) weft_timer_start(this, pause_ns_);
    pause_ns_ = std::min(pause_ns_ + pause_ns_ / 2, longest_pause_ns);
  } catch (const std::runtime_error &error) {
    weft_fatal("%s", error.what());
  }

  std::function<bool()> has_happened_;
  std::int64_t pause_ns_ = 200'000;
  bool seen_ = false;
};

// A rank that has gone may have done its part of a collective first.
bool has_handed_in_card(weft_peer peer) {
  if (weft_peer_is_guest(peer) || cards::is_available(peer)) return true;
  if (exchange::stage_of(peer) != WEFT_STAGE_GONE) return false;
  if (cards::is_available(peer)) return true;
  weft_fatal("rank %d exited without starting MPI, where others wait for it to make a communicator",
             peer);
}

bool backlogs_are_flushed() {
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank)
    if (!endpoint::is_flushed(rank) && !losses::is_lost(rank)) return false;
  return true;
}

} // namespace

void await_cards(std::span<const weft_peer> peers) {
  Lookout([&peers] {
    while (!peers.empty() && has_handed_in_card(peers.front())) peers = peers.subspan(1);
    return peers.empty();
  }).wait();
}

void flush() {
  progress::run_deferred();
  Lookout([] { return backlogs_are_flushed() && endpoint::transports::are_flushed(); }).wait();
}

} // namespace weft::job::own_pace
