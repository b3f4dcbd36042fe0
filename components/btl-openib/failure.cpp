#include "failure.hpp"

#include <weft/failures.h>

#include <utility>

namespace weft::btl_openib {
namespace {

std::string status_in_words(ibv_wc_status status) {
  switch (status) {
  case IBV_WC_RETRY_EXC_ERR:
    return "it does not answer, after all retries: it has died, or the link is down";
  case IBV_WC_REM_ACCESS_ERR: return "it refused a copy, of memory that it has not exposed";
  case IBV_WC_WR_FLUSH_ERR: return "the connection broke";
  default: return std::string("a transfer failed: ") + ibv_wc_status_str(status);
  }
}

} // namespace

std::string Failure::in_full(const std::string &cause) const {
  return "from " + local_.describe() + " to " + remote_.describe() + ": " + cause;
}

void Failure::report(const std::string &cause) {
  happened_ = true;
  if (!std::exchange(reported_, true))
    weft_peer_silent(peer_, ("openib " + in_full(cause)).c_str());
}

void Failure::report_soon(ibv_wc_status status) {
  if (std::exchange(happened_, true)) return;
  status_ = status;
  timer_.start(std::chrono::milliseconds(250));
}

void Failure::report_status() { report(status_in_words(status_)); }

} // namespace weft::btl_openib
