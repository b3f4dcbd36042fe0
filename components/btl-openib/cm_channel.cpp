#include "cm_channel.hpp"

#include <weft/params.hpp>
#include <weft/report.h>

#include <sys/epoll.h>

namespace weft::btl_openib {
namespace {

using namespace std::chrono_literals;

const Param<Duration> resolve_timeout{"resolve_timeout",
                                      10s,
                                      "Time to resolve a peer's address, and then the route to it.",
                                      {.minimum = Duration(1ms).count()}};
const Param<int> traffic_class{
    "traffic_class",
    -1,
    "The type of service of connections. On RoCE, that is four times the DSCP value of the "
    "network's lossless class, plus 2 for ECN, as in 106. -1 leaves it to the host.",
    {.minimum = -1, .maximum = 255}};

int resolve_timeout_ms() {
  return static_cast<int>(std::min<std::int64_t>(*resolve_timeout / 1ms, INT32_MAX));
}

} // namespace

std::string CmEvent::trouble_in_words() const {
  constexpr int no_listener = 8; // InfiniBand's "invalid service ID".
  const std::string detail = status < 0 ? " (" + in_words(-status) + ")" : "";
  switch (type) {
  case RDMA_CM_EVENT_ADDR_ERROR: return "its address cannot be resolved" + detail;
  case RDMA_CM_EVENT_ROUTE_ERROR: return "there is no route to it" + detail;
  case RDMA_CM_EVENT_UNREACHABLE: return "it does not answer the request to connect" + detail;
  case RDMA_CM_EVENT_REJECTED:
    return status == no_listener ? "the connection was refused, since nobody listens there"
                                 : "the connection was refused";
  case RDMA_CM_EVENT_DISCONNECTED: return "the connection ended before the job did";
  case RDMA_CM_EVENT_DEVICE_REMOVAL: return "the device was removed";
  default: return rdma_event_str(type) + detail;
  }
}

CmChannel::CmChannel(rdma_event_channel *events, std::function<void(CmRequest)> on_request)
    : events_(events), on_request_(std::move(on_request)) {
  make_nonblocking(events->fd);
  watch_ = watch<&CmChannel::take_events>(*this, events->fd, EPOLLIN);
}

CmId CmChannel::resolve_address(Address from, Address to, CmSubscriber &subscriber,
                                bool is_first_try) {
  rdma_cm_id *made = nullptr;
  if (rdma_create_id(events_, &made, &subscriber, RDMA_PS_TCP) != 0) return nullptr;
  CmId id(made);
  // The side that accepts takes the class from the request.
  if (auto wanted = static_cast<std::uint8_t>(*traffic_class);
      *traffic_class >= 0 &&
      rdma_set_option(made, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &wanted, sizeof wanted) != 0)
    weft_warn("btl_openib_traffic_class has no effect: %s", in_words(errno).c_str());
  // The kernel misses an ARP reply that comes very soon, and then waits until the time is up. So
  // the first try is short.
  const int timeout_ms = std::min(is_first_try ? 100 : INT32_MAX, resolve_timeout_ms());
  from.socket.v4.sin_port = 0; // The port has the same place in both families.
  if (rdma_resolve_addr(made, &from.socket.any, &to.socket.any, timeout_ms) == 0) return id;
  const int error = errno;
  id.reset();
  errno = error;
  return nullptr;
}

bool CmChannel::resolve_route(rdma_cm_id *id) {
  return rdma_resolve_route(id, resolve_timeout_ms()) == 0;
}

// The kernel holds 1,024 unread requests and drops the rest, which come again only seconds later.
// So requests are read at once, and served afterwards.
void CmChannel::take_events(std::uint32_t) {
  for (rdma_cm_event *next = nullptr; rdma_get_cm_event(events_, &next) == 0;) {
    const rdma_conn_param &parameters = next->param.conn;
    const CmEvent event{next->event, next->status, Handshake::in(parameters),
                        parameters.responder_resources, parameters.initiator_depth};
    rdma_cm_id *id = next->id;
    rdma_ack_cm_event(next);
    if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST)
      requests_.push_back({CmId(id), event});
    else if (id->context != nullptr && event.type != RDMA_CM_EVENT_TIMEWAIT_EXIT &&
             event.type != RDMA_CM_EVENT_ADDR_CHANGE)
      static_cast<CmSubscriber *>(id->context)->on_cm_event(event);
  }
  if (!next_batch_.running()) serve_requests();
}

// Each accepted peer sends at once. Between batches, the service thread refills the receive queue.
void CmChannel::serve_requests() {
  constexpr int batch = 8;
  for (int count = 0; count < batch && !requests_.empty(); ++count) {
    on_request_(std::move(requests_.front()));
    requests_.pop_front();
  }
  if (!requests_.empty()) next_batch_.start(50us);
}

} // namespace weft::btl_openib
