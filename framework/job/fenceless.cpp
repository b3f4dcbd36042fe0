#include "framework/job/fenceless.hpp"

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

namespace weft::job::fenceless {
namespace {

// Waits for a condition that causes no wake-up. The service thread checks it at growing intervals.
class BackoffWait : weft_task, weft_waiter {
public:
  explicit BackoffWait(std::function<bool()> has_happened)
      : weft_task{.run = [](weft_task *task) { static_cast<BackoffWait *>(task)->look(); }},
        weft_waiter{
            .done = [](weft_waiter *self) { return static_cast<BackoffWait *>(self)->seen_; }},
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

// A rank may submit its card, do its part of a collective and exit between the two questions to the
// launcher, so the card is asked for again.
bool has_submitted_card(weft_peer peer) {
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
  BackoffWait([&peers] {
    while (!peers.empty() && has_submitted_card(peers.front())) peers = peers.subspan(1);
    return peers.empty();
  }).wait();
}

void flush() {
  progress::run_deferred();
  BackoffWait([] { return backlogs_are_flushed() && endpoint::transports::are_flushed(); }).wait();
}

} // namespace weft::job::fenceless
