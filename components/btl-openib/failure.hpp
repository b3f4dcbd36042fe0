// Tells the job, once, that the link to a peer has failed, and why.
#pragma once

#include "address.hpp"

#include <weft/progress.hpp>

namespace weft::btl_openib {

class Failure {
public:
  Failure(weft_peer peer, const Address &local, const Address &remote)
      : peer_(peer), local_(local), remote_(remote) {}

  bool has_happened() const { return happened_; }

  // The cause, after the two ports.
  std::string in_full(const std::string &cause) const;
  void report(const std::string &cause);
  // A failed completion may be only a symptom, so the event that tells the cause gets a moment to
  // be reported first.
  void report_soon(ibv_wc_status status);

private:
  void report_status();

  weft_peer peer_;
  const Address &local_, &remote_;
  bool happened_ = false, reported_ = false;
  ibv_wc_status status_ = IBV_WC_SUCCESS;
  Timer<Failure, &Failure::report_status> timer_{*this};
};

} // namespace weft::btl_openib
