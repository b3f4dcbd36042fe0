// The part of Link that makes its connection, notices a break, and makes it again.
#include "link.hpp"

#include "link_table.hpp"

#include <weft/failures.h>
#include <weft/report.h>

#include <fmt/core.h>
#include <sys/epoll.h>

namespace weft::btl_tcp {

using namespace std::chrono_literals;
using Step = wire::Handshake::Step;

const Param<Duration> link_timeout{
    "link_timeout",
    60s,
    "How long a link may be cut, at all of the peer's addresses, before the peer counts as lost. A "
    "peer that only computes is not affected, since its kernel answers.",
    {.minimum = Duration(2s).count()}};

namespace {

Counter connections{"connections", "Peers to which a connection has been established."};
Counter reconnections{"reconnections", "Connections that have taken the place of a broken one."};
const Event peer_connected{"connected", "peer", "A connection to a peer has been established."};

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

} // namespace

// ---- Connecting ----

void Link::dial(Duration delay, Duration timeout) {
  if (ends_.empty()) weft_log("btl", 2, "tcp: dialling rank %d", weft_peer_rank(peer_));
  connector_ =
      std::make_unique<Connector>(static_cast<Client &>(*this), peer_, candidates_, delay, timeout);
}

// The process with the lower id uses odd serial numbers, so no two hellos have the same.
wire::Handshake Link::next_hello() {
  serial_ = (serial_ | 1U) + (weft_peer_id(weft_self()) < weft_peer_id(peer_) ? 2 : 1);
  return {.step = Step::hello, .serial = serial_, .received = connection_.bytes_received()};
}

void Link::answer(Socket socket, const wire::Handshake &hello) {
  // An equal number is welcome: it may be known from the answer that overruled this side's hello.
  const bool is_welcome = hello.serial >= serial_ && !lost_;
  // The peer may have noticed a break that this side has not.
  if (is_welcome && connected_) disconnect();
  serial_ = std::max(serial_, hello.serial);
  wire::Handshake reply{.step = is_welcome ? Step::welcome : Step::overruled,
                        .serial = serial_,
                        .received = connection_.bytes_received()};
  reply.sign(peer_, hello.nonce);
  send_whole(socket, reply);
  if (is_welcome) establish(std::move(socket), hello.received);
}

void Link::on_answer(Socket socket, const wire::Handshake &answer) {
  serial_ = std::max(serial_, answer.serial);
  if (answer.step == Step::welcome) establish(std::move(socket), answer.received);
}

void Link::establish(Socket made, std::uint64_t peer_has_received) try {
  const bool is_first = ends_.empty();
  ends_ = made.in_words();
  working_host_ = made.peer_address().host();
  connection_.attach(std::move(made), peer_has_received);
  connector_.reset();
  // A break is noticed within half of the timeout, which leaves half for the other addresses.
  socket().keep_alive(std::chrono::ceil<std::chrono::seconds>(*link_timeout / 2));
  if (weft_peer_is_local(peer_)) socket().stop_pacing();
  watch_ = watch<&Link::on_event>(*this, fd(), EPOLLRDHUP);
  connected_ = true;
  table_.add_connection(*this);
  (is_first ? connections : reconnections) += 1;
  if (is_first) peer_connected.raise(peer_);
  weft_log("btl", 2, "tcp: %s to rank %d", is_first ? "connected" : "reconnected",
           weft_peer_rank(peer_));
  weft_log("btl", 3, "tcp: between %s", ends_.c_str());
  flush();
  if (accepts_messages() && std::exchange(refused_, false)) weft_btl_ready(peer_);
} catch (wire::Malformed) {
  fail_as_malformed();
}

// Calls the host's address that the connection uses, since that one is known to work.
void Link::interrupt() {
  if (!connected_ || (interrupt_ && interrupt_->is_connecting())) return;
  const auto in_use = std::ranges::find_if(
      candidates_, [this](const SocketAddress &each) { return has_worked(each); });
  interrupt_.emplace(peer_, in_use != candidates_.end() ? *in_use : candidates_.front());
}

// ---- Breaking ----

void Link::on_event(std::uint32_t events) {
  if ((events & ~EPOLLOUT) != 0) socket().note_hang_up();
  progress();
}

bool Link::check_health() {
  if (!connected_ || !has_written_) return false;
  const Duration timeout = has_other_addresses()
                               ? std::min<Duration>(failover_delay, *link_timeout / 2)
                               : *link_timeout / 2;
  if (socket().is_unanswered_for(timeout)) break_off(timeout);
  return has_written_ = connected_ && socket().unacknowledged_bytes() != 0;
}

void Link::disconnect() {
  connected_ = with_service_ = false;
  watch_.reset();
  interrupt_.reset();
  handover_timer_.cancel();
  table_.remove_connection(*this);
  connection_.detach();
  if (has_frames()) table_.give_turn(*this);
}

void Link::break_off(Duration silence) {
  // Redialling waits a moment if it is likely to be in vain. A peer that closes its end is mostly
  // leaving the job, as this process is about to. But where deaths are tolerated, a refused redial
  // is what proves one on another host, so only the redial of a local peer waits.
  const bool waits =
      weft_tolerates_failures() ? weft_peer_is_local(peer_) : socket().is_closed_by_peer();
  const Duration delay = waits ? 20ms : 0ms;
  if (socket().error() == ETIMEDOUT) silence = *link_timeout / 2;
  cause_of_break_ = socket().failed() ? socket().reason() : "no answer";
  weft_log("btl", 2, "tcp: the connection to rank %d has broken: %s", weft_peer_rank(peer_),
           cause_of_break_.c_str());
  disconnect();
  dial(delay, *link_timeout - silence);
}

// Reports the peer as lost or silent. The bytes that have already arrived can still be read.
void Link::on_no_answer(bool peer_has_ended, const std::string &tried) {
  constexpr const char *advice =
      "Check the firewall, or name the right network with btl_tcp_if_include";
  std::string cause;
  if (ends_.empty() && peer_has_ended)
    cause = fmt::format("no TCP connection; tried {}. {}", tried, advice);
  else if (ends_.empty())
    cause = fmt::format("no TCP connection within {:g} s (btl_tcp_connect_timeout); tried {}. {}",
                        in_seconds(*connect_timeout), tried, advice);
  else if (peer_has_ended)
    cause = fmt::format("the TCP connection between {} has ended: {}", ends_, cause_of_break_);
  else
    cause = fmt::format("the TCP link between {} is cut: no answer for {:g} s "
                        "(btl_tcp_link_timeout); tried {}",
                        ends_, in_seconds(*link_timeout), tried);
  lost_ = true;
  connector_.reset();
  peer_has_ended ? weft_peer_lost(peer_, "%s", cause.c_str())
                 : weft_peer_silent(peer_, cause.c_str());
}

} // namespace weft::btl_tcp
