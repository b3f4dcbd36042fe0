#include "framework/failures/urgent.hpp"

#include <weft/progress.h>

#include <set>
#include <utility>

namespace weft::failures::urgent {
namespace {

constexpr std::int64_t first_delay_ns = 10'000'000, last_delay_ns = 2'000'000'000;

// Never destroyed, since a program may use MPI while it exits.
std::set<weft_peer> &peers = *new std::set<weft_peer>;
std::int64_t delay_ns = 0;

weft_task interrupt_peers{.run = [](weft_task *self) {
  for (const weft_peer peer : peers) weft_endpoint_interrupt(weft_endpoint_to(peer));
  delay_ns *= 5;
  if (delay_ns <= last_delay_ns)
    weft_timer_start(self, delay_ns);
  else
    peers.clear();
}};

} // namespace

void interrupt_later(weft_peer peer) {
  peers.insert(peer);
  if (std::exchange(delay_ns, first_delay_ns) != first_delay_ns)
    weft_timer_start(&interrupt_peers, first_delay_ns);
}

void close() {
  weft_timer_cancel(&interrupt_peers);
  peers.clear();
  delay_ns = 0;
}

} // namespace weft::failures::urgent
