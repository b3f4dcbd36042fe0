#include "framework/failures/silence.hpp"

#include "framework/failures/failures.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/losses.hpp"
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
#include <deque>
#include <memory>
#include <utility>

namespace weft::failures {
namespace {

constexpr std::time_t launcher_patience_s = 10;

struct Silence {
  weft_peer peer;
  std::int64_t due_ns;
  std::string message;
};

// The earliest first. Never destroyed, since a program may use MPI while it exits.
auto &silences = *new std::deque<Silence>;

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

void give_up(const Silence &silence) {
  if (weft_peer_is_local(silence.peer)) weft_fatal("%s", silence.message.c_str());
  die_unless_launcher_answers();
  if (weft_peer_is_guest(silence.peer)) return note_death(silence.peer);
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank)
    if (weft_peer_host(rank) == weft_peer_host(silence.peer)) note_death(rank);
}

weft_task judge_silences{.run = [](weft_task *self) {
  for (; !silences.empty(); silences.pop_front()) {
    const Silence &first = silences.front();
    if (weft_peer_has_failed(first.peer)) continue;
    if (const std::int64_t left_ns = first.due_ns - weft_now(); left_ns > 0)
      return weft_timer_start(self, left_ns);
    give_up(first);
  }
}};

// Once peers may leave, a loss says nothing about the network.
void tell_mpiexec(weft_peer peer, bool is_silent) {
  if (!job::losses::are_expected() && !weft_peer_is_guest(peer) && !weft_peer_is_local(peer))
    launch::rank_report::note_loss(peer, is_silent);
}

} // namespace

void note_loss(weft_peer peer) {
  if (weft_peer_has_failed(peer)) return;
  tell_mpiexec(peer, false);
  note_death(peer);
}

void note_silence(weft_peer peer, std::string message) {
  if (weft_peer_has_failed(peer)) return;
  tell_mpiexec(peer, true);
  const std::int64_t delay_ns = std::chrono::nanoseconds(launch::time_to_object).count();
  if (silences.empty()) weft_timer_start(&judge_silences, delay_ns);
  silences.push_back({peer, weft_now() + delay_ns, std::move(message)});
}

void forget_silences() {
  weft_timer_cancel(&judge_silences);
  silences.clear();
}

} // namespace weft::failures
