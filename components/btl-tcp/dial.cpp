#include "dial.hpp"

#include <weft/report.h>

#include <fmt/core.h>
#include <sys/epoll.h>

namespace weft::btl_tcp {

using namespace std::chrono_literals;
using Word = wire::Greeting::Word;

const Param<Duration> connect_timeout{"connect_timeout",
                                      60s,
                                      "How long a peer may take to answer a new connection.",
                                      {.minimum = Duration(1ms).count()}};

namespace {

constexpr int most_looked_at = 4;
int looked_at = 0;

} // namespace

Dial::Dial(weft_peer peer, std::span<const Endpoint> endpoints, Connected connected)
    : peer_(peer), connected_(connected), wants_looks_(looked_at < most_looked_at) {
  if (wants_looks_) ++looked_at;
  weft_log("btl", 2, "tcp: dialling rank %d", weft_peer_rank(peer));
  for (const Endpoint &endpoint : endpoints) attempts_.push_back({*this, endpoint});
  deadline_.start(*connect_timeout);
  try_next();
}

Dial::~Dial() {
  if (wants_looks_) --looked_at;
}

bool Dial::has_greeted() const {
  return std::ranges::find(attempts_, Attempt::State::greeted, &Attempt::state) != attempts_.end();
}

void Dial::look() {
  const auto greeted = std::ranges::find(attempts_, Attempt::State::greeted, &Attempt::state);
  if (greeted != attempts_.end()) greeted->on_event(EPOLLIN);
}

void Dial::try_next() {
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

void Dial::time_out() {
  give_up(fmt::format(" within {:g} s (btl_tcp_connect_timeout)",
                      std::chrono::duration<double>(*connect_timeout).count()));
}

void Dial::give_up(const std::string &when) {
  std::string tried;
  for (const Attempt &attempt : attempts_)
    tried += fmt::format("{} {} ({})", tried.empty() ? "" : ",", attempt.endpoint.in_words(),
                         attempt.outcome);
  weft_peer_lost(peer_,
                 "no TCP connection%s; tried%s. Check the firewall, or name the right network "
                 "with btl_tcp_if_include",
                 when.c_str(), tried.c_str());
}

void Dial::Attempt::begin() {
  ++tries;
  watch.reset();
  answer = {};
  socket = Socket::dial(endpoint);
  if (socket.failed()) return end(socket.reason());
  state = State::connecting;
  watch = weft::watch<&Attempt::on_event>(*this, socket.fd(), EPOLLOUT);
}

void Dial::Attempt::end(std::string why) {
  state = State::over;
  outcome = std::move(why);
  watch.reset();
  socket = {};
  dial.try_next();
}

void Dial::Attempt::on_event(std::uint32_t /*events*/) {
  // A door that strangers crowd may drop a caller whose hello is late.
  constexpr int most_tries = 4;

  if (state == State::connecting) {
    if (!send_whole(socket, wire::Greeting::to_peer(dial.peer_, Word::hello)))
      return end(socket.reason());
    state = State::greeted;
    weft_watch_change(watch.get(), EPOLLIN);
  } else if (!answer.receive_from(socket)) {
    if (socket.failed()) tries < most_tries ? begin() : end(socket.reason());
  } else if (answer->sender() != dial.peer_) {
    end("a stranger answered");
  } else if (answer->word == Word::welcome) {
    watch.reset();
    dial.connected_(dial.peer_, std::move(socket));
  } else {
    dial.crossed_ = true;
    end("it answered, but its own connection never came");
  }
}

} // namespace weft::btl_tcp
