#pragma once

#include "mpi/error.hpp"

#include <map>
#include <optional>

namespace weft::mpi {

class Request;

// The failures of a file's transfers that no call has returned to the program. While there is one,
// syncing and closing the file fail. The failure of a freed request therefore stays for good.
class UnreportedFailures {
public:
  void add(const Request *request, const Error &failure) { by_request_.emplace(request, failure); }
  void remove(const Request *request) { by_request_.erase(request); }

  // Called when a request is destroyed. Only the first failure of a destroyed request is kept.
  void forget_request(const Request *request) {
    const auto entry = by_request_.extract(request);
    if (entry && !of_freed_) of_freed_ = entry.mapped();
  }

  void require_none() const {
    if (!of_freed_ && by_request_.empty()) return;
    const Error &first = of_freed_ ? *of_freed_ : by_request_.begin()->second;
    fail(first.code(), "an earlier access that was never waited for has failed: {}", first.what());
  }

private:
  std::map<const Request *, Error> by_request_;
  std::optional<Error> of_freed_;
};

} // namespace weft::mpi
