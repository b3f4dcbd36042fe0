// The events of rdma_cm, the kernel's connection manager. They are handled on the service thread.
#pragma once

#include "address.hpp"
#include "handshake.hpp"
#include "verbs.hpp"

#include <weft/progress.hpp>

#include <deque>
#include <functional>

namespace weft::btl_openib {

// A copy, since an id cannot be destroyed until the event itself has been acknowledged.
struct CmEvent {
  rdma_cm_event_type type;
  int status;
  Handshake handshake;
  std::uint8_t reads_served, reads_issued; // The most that the peer agrees to, seen from this side.

  std::string trouble_in_words() const;
};

// Gets the events of each id whose context points to it.
class CmSubscriber {
public:
  virtual void on_cm_event(const CmEvent &event) = 0;

protected:
  ~CmSubscriber() = default;
};

struct CmRequest {
  CmId id;
  CmEvent event;
};

class CmChannel {
public:
  CmChannel(rdma_event_channel *events, std::function<void(CmRequest)> on_request);

  // Starts a connection by resolving the address. On failure, returns null and sets errno.
  CmId resolve_address(Address from, Address to, CmSubscriber &subscriber, bool is_first_try);
  // The step after RDMA_CM_EVENT_ADDR_RESOLVED. On failure, returns false and sets errno.
  static bool resolve_route(rdma_cm_id *id);

private:
  void take_events(std::uint32_t);
  void serve_requests();

  rdma_event_channel *events_;
  std::function<void(CmRequest)> on_request_;
  std::deque<CmRequest> requests_;
  Timer<CmChannel, &CmChannel::serve_requests> next_batch_{*this};
  Watch watch_;
};

} // namespace weft::btl_openib
