#include "connections.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/report.h>

#include <sys/epoll.h>

#include <array>
#include <cstring>
#include <optional>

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
const Param<Duration> resolve_timeout{"resolve_timeout",
                                      10s,
                                      "Time to resolve a peer's address, and then the route to it.",
                                      {.minimum = Duration(1ms).count()}};

// A request to connect has room for 56 bytes, and no challenge can come before it. So it has a
// serial number that is accepted only once, and which is the challenge for the answer.
struct Handshake {
  enum class Step : std::uint32_t { request, answer, interrupt };

  static Handshake to(weft_peer peer, Step step, std::uint64_t serial) {
    Handshake handshake{.step = step, .from = weft_peer_id(weft_self()), .serial = serial};
    weft_prove(peer, &handshake, offsetof(Handshake, proof), handshake.proof.data());
    return handshake;
  }

  static Handshake in(const rdma_conn_param &parameters) {
    Handshake handshake{.version = 0};
    if (parameters.private_data != nullptr && parameters.private_data_len >= sizeof handshake)
      std::memcpy(&handshake, parameters.private_data, sizeof handshake);
    return handshake;
  }

  // WEFT_STRANGER unless it comes from a rank of this job.
  weft_peer sender() const {
    if (version != Handshake().version) return WEFT_STRANGER;
    const weft_peer peer = weft_verify(from, this, offsetof(Handshake, proof), proof.data());
    return weft_peer_is_guest(peer) ? WEFT_STRANGER : peer;
  }

  std::uint32_t version = 4;
  Step step{};
  std::uint64_t from = 0, serial = 0;
  std::array<std::uint8_t, WEFT_PROOF_SIZE> proof{};
};
using Step = Handshake::Step;

std::uint64_t last_serial = 0;

int resolve_timeout_ms() {
  return static_cast<int>(std::min<std::int64_t>(*resolve_timeout / 1ms, INT32_MAX));
}

// Returns whether the interrupt is still under way.
bool advance_interrupt(weft_peer peer, const rdma_cm_event &event) {
  if (event.event == RDMA_CM_EVENT_ADDR_RESOLVED)
    return rdma_resolve_route(event.id, resolve_timeout_ms()) == 0;
  const Handshake handshake = Handshake::to(peer, Step::interrupt, ++last_serial);
  rdma_conn_param parameters{.private_data = &handshake, .private_data_len = sizeof handshake};
  return event.event == RDMA_CM_EVENT_ROUTE_RESOLVED && rdma_connect(event.id, &parameters) == 0;
}

std::string trouble_in_words(const rdma_cm_event &event) {
  constexpr int no_listener = 8; // InfiniBand's "invalid service ID".
  const std::string detail = event.status < 0 ? " (" + in_words(-event.status) + ")" : "";
  switch (event.event) {
  case RDMA_CM_EVENT_ADDR_ERROR: return "its address cannot be resolved" + detail;
  case RDMA_CM_EVENT_ROUTE_ERROR: return "there is no route to it" + detail;
  case RDMA_CM_EVENT_UNREACHABLE: return "it does not answer the request to connect" + detail;
  case RDMA_CM_EVENT_REJECTED:
    return event.status == no_listener ? "the connection was refused, since nobody listens there"
                                       : "the connection was refused";
  case RDMA_CM_EVENT_DISCONNECTED: return "the connection ended before the job did";
  case RDMA_CM_EVENT_DEVICE_REMOVAL: return "the device was removed";
  default: return rdma_event_str(event.event) + detail;
  }
}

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

Connections::Connections(rdma_event_channel *events, Owner &owner)
    : events_(events), owner_(owner) {
  const auto readable = [](void *self, std::uint32_t) {
    static_cast<Connections *>(self)->take_events();
  };
  make_nonblocking(events->fd);
  watch_ = weft_watch_add(events->fd, EPOLLIN, readable, this);
}

Connections::~Connections() { weft_watch_remove(watch_); }

