#include "framework/failures/silence.hpp"

#include "framework/failures/failures.hpp"
#include "framework/job/exchange.hpp"
#include "launch/rank_report.hpp"
#include "launch/supervisor.hpp"

#include <weft/peers.h>
#include <weft/progress.hpp>
#include <weft/report.h>

#include <netdb.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <set>
#include <utility>

namespace weft::failures {
namespace {

constexpr std::time_t launcher_patience_s = 10;

// Never destroyed, since a program may use MPI while it exits.
auto &silent_hosts = *new std::set<std::int32_t>;

// Slurm answers a rank's questions on its own host, so there only a call to srun proves anything.
bool srun_is_out_of_reach() {
  const char *host = std::getenv("SLURM_SRUN_COMM_HOST");
  const char *port = std::getenv("SLURM_SRUN_COMM_PORT");
  const addrinfo numeric{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo *found = nullptr;
  if (host == nullptr || port == nullptr || getaddrinfo(host, port, &numeric, &found) != 0)
    return false;
  const std::unique_ptr<addrinfo, Deleter<freeaddrinfo>> address(found);
  const Descriptor line(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return line && connect(line.get(), address->ai_addr, address->ai_addrlen) != 0 &&
         errno != ECONNREFUSED;
}

// Asks for a value that nobody has offered, which Hydra can deny only on mpiexec's host. On a host
// that is cut off the answer never comes, and the timer kills this process.
void die_unless_launcher_answers() {
  sigevent kill{.sigev_signo = SIGKILL, .sigev_notify = SIGEV_SIGNAL};
  const itimerspec patience{.it_value = {.tv_sec = launcher_patience_s}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &kill, &timer) != 0)
    weft_fatal("rank %d cannot make a timer: %m", weft_self());
  timer_settime(timer, 0, &patience, nullptr);
  if (srun_is_out_of_reach()) std::raise(SIGKILL);
  const void *value = nullptr;
  std::size_t size = 0;
  job::exchange::launcher().get(weft_self(), "absent", &value, &size);
  timer_delete(timer);
}

weft_task give_up_hosts{.run = [](weft_task *) {
  die_unless_launcher_answers();
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank)
    if (silent_hosts.contains(weft_peer_host(rank))) note_death(rank);
  silent_hosts.clear();
}};

} // namespace

void note_loss(weft_peer peer) {
  if (weft_peer_has_failed(peer)) return;
  if (!weft_peer_is_guest(peer) && !weft_peer_is_local(peer))
    launch::rank_report::note_loss(peer, false);
  note_death(peer);
}

void note_silence(weft_peer peer) {
  if (weft_peer_is_guest(peer)) return note_death(peer);
  if (weft_peer_has_failed(peer)) return;
  launch::rank_report::note_loss(peer, true);
  if (silent_hosts.empty())
    weft_timer_start(&give_up_hosts, std::chrono::nanoseconds(launch::time_to_object).count());
  silent_hosts.insert(weft_peer_host(peer));
}

void forget_silences() {
  weft_timer_cancel(&give_up_hosts);
  silent_hosts.clear();
}

} // namespace weft::failures
