// This process's part of a window, as it serves requests, on whichever thread is polling.
//
// Only this process applies updates, and under the lock, so they are atomic. It checks every
// request against its own memory, and trusts nothing that an origin says.
#pragma once

#include "epoch_lock.hpp"
#include "runs.hpp"

#include <array>
#include <functional>
#include <unordered_map>
#include <unordered_set>

namespace weft::osc_message {

class Target final : EpochLock::Notifier {
public:
  explicit Target(const weft_window &window);
  ~Target();
  Target(const Target &) = delete;
  Target &operator=(const Target &) = delete;

  // `rest` follows the request in its message. Throws wire::Malformed.
  void serve(const wire::Request &request, ByteSpan rest);

  std::uint32_t accesses_served() const { return accesses_served_; }

  // In a pair, the other rank's requests that end an epoch. It can be one fence ahead.
  bool has_fence() const { return fences_served_ != fences_taken_; }
  wire::Kind take_fence() { return fences_[fences_taken_++ % fences_.size()]; }

  // As in weft_osc.
  weft_result attach(void *base, std::size_t size);
  weft_result detach(const void *base);
  // After this, requests are ignored, and only those who hold a key can still touch the memory.
  void fail();
  void wait_for_keys() {
    wait_for_keys([](const wire::WindowKey &) { return true; });
  }

private:
  void access(const wire::Request &request, ByteSpan rest);
  void access_runs(const wire::Request &request, ByteSpan rest);
  // `touched` is a Runs or a OneRun, within bounds.
  template <class Touched>
  void access(const wire::Request &request, const Touched &touched, ByteSpan rest);
  template <class Touched>
  void update(const wire::Request &request, const Touched &touched, ByteSpan rest);
  void expose(int origin, wire::WindowKey key);
  void conceal(int origin);
  void wait_for_keys(const std::function<bool(const wire::WindowKey &)> &is_chosen);
  void answer(int origin, ByteSpan data = {},
              wire::Answer::Status status = wire::Answer::Status::done, unsigned flags = 0);
  void send_fetched(const wire::Request &request, ByteSpan data);
  weft_endpoint *endpoint_to(int origin) const { return weft_endpoint_to(window_.peers[origin]); }

  void grant(int origin) override { answer(origin); }
  void name_holder(int origin, int holder) override {
    answer(origin, span_of(holder), wire::Answer::Status::queued);
  }

  const weft_window &window_;
  std::uintptr_t base_;
  bool has_device_memory_;            // In a dynamic window: has ever had.
  std::uint32_t accesses_served_ = 0; // Requests, of which an access may take many.
  std::array<wire::Kind, 2> fences_{};
  std::uint32_t fences_served_ = 0, fences_taken_ = 0;
  bool is_broken_ = false;
  AttachedRanges attached_;
  EpochLock lock_{*this};
  std::unordered_set<int> out_of_range_; // Origins yet to be told of an access outside the window.
  std::unordered_map<int, wire::WindowKey> keys_;
};

} // namespace weft::osc_message
