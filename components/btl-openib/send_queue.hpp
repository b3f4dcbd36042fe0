// The work requests to one peer: messages, and RDMA reads and writes.
//
// They complete in the order in which they were posted, so a completion retires the oldest
// signalled request and all before it. After a failure there is no room until the job ends.
#pragma once

#include "adapter.hpp"
#include "failure.hpp"

#include <weft/btl.h>

#include <arpa/inet.h>

#include <cstring>
#include <deque>
#include <utility>

namespace weft::btl_openib {

// A connection that has been made, and what its two ends agreed on.
struct QueuePair {
  Adapter *adapter = nullptr;
  ibv_qp *verbs = nullptr;
  std::uint32_t inline_size = 0;
  bool can_read = false;
};

// The last message on a queue pair that is being closed, like TCP's FIN. It has no bytes.
struct Fin {
  static constexpr weft_handler_id handler = 18;
};

// One RDMA request.
struct RdmaRange {
  std::byte *local;
  std::uint64_t remote;
  std::uint32_t size, local_key, remote_key;
};

class SendQueue {
public:
  explicit SendQueue(Failure &failure) : failure_(failure) {}
  SendQueue(const SendQueue &) = delete;
  SendQueue &operator=(const SendQueue &) = delete;

  void establish(const QueuePair &pair);
  bool is_open() const { return state_ == State::open && !failure_.has_happened(); }
  bool was_ever_open() const { return pair_.adapter != nullptr; }
  // Call these two only if it was ever open.
  Adapter &adapter() const { return *pair_.adapter; }
  bool can_read() const { return pair_.can_read; }

  bool has_room() const { return is_open() && is_within_depths(); }
  bool can_send(std::size_t size) const {
    return has_room() &&
           (size <= pair_.inline_size ||
            Limits::may_take_send_buffer(held_buffers_, adapter().free_send_buffers()));
  }

  // As in weft_btl. can_send() must be true.
  void *reserve(std::size_t size) {
    if (size <= pair_.inline_size) return inline_space_.data();
    ++held_buffers_;
    return reserved_buffer_ = adapter().take_send_buffer();
  }
  void commit(weft_handler_id handler, std::size_t size) {
    std::byte *buffer = std::exchange(reserved_buffer_, nullptr);
    piece_.addr = reinterpret_cast<std::uintptr_t>(buffer ? buffer : inline_space_.data());
    piece_.length = static_cast<std::uint32_t>(size);
    message_.num_sge = size != 0 ? 1 : 0; // To some devices a length of zero means 2 GiB.
    message_.send_flags = buffer == nullptr && size != 0 ? IBV_SEND_INLINE : 0;
    message_.imm_data = htonl(handler);
    // A buffer must come back even if nothing more is sent.
    if (buffer != nullptr || adapter().limits().must_signal(unsignalled_, adapter().in_flight))
      post_signalled(message_, buffer, nullptr);
    else if (post(message_))
      ++unsignalled_;
  }
  template <class Record> void send(const Record &record) {
    std::memcpy(reserve(sizeof record), &record, sizeof record);
    commit(Record::handler, sizeof record);
  }

  // has_room() must be true. `in_flight` counts the request until it has completed.
  void copy(ibv_wr_opcode direction, const RdmaRange &range, std::size_t &in_flight);

  void on_work_done(const ibv_wc &completion);

  // The steps of closing; see connection.hpp. The Fin is sent by the first call that finds the
  // queue drained.
  void stop() { state_ = State::stopped; }
  bool is_drained() const { return signalled_.empty(); }
  void send_fin();
  bool has_sent_fin() const { return state_ == State::sent_fin; }
  // The queue pair is gone.
  void disconnect();

private:
  enum class State : std::uint8_t { unconnected, open, stopped, sent_fin };

  struct Signalled {
    std::uint32_t requests; // This request, and the unsignalled ones before it.
    std::byte *buffer;      // Of a send that was not inline.
    std::size_t *in_flight; // Of a copy.
  };

  bool is_within_depths() const {
    return depth_ < adapter().limits().send_depth &&
           adapter().in_flight < adapter().limits().total_depth;
  }
  bool post(ibv_send_wr &request) {
    ibv_send_wr *refused = nullptr;
    if (const int error = ibv_post_send(pair_.verbs, &request, &refused)) [[unlikely]] {
      on_refusal(error);
      return false;
    }
    ++depth_;
    ++adapter().in_flight;
    return true;
  }
  void post_signalled(ibv_send_wr &request, std::byte *buffer, std::size_t *in_flight);
  void on_refusal(int error);

  Failure &failure_;
  State state_ = State::unconnected;
  QueuePair pair_;
  // The work request is reused, since it is long and little of it changes between messages.
  ibv_sge piece_{};
  ibv_send_wr message_{.sg_list = &piece_, .opcode = IBV_WR_SEND_WITH_IMM};
  std::vector<std::byte> inline_space_; // Never empty, so that even no bytes have an address.
  std::byte *reserved_buffer_ = nullptr;
  std::size_t held_buffers_ = 0;
  std::deque<Signalled> signalled_;
  std::uint32_t depth_ = 0;       // Requests that have not been retired.
  std::uint32_t unsignalled_ = 0; // Those of them since the last signalled one.
};

} // namespace weft::btl_openib
