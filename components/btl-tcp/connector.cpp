#include "connector.hpp"

#include <weft/report.h>

#include <fmt/core.h>
#include <sys/epoll.h>

namespace weft::btl_tcp {

using namespace std::chrono_literals;
using Step = wire::Handshake::Step;

const Param<Duration> connect_timeout{"connect_timeout",
                                      60s,
                                      "How long a peer may take to answer a new connection.",
                                      {.minimum = Duration(1ms).count()}};

namespace {

constexpr int most_polled = 4;
int polled_count = 0;

} // namespace

Connector::Connector(weft_peer peer, std::span<const SocketAddress> candidates, Connected connected)
    : peer_(peer), connected_(connected), is_polled_(polled_count < most_polled) {
  if (is_polled_) ++polled_count;
  weft_log("btl", 2, "tcp: dialling rank %d", weft_peer_rank(peer));
  for (const SocketAddress &socket_address : candidates)
    attempts_.push_back({*this, socket_address});
  deadline_.start(*connect_timeout);
  try_next();
}

Connector::~Connector() {
  if (is_polled_) --polled_count;
}

bool Connector::has_sent_hello() const {
  return std::ranges::find(attempts_, Attempt::State::sent_hello, &Attempt::state) !=
         attempts_.end();
}

void Connector::poll() {
  const auto sent_hello = std::ranges::find(attempts_, Attempt::State::sent_hello, &Attempt::state);
  if (sent_hello != attempts_.end()) sent_hello->on_event(EPOLLIN);
}

void Connector::try_next() {
  if (crossed_) return;
  const auto next = std::ranges::find(attempts_, Attempt::State::untried, &Attempt::state);
  if (next != attempts_.end()) {
    stagger_.start(std::min<Duration>(500ms, *connect_timeout / attempts_.size()));
    next->begin();
  } else if (std::ranges::count(attempts_, Attempt::State::over, &Attempt::state) ==
             std::ssize(attempts_)) {
    give_up("");
  }
}

void Connector::time_out() {
  give_up(fmt::format(" within {:g} s (btl_tcp_connect_timeout)",
                      std::chrono::duration<double>(*connect_timeout).count()));
}

void Connector::give_up(const std::string &when) {
  std::string tried;
  for (const Attempt &attempt : attempts_)
    tried += fmt::format("{} {} ({})", tried.empty() ? "" : ",", attempt.socket_address.in_words(),
                         attempt.outcome);
  weft_peer_lost(peer_,
                 "no TCP connection%s; tried%s. Check the firewall, or name the right network "
                 "with btl_tcp_if_include",
                 when.c_str(), tried.c_str());
}

void Connector::Attempt::begin() {
  ++tries;
  watch.reset();
  answer = {};
  socket = Socket::connect(socket_address);
  if (socket.failed()) return end(socket.reason());
  state = State::connecting;
  watch = weft::watch<&Attempt::on_event>(*this, socket.fd(), EPOLLOUT);
}

void Connector::Attempt::end(std::string why) {
  state = State::over;
  outcome = std::move(why);
  watch.reset();
  socket = {};
  connector.try_next();
}

void Connector::Attempt::on_event(std::uint32_t /*events*/) {
  // A peer that is flooded with unknown connections may drop one whose hello is late, so that is
  // retried.
  constexpr int most_tries = 4;

  if (state == State::connecting) {
    if (!send_whole(socket, wire::Handshake::to_peer(connector.peer_, Step::hello)))
      return end(socket.reason());
    state = State::sent_hello;
    weft_watch_change(watch.get(), EPOLLIN);
  } else if (!answer.receive_from(socket)) {
    if (socket.failed()) tries < most_tries ? begin() : end(socket.reason());
  } else if (answer->sender() != connector.peer_) {
    end("a stranger answered");
  } else if (answer->step == Step::welcome) {
    watch.reset();
    connector.connected_(connector.peer_, std::move(socket));
  } else {
    connector.crossed_ = true;
    end("it answered, but its own connection never came");
  }
}

} // namespace weft::btl_tcp
