// What all connections through one device share: one completion queue, one receive queue, and the
// buffers. None of it grows with the number of peers.
//
// The completion queue has room for every receive buffer and for `total_depth` other work requests,
// and no more than that are ever in flight, so it cannot overflow.
#pragma once

#include "limits.hpp"
#include "verbs.hpp"

#include <weft/progress.hpp>

#include <array>
#include <cstdlib>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace weft::btl_openib {

class Link;

class Adapter {
public:
  class Client {
  public:
    // The buffer is the client's until it calls repost().
    virtual void on_receive(Adapter &adapter, const ibv_wc &completion, std::byte *buffer) = 0;
    virtual void on_work_done(Adapter &adapter, const ibv_wc &completion) = 0;
    // On the service thread: the program is not taking its messages.
    virtual void on_receives_low(Adapter &adapter) = 0;
    // On the service thread: a fault, or news of a connection.
    virtual void on_event(Adapter &adapter, const ibv_async_event &event) = 0;

  protected:
    ~Client() = default;
  };

  // Throws std::runtime_error if the device has no room for the queues or the buffers.
  Adapter(ibv_context *device, const Limits &wanted, std::uint32_t buffer_size, Client &client);
  ~Adapter();
  Adapter(const Adapter &) = delete;
  Adapter &operator=(const Adapter &) = delete;

  ibv_context *device() const { return device_; }
  const char *name() const { return ibv_get_device_name(device_->device); }
  const Limits &limits() const { return limits_; }

  // Returns how many bytes the queue pair can send inline, which may be fewer than wanted. If the
  // device has none to give, returns nothing and sets errno.
  std::optional<std::uint32_t> create_queue_pair(rdma_cm_id *id, std::uint32_t inline_size,
                                                 Link &link);
  void destroy_queue_pair(rdma_cm_id *id);
  std::size_t queue_pairs() const { return links_.size(); }
  std::size_t max_queue_pairs() const { return attributes_.max_qp; } // For all processes together.
  // Null if its queue pair has been destroyed.
  Link *link_of(const ibv_wc &completion) const {
    const auto found = links_.find(completion.qp_num);
    return found != links_.end() ? found->second : nullptr;
  }

  // No byte of a message is read before its completion, so the order in which they land does not
  // matter. It does in a window, where a later put may overwrite an earlier one.
  enum class Ordering { relaxed, strict };
  // Null if the memory cannot be registered; errno says why.
  Registration try_to_register(void *base, std::size_t size, unsigned access,
                               Ordering ordering = Ordering::relaxed);
  // The same, but a failure prints one warning, since the caller must then fall back to copying.
  Registration register_memory(void *base, std::size_t size, unsigned access,
                               Ordering ordering = Ordering::relaxed);

  std::size_t free_send_buffers() const { return free_send_buffers_.size(); }
  // One must be free.
  std::byte *take_send_buffer();
  void give_send_buffer(std::byte *buffer) {
#ifdef __SANITIZE_ADDRESS__
    __asan_poison_memory_region(buffer, buffer_size_);
#endif
    free_send_buffers_.push_back(buffer);
  }
  std::uint32_t buffer_key() const { return registration_->lkey; }
  // Returns a buffer to the receive queue. That is done in batches, and if possible by a reap()
  // that finds nothing, so as not to delay the program's answer to the message.
  void repost(std::byte *buffer) {
    spent_buffers_.push_back(buffer);
    if (spent_buffers_.size() >= 2 * refill_batch()) refill();
  }
  void refill();

  std::uint32_t in_flight = 0; // Work requests other than receives.

  // Hands every completion to the client. Returns whether there was one.
  bool reap() { return reap(client_); }
  // The same without virtual calls, for a caller that knows the client's type.
  template <class KnownClient> bool reap(KnownClient &client);
  void arm();
  void disarm();
  void watch_receive_level();

private:
  // Receives carry their buffer's address as their id; other work requests carry this.
  static constexpr std::uint64_t not_a_receive = 0;
  static constexpr std::uint32_t longest_refill_batch = 16;

  std::size_t refill_batch() const {
    return std::min(limits_.receive_buffers / 16, longest_refill_batch);
  }
  [[noreturn]] void fail_to_poll() const;
  template <class T> T *require(T *object, const char *what) const;
  void allocate_buffers();
  void discard_events();
  void take_events(std::uint32_t /*events*/);

  ibv_context *device_;
  Client &client_;
  ibv_device_attr attributes_{};
  Limits limits_;
  std::uint32_t buffer_size_;
  ProtectionDomain domain_;
  std::unique_ptr<std::byte, Deleter<std::free>> buffers_; // Receive buffers, then send buffers.
  Registration registration_;
  CompletionChannel channel_;
  CompletionQueue completions_;
  SharedReceiveQueue receives_;
  std::vector<std::byte *> free_send_buffers_;
  std::vector<std::byte *> spent_buffers_;
  std::unordered_map<std::uint32_t, Link *> links_; // By the number of their queue pair.
  Watch watch_;
};

template <class KnownClient> bool Adapter::reap(KnownClient &client) {
  constexpr int batch = 32;
  std::array<ibv_wc, batch> completions; // NOLINT(*-member-init): this is polled in a loop.
  bool any = false;
  for (int count = batch; count == batch; any |= count != 0) {
    count = ibv_poll_cq(completions_.get(), batch, completions.data());
    if (count < 0) fail_to_poll();
    // The id tells the two apart, since a failed completion has no valid opcode.
    for (const ibv_wc &completion : std::span(completions.data(), count)) {
      if (completion.wr_id == not_a_receive)
        client.on_work_done(*this, completion);
      else
        client.on_receive(*this, completion, reinterpret_cast<std::byte *>(completion.wr_id));
    }
  }
  if (!any && spent_buffers_.size() > refill_batch()) refill();
  return any;
}

} // namespace weft::btl_openib