void Connections::connect(Link &link) {
  weft_log("btl", 2, "openib: dialling rank %d", weft_peer_rank(link.peer));
  link.has_connection = true;
  Connection &connection =
      connections_.emplace_back(Connection{.link = &link, .sends = true, .is_outgoing = true});
  if (dial(connection) != 0) link.failure.report("cannot start to connect: " + in_words(errno));
}

void Connections::interrupt(Link &link) {
  const auto [place, is_new] =
      interrupts_.try_emplace(link.peer, Connection{.link = &link, .is_interrupt = true});
  if (is_new && dial(place->second) != 0) interrupts_.erase(place);
}

int Connections::dial(Connection &connection) {
  rdma_cm_id *id = nullptr;
  if (rdma_create_id(events_, &id, &connection, RDMA_PS_TCP) != 0) return -1;
  connection.id.reset(id);
  return resolve(connection);
}

// The kernel misses an ARP reply that comes very soon, and then waits until the time is up. So the
// first attempt is short.
int Connections::resolve(Connection &connection) {
  constexpr int first_timeout_ms = 100;
  const int timeout_ms = ++connection.resolve_attempts == 1
                             ? std::min(first_timeout_ms, resolve_timeout_ms())
                             : resolve_timeout_ms();
  Address from = connection.link->local, to = connection.link->remote;
  from.socket.v4.sin_port = 0; // The port has the same place in both families.
  return rdma_resolve_addr(connection.id.get(), &from.socket.any, &to.socket.any, timeout_ms);
}

void Connections::take_events() {
  for (rdma_cm_event *event = nullptr; rdma_get_cm_event(events_, &event) == 0;) {
    // An id cannot be destroyed until its events are acknowledged.
    CmId ended;
    auto *connection = static_cast<Connection *>(event->id->context);
    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
      if (!accept(*event)) ended.reset(event->id);
    } else if (connection != nullptr && !connection->is_interrupt) {
      advance(*connection, *event);
    } else if (connection != nullptr && !advance_interrupt(connection->link->peer, *event)) {
      ended = std::move(interrupts_.extract(connection->link->peer).mapped().id);
    }
    rdma_ack_cm_event(event);
  }
}

bool Connections::accept(const rdma_cm_event &request) {
  const Handshake handshake = Handshake::in(request.param.conn);
  const weft_peer peer = handshake.sender();
  bool is_fresh = false;
  if (peer != WEFT_STRANGER) {
    std::uint64_t &highest = highest_serials_[{peer, handshake.step == Step::interrupt}];
    is_fresh = handshake.serial > highest;
    highest = std::max(highest, handshake.serial);
  }
  const bool is_interrupt = is_fresh && handshake.step == Step::interrupt;
  Link *link = is_fresh && handshake.step == Step::request ? owner_.link_to(peer) : nullptr;
  if (link == nullptr) {
    is_interrupt ? weft_btl_interrupted() : weft_log("btl", 1, "openib: refused a stranger");
    rdma_reject(request.id, nullptr, 0);
    return false;
  }
  Connection &connection = connections_.emplace_back(Connection{
      .id = CmId(request.id), .link = link, .sends = !std::exchange(link->has_connection, true)});
  request.id->context = &connection;
  connection.serial = handshake.serial;
  if (connect_or_accept(connection, &request.param.conn) != 0)
    link->failure.report("cannot accept: " + in_words(errno));
  return true;
}

