// Tells the job, once, that the link to a peer has failed, and why.
#pragma once

#include "address.hpp"

#include <weft/progress.h>

namespace weft::btl_openib {

class Failure : weft_task {
public:
  Failure(weft_peer peer, const Address &local, const Address &remote)
      : weft_task{}, peer_(peer), local_(local), remote_(remote) {}
  ~Failure() { weft_timer_cancel(this); }
  Failure(const Failure &) = delete;
  Failure &operator=(const Failure &) = delete;

  bool has_happened() const { return happened_; }

  // The cause, after the two ports.
  std::string in_full(const std::string &cause) const;
  void report(const std::string &cause);
  // A failed completion may be only a symptom, so the event that tells the cause gets a moment to
  // be reported first.
  void report_soon(ibv_wc_status status);

private:
  weft_peer peer_;
  const Address &local_, &remote_;
  bool happened_ = false, reported_ = false;
  ibv_wc_status status_ = IBV_WC_SUCCESS;
};

} // namespace weft::btl_openib
