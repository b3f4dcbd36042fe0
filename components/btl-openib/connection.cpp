#include "connection.hpp"

#include "connection_pool.hpp"

#include <weft/report.h>

namespace weft::btl_openib {
namespace {

using namespace std::chrono_literals;

const Param<Bytes> inline_size{
    "inline_size",
    128,
    "Largest message that goes inside its work request, if the device can.",
    {.maximum = 4_KiB}};
const Param<int> retry_count{
    "retry_count",
    6,
    "Retransmissions before a peer counts as lost. Soft-RoCE takes 7 for ever.",
    {.maximum = 7, .aliases = "btl_openib_ib_retry_count"}};
const Param<int> ack_timeout{"ack_timeout",
                             18,
                             "Wait 4.096 us times two to this power before each retransmission.",
                             {.minimum = 1, .maximum = 31, .aliases = "btl_openib_ib_timeout"}};
const Param<int> rnr_timer{
    "rnr_timer",
    14,
    "InfiniBand's code for a sender's pause when the receiver has no buffer; 14 is 1.28 ms.",
    {.maximum = 31, .aliases = "btl_openib_ib_min_rnr_timer"}};
const Param<int> connect_attempts{
    "connect_attempts",
    10,
    "Failed tries to connect to a peer, after which the next transport serves it.",
    {.minimum = 1}};
const Param<Duration> connect_timeout{
    "connect_timeout",
    30s,
    "Time without a connection to a peer, after which the next transport serves it.",
    {.minimum = Duration(1ms).count()}};

bool concerns(const ibv_async_event &event, const rdma_cm_id &id) {
  switch (event.event_type) {
  case IBV_EVENT_PORT_ERR: return id.port_num == event.element.port_num;
  case IBV_EVENT_COMM_EST:
  case IBV_EVENT_QP_FATAL:
  case IBV_EVENT_QP_REQ_ERR:
  case IBV_EVENT_QP_ACCESS_ERR: return id.qp == event.element.qp;
  default: return true;
  }
}

} // namespace

void Connection::enter(State state) {
  pool_.recount(state_, state);
  state_ = state;
}

void Connection::on_cm_event(const CmEvent &event) {
  using Step = Handshake::Step;
  if (state_ >= State::open) {
    pool_.adapter.reap();
    if (event.type == RDMA_CM_EVENT_DISCONNECTED && link_.has_exchanged_fins()) return end();
    if (event.type == RDMA_CM_EVENT_DISCONNECTED) rdma_disconnect(id_.get());
    return link_.failure.report(event.trouble_in_words());
  }
  if (state_ == State::accepting)
    return event.type == RDMA_CM_EVENT_ESTABLISHED ? establish() : end();

  switch (event.type) {
  case RDMA_CM_EVENT_ADDR_RESOLVED:
    if (!CmChannel::resolve_route(id_.get())) retry("cannot look for a route: " + in_words(errno));
    return;
  case RDMA_CM_EVENT_ROUTE_RESOLVED: return request();
  case RDMA_CM_EVENT_ESTABLISHED:
    if (!event.handshake.replies_to(request_, link_.peer, Step::answer))
      return retry("a stranger answered");
    pair_.can_read = event.reads_issued != 0;
    shorten_rnr_pause();
    return establish();
  case RDMA_CM_EVENT_REJECTED:
    if (event.handshake.replies_to(request_, link_.peer, Step::busy)) return wait_for_room();
    [[fallthrough]];
  default: retry(event.trouble_in_words());
  }
}

void Connection::on_timer() {
  switch (state_) {
  case State::pausing:
    if (!final_cause_.empty()) return give_up(final_cause_);
    if (!pool_.has_too_many_dials()) return dial();
    link_.tries.deadline_ns = 0; // The link waits for its turn again.
    return end();
  case State::resolving: return give_up("its address or the route to it cannot be resolved");
  case State::requesting: return give_up("it does not answer the request to connect");
  case State::open: return pool_.allow_closing(*this);
  case State::draining: return drain();
  case State::accepting:
  case State::disconnecting: return; // The kernel has a time limit for these.
  }
}

void Connection::on_device_event(const ibv_async_event &event) {
  if (pair_.verbs == nullptr || !concerns(event, *id_)) return;
  if (event.event_type == IBV_EVENT_COMM_EST) // A message has overtaken the handshake's end.
    rdma_notify(id_.get(), event.event_type);
  else if (state_ < State::open)
    return; // The try will fail, and another follow.
  else if (event.event_type == IBV_EVENT_PORT_ERR)
    link_.failure.report("the port went down");
  else
    link_.failure.report(std::string("the device reports: ") +
                         ibv_event_type_str(event.event_type));
}

// ---- Connecting ----

void Connection::dial() {
  weft_log("btl", 2, "openib: dialling rank %d", weft_peer_rank(link_.peer));
  if (link_.tries.deadline_ns == 0) renew_deadline();
  id_ = pool_.channel.resolve_address(link_.local, link_.remote, *this, link_.tries.failures == 0);
  if (!id_) return retry("cannot start to connect: " + in_words(errno));
  enter(State::resolving);
  timer_.start(std::max(Duration(link_.tries.deadline_ns - weft_now()), Duration(1ms)));
}

void Connection::request() {
  if (!make_queue_pair()) {
    if (pool_.adapter.queue_pairs() != 0) return wait_for_room();
    return retry("cannot make a queue pair: " + explain_lack_of_memory(errno));
  }
  request_ = Handshake::to(link_.peer, Handshake::Step::request);
  rdma_conn_param parameters = parameters_with(request_);
  if (rdma_connect(id_.get(), &parameters) != 0) return retry("cannot connect: " + in_words(errno));
  enter(State::requesting);
}

void Connection::accept(CmRequest request) {
  drop_id();
  timer_.cancel();
  enter(State::accepting);
  id_ = std::move(request.id);
  id_->context = static_cast<CmSubscriber *>(this);
  if (!make_queue_pair()) {
    pool_.reject(id_.get(), link_, request.event, pool_.adapter.queue_pairs() != 0);
    return end();
  }
  const Handshake answer = request.event.handshake.reply(link_.peer, Handshake::Step::answer);
  rdma_conn_param parameters = parameters_with(answer);
  parameters.responder_resources =
      std::min(parameters.responder_resources, request.event.reads_served);
  parameters.initiator_depth = std::min(parameters.initiator_depth, request.event.reads_issued);
  pair_.can_read = parameters.initiator_depth != 0;
  // The peer's first messages may come before this side hears that it is connected.
  rdma_accept(id_.get(), &parameters) == 0 ? shorten_rnr_pause() : end();
}

bool Connection::make_queue_pair() {
  auto timeout = static_cast<std::uint8_t>(*ack_timeout);
  if (rdma_set_option(id_.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
                      sizeof timeout) != 0)
    weft_log("btl", 1, "openib: btl_openib_ack_timeout has no effect: %s", in_words(errno).c_str());
  Adapter &adapter = pool_.adapter;
  const std::optional<std::uint32_t> granted =
      adapter.create_queue_pair(id_.get(), *inline_size, link_);
  if (granted)
    pair_ = {.adapter = &adapter, .verbs = id_->qp, .inline_size = *granted};
  else if (adapter.queue_pairs() != 0)
    pool_.on_refused_queue_pair();
  return granted.has_value();
}

rdma_conn_param Connection::parameters_with(const Handshake &handshake) const {
  constexpr std::uint8_t for_ever = 7; // A receiver without buffers is only slow.
  const Limits &limits = pool_.adapter.limits();
  return {.private_data = &handshake,
          .private_data_len = sizeof handshake,
          .responder_resources = limits.reads_served,
          .initiator_depth = limits.reads_issued,
          .retry_count = static_cast<std::uint8_t>(*retry_count),
          .rnr_retry_count = for_ever};
}

// Sets how long the peer pauses when this side has no receive buffer (RNR, receiver not ready).
// rdma_cm leaves that at its longest, 655 ms.
void Connection::shorten_rnr_pause() const {
  ibv_qp_attr pause{.min_rnr_timer = static_cast<std::uint8_t>(*rnr_timer)};
  if (const int error = ibv_modify_qp(pair_.verbs, &pause, IBV_QP_MIN_RNR_TIMER))
    weft_log("btl", 1, "openib: btl_openib_rnr_timer has no effect: %s", in_words(error).c_str());
}

void Connection::establish() {
  // A new connection is not closed for this long, so that the sends which waited for it can go.
  constexpr auto shortest_life = 20ms;
  timer_.cancel();
  enter(State::open);
  link_.tries = {};
  weft_log("btl", 2, "openib: connected to rank %d", weft_peer_rank(link_.peer));
  weft_log("btl", 3, "openib: between %s and %s", link_.local.describe().c_str(),
           link_.remote.describe().c_str());
  link_.establish(pair_);
  if (state_ != State::open) return;
  if (link_.has_received_fin()) return close();
  pool_.is_short_of_room() ? timer_.start(shortest_life) : pool_.allow_closing(*this);
}

void Connection::drop_id() {
  if (pair_.verbs != nullptr) pool_.adapter.destroy_queue_pair(id_.get());
  pair_ = {};
  id_.reset();
}

// ---- Trying again ----

// Tries again after a growing pause, or gives up. Failures are common: a request is rejected as
// stale if its queue pair's number was in use a moment ago.
void Connection::retry(const std::string &cause) {
  const int failures = ++link_.tries.failures;
  // A link that has been open cannot fall back to another transport, so it tries to the end.
  const bool has_had_enough = failures >= *connect_attempts && !link_.sends.was_ever_open();
  if (has_had_enough || weft_now() >= link_.tries.deadline_ns) {
    // The timer gives up, since this may be within a send, which must not call back.
    final_cause_ = cause;
    pause_ = {};
    return pause();
  }
  weft_log("btl", 2, "openib: asking again for rank %d: %s", weft_peer_rank(link_.peer),
           cause.c_str());
  pause_ = 1ms * (2 << std::min(failures, 9));
  pause();
}

void Connection::renew_deadline() {
  link_.tries.deadline_ns = weft_now() + (*connect_timeout).count();
}

// One side has no queue pair to spare just now, and is closing some. That is no failure.
void Connection::wait_for_room() {
  renew_deadline();
  pause_ = std::clamp<Duration>(2 * pause_, 1ms, 32ms);
  pause();
  pool_.rebalance();
}

void Connection::pause() {
  drop_id();
  enter(State::pausing);
  timer_.start(pause_);
}

void Connection::give_up(const std::string &cause) {
  link_.give_up(cause);
  end();
}

// ---- Closing ----

void Connection::close() {
  weft_log("btl", 2, "openib: closing the connection to rank %d", weft_peer_rank(link_.peer));
  enter(State::draining);
  link_.sends.stop();
  pause_ = 100us;
  timer_.start(pause_);
}

void Connection::drain() {
  constexpr auto interrupt_after = 2ms, longest_pause = 20ms;
  pool_.adapter.reap();
  link_.sends.send_fin();
  if (link_.has_exchanged_fins() && link_.sends.is_drained()) {
    enter(State::disconnecting);
    rdma_disconnect(id_.get());
    return;
  }
  if (link_.failure.has_happened()) return;
  // A peer that computes has not seen the Fin.
  if (pause_ >= interrupt_after && !link_.has_received_fin()) pool_.interrupts.send(link_);
  pause_ = std::min<Duration>(2 * pause_, longest_pause);
  timer_.start(pause_);
}

// Destroys this object.
void Connection::end() {
  drop_id();
  link_.disconnect();
  pool_.remove(*this);
}

} // namespace weft::btl_openib