// Makes the queue pair, and connects it, or accepts `request` with it.
int Connections::connect_or_accept(Connection &connection, const rdma_conn_param *request) {
  rdma_cm_id *id = connection.id.get();
  auto timeout = static_cast<std::uint8_t>(*ack_timeout);
  if (rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, sizeof timeout) !=
      0)
    weft_log("btl", 1, "openib: btl_openib_ack_timeout has no effect: %s", in_words(errno).c_str());
  connection.pair.adapter = &owner_.adapter_of(id->verbs);
  connection.pair.inline_size = connection.pair.adapter->create_queue_pair(id, *inline_size);
  connection.pair.verbs = id->qp;
  by_queue_pair_.emplace(name_of(*connection.pair.adapter, id->qp->qp_num), connection.link);

  constexpr std::uint8_t for_ever = 7; // A receiver without buffers is only slow.
  if (request == nullptr) connection.serial = ++last_serial;
  const Handshake handshake = Handshake::to(
      connection.link->peer, request == nullptr ? Step::request : Step::answer, connection.serial);
  const Limits &limits = connection.pair.adapter->limits();
  rdma_conn_param parameters{.private_data = &handshake,
                             .private_data_len = sizeof handshake,
                             .responder_resources = limits.reads_served,
                             .initiator_depth = limits.reads_issued,
                             .retry_count = static_cast<std::uint8_t>(*retry_count),
                             .rnr_retry_count = for_ever};
  if (request == nullptr) return rdma_connect(id, &parameters);
  // A request's depths are already as this side sees them.
  parameters.responder_resources = std::min(limits.reads_served, request->responder_resources);
  parameters.initiator_depth = std::min(limits.reads_issued, request->initiator_depth);
  connection.pair.can_read = parameters.initiator_depth != 0;
  return rdma_accept(id, &parameters);
}

void Connections::advance(Connection &connection, const rdma_cm_event &event) {
  Link &link = *connection.link;
  switch (event.event) {
  case RDMA_CM_EVENT_ADDR_ERROR:
    if (connection.resolve_attempts != 1) return link.failure.report(trouble_in_words(event));
    weft_log("btl", 2, "openib: asking again for the address of rank %d",
             weft_peer_rank(link.peer));
    if (resolve(connection) != 0)
      link.failure.report("cannot start to connect: " + in_words(errno));
    return;
  case RDMA_CM_EVENT_ADDR_RESOLVED:
    if (rdma_resolve_route(event.id, resolve_timeout_ms()) != 0)
      link.failure.report("cannot look for a route: " + in_words(errno));
    return;
  case RDMA_CM_EVENT_ROUTE_RESOLVED:
    if (connect_or_accept(connection, nullptr) != 0)
      link.failure.report("cannot connect: " + in_words(errno));
    return;
  case RDMA_CM_EVENT_ESTABLISHED:
    if (connection.is_outgoing) {
      const Handshake answer = Handshake::in(event.param.conn);
      if (answer.sender() != link.peer || answer.step != Step::answer ||
          answer.serial != connection.serial)
        return link.failure.report("a stranger answered");
      connection.pair.can_read = event.param.conn.initiator_depth != 0;
    }
    return establish(connection);
  case RDMA_CM_EVENT_TIMEWAIT_EXIT:
  case RDMA_CM_EVENT_ADDR_CHANGE: return;
  case RDMA_CM_EVENT_DISCONNECTED: rdma_disconnect(event.id); [[fallthrough]];
  default: link.failure.report(trouble_in_words(event));
  }
}

void Connections::establish(Connection &connection) {
  // rdma_cm leaves the pause at its longest, 655 ms.
  ibv_qp_attr pause{.min_rnr_timer = static_cast<std::uint8_t>(*rnr_timer)};
  if (const int error = ibv_modify_qp(connection.id->qp, &pause, IBV_QP_MIN_RNR_TIMER))
    weft_log("btl", 1, "openib: btl_openib_rnr_timer has no effect: %s", in_words(error).c_str());
  if (!connection.sends) return;
  weft_log("btl", 2, "openib: connected to rank %d", weft_peer_rank(connection.link->peer));
  weft_log("btl", 3, "openib: between %s and %s", connection.link->local.describe().c_str(),
           connection.link->remote.describe().c_str());
  connection.link->establish(connection.pair);
}

void Connections::on_event(const Adapter &adapter, const ibv_async_event &event) {
  for (const Connection &connection : connections_) {
    if (connection.pair.adapter != &adapter || !concerns(event, *connection.id)) continue;
    if (event.event_type == IBV_EVENT_COMM_EST) // A message has overtaken the handshake's end.
      rdma_notify(connection.id.get(), event.event_type);
    else if (event.event_type == IBV_EVENT_PORT_ERR)
      connection.link->failure.report("the port went down");
    else
      connection.link->failure.report(std::string("the device reports: ") +
                                      ibv_event_type_str(event.event_type));
  }
}

} // namespace weft::btl_openib
