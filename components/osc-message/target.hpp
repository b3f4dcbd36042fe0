// This process's part of a window, as it serves requests, on whichever thread is polling.
//
// Only this process applies updates, and under the engine, so they are atomic. It checks every
// request against its own regions, and trusts nothing that an origin says.
#pragma once

#include "lock.hpp"
#include "runs.hpp"

#include <unordered_map>
#include <unordered_set>

namespace weft::osc_message {

class Target final : Lock::Keeper {
public:
  explicit Target(const weft_window &window);
  ~Target();
  Target(const Target &) = delete;
  Target &operator=(const Target &) = delete;

  // `rest` follows the request in its message. Throws wire::Malformed.
  void serve(const wire::Request &request, Span rest);

  // As in weft_osc.
  weft_result attach(void *base, std::size_t size);
  weft_result detach(const void *base);

private:
  void access(const wire::Request &request, Span rest);
  void update(const wire::Request &request, Span rest);
  void lend(int origin, wire::Lease lease);
  void take_back(int origin);
  void answer(int origin, Span data = {}, wire::Answer::Word word = wire::Answer::Word::done);
  weft_endpoint *endpoint_to(int origin) const { return weft_endpoint_to(window_.peers[origin]); }

  void grant(int origin) override { answer(origin); }
  void name_holder(int origin, int holder) override {
    answer(origin, span_of(holder), wire::Answer::Word::queued);
  }

  const weft_window &window_;
  std::uintptr_t base_;
  Regions regions_;
  Lock lock_{*this};
  std::unordered_set<int> strayed_; // Origins that have yet to hear of a refusal.
  std::unordered_map<int, wire::Lease> leases_;
};

} // namespace weft::osc_message
