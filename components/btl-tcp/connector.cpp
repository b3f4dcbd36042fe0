#include "connector.hpp"

#include <weft/failures.h>

#include <fmt/core.h>
#include <sys/epoll.h>

#include <algorithm>

namespace weft::btl_tcp {

using namespace std::chrono_literals;

const Param<Duration> connect_timeout{
    "connect_timeout",
    60s,
    "How long a rank keeps trying to make its first connection to a peer.",
    {.minimum = Duration(1ms).count()}};

namespace {

constexpr int most_polled = 4;
int polled_count = 0;

// How long one address is tried before the next is tried beside it, and how much longer if its host
// has accepted the connection but the process has not answered.
constexpr auto head_start = 250ms, head_start_once_connected = 750ms;
constexpr auto longest_pause = 1s;
constexpr auto longest_round = 16s;

} // namespace

Connector::Connector(Client &client, weft_peer peer, std::span<const SocketAddress> candidates,
                     Duration delay, Duration timeout)
    : client_(client), peer_(peer), is_polled_(polled_count < most_polled), timeout_(timeout) {
  if (is_polled_) ++polled_count;
  for (const SocketAddress &address : candidates) attempts_.push_back({*this, address});
  set_deadline();
  delay == 0s ? begin_round() : next_round_.start(delay);
}

Connector::~Connector() {
  if (is_polled_) --polled_count;
}

void Connector::Attempt::hang_up() {
  watch.reset();
  call.reset();
}

// Hangs up and calls afresh, since the kernel repeats an unanswered SYN ever more rarely.
void Connector::begin_round() {
  note_connections();
  for (Attempt &attempt : attempts_) attempt.hang_up();
  next_ = attempts_.begin();
  next_round_.start(round_length_);
  call_next();
}

// Leaves a call that fails at once to its watch, since the client must not be called from here.
void Connector::call_next() {
  Attempt &attempt = *next_++;
  Socket &socket = attempt.call.emplace(peer_, attempt.address).socket();
  has_waited_longer_ = false;
  if (socket.fd() >= 0) attempt.watch = watch<&Attempt::on_bytes>(attempt, socket.fd(), EPOLLIN);
  if (next_ != attempts_.end())
    stagger_.start(std::min<Duration>(head_start, *connect_timeout / attempts_.size()));
}

void Connector::on_slow_answer() {
  if (next_ == attempts_.end()) return;
  std::optional<Call> &latest = std::prev(next_)->call;
  if (latest && latest->socket().is_connected() && !std::exchange(has_waited_longer_, true))
    return stagger_.start(head_start_once_connected);
  call_next();
}

void Connector::poll() {
  const auto calling =
      std::ranges::find_if(attempts_, [](const Attempt &each) { return each.call.has_value(); });
  if (calling != attempts_.end()) advance(*calling);
}

void Connector::advance(Attempt &attempt) {
  switch (attempt.call->advance()) {
  case Call::State::challenged: // Only one hello is out at a time.
    for (Attempt &other : attempts_)
      if (&other != &attempt) other.hang_up();
    stagger_.cancel();
    round_length_ = std::min<Duration>(2 * round_length_, longest_round);
    return attempt.call->send(client_.next_hello());
  case Call::State::answered: {
    const wire::Handshake answer = attempt.call->answer();
    attempt.watch.reset();
    Socket socket = std::move(attempt.call->socket());
    attempt.outcome = "it answered, but its own connection never came";
    pause_ = longest_pause;
    end_round();
    return client_.on_answer(std::move(socket), answer);
  }
  case Call::State::failed: return fail(attempt);
  default: return;
  }
}

void Connector::fail(Attempt &attempt) {
  attempt.outcome = attempt.call->failure();
  const bool is_absent = attempt.call->has_found_peer_absent();
  attempt.hang_up();
  if (!is_absent || attempt.absent_since_ns == 0)
    attempt.absent_since_ns = is_absent ? weft_now() : 0;
  if (is_absent && has_peer_ended(attempt)) return give_up(true);
  if (next_ != attempts_.end()) return call_next();
  if (std::ranges::none_of(attempts_, [](const Attempt &each) { return each.call.has_value(); }))
    end_round();
}

void Connector::end_round() {
  for (Attempt &attempt : attempts_) attempt.hang_up();
  next_ = attempts_.end();
  next_round_.start(pause_);
  pause_ = std::min<Duration>(2 * pause_, longest_pause);
}

// Whether a refused call proves that the peer has ended. It may instead come from a firewall, or
// from another host with the same address, so it must persist; and it never counts while the
// launcher would tell of a death. In a job that tolerates failures, a refusal at the address that
// has worked counts at once, since mpiexec checks that verdict.
bool Connector::has_peer_ended(const Attempt &refused) const {
  const auto has_long_refused = [](const Attempt &attempt) {
    constexpr std::int64_t shortest_absence_ns = 1'000'000'000;
    return attempt.absent_since_ns != 0 &&
           weft_now() - attempt.absent_since_ns >= shortest_absence_ns;
  };
  const bool is_sure = weft_peer_is_local(peer_) ||
                       std::ranges::all_of(attempts_, has_long_refused) ||
                       (client_.has_worked(refused.address) &&
                        (weft_tolerates_failures() || has_long_refused(refused)));
  return is_sure && !weft_peer_is_presumed_alive(peer_);
}

void Connector::note_connections() {
  for (Attempt &attempt : attempts_)
    host_has_answered_ |= attempt.call && attempt.call->socket().is_connected();
}

void Connector::set_deadline() {
  host_has_answered_ = false;
  deadline_ns_ = weft_now() + timeout_.count();
  deadline_.start(timeout_);
}

// Gives up, unless either process has been stopped, as by a debugger. A late timer shows that this
// one was. A stopped peer's kernel accepts calls that go unanswered; that extends the deadline only
// where the peer would otherwise count as dead.
void Connector::time_out() {
  note_connections();
  const bool was_stopped = Duration(weft_now() - deadline_ns_) > longest_pause;
  if (was_stopped || (weft_tolerates_failures() && host_has_answered_)) return set_deadline();
  give_up(false);
}

void Connector::give_up(bool peer_has_ended) {
  std::string tried;
  for (const Attempt &attempt : attempts_)
    tried += fmt::format("{}{} ({})", tried.empty() ? "" : ", ", attempt.address.in_words(),
                         attempt.outcome);
  client_.on_no_answer(peer_has_ended, tried);
}

} // namespace weft::btl_tcp
