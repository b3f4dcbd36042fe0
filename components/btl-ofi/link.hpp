// The traffic with one peer.
//
// A provider would buffer any number of messages, and hands them out in the order of arrival. So a
// link has at most a window of undelivered messages in each direction, and those that cannot be
// delivered yet wait here, so that each peer gets its turn.
#pragma once

#include "endpoint.hpp"
#include "wire.hpp"

#include <deque>
#include <map>
#include <unordered_map>

namespace weft::btl_ofi {

class Link {
public:
  // A provider may spend a buffer of 16 KiB on each message that finds no receive posted.
  static constexpr wire::Count window = 256;
  static constexpr std::size_t window_bytes = 1U << 20U; // The last message may exceed it.

  Link(Endpoint &endpoint, weft_peer peer, fi_addr_t address, std::uint64_t own_key)
      : endpoint_(endpoint), peer_(peer), address_(address), own_key_(own_key) {}
  ~Link();
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;

  std::uint64_t own_key() const { return own_key_; }

  // These are as in weft_btl.
  void *reserve();
  void commit(weft_handler_id handler, std::size_t size);
  weft_result expose(std::span<std::byte> region, weft_key &key);
  void conceal(weft_key key) { exposed_.erase(key); }
  weft_result read(weft_copy &copy);
  void interrupt() { owes_interrupt_ = true; }

  // Whether all messages have reached the peer. If that is not known, asks it.
  bool has_all_arrived();

  void take_hello(std::uint64_t peers_key);
  // Takes any other packet. `round` is that of the poll, or 0 if nothing may be delivered.
  void take(const wire::Header &header, std::span<const std::byte> rest, std::uint64_t round);
  // Delivers waiting messages, and returns whether there was one.
  bool give_turn(std::uint64_t round);
  bool has_next_message() const { return waiting_.contains(delivered_); }

  // Sends what is due, and calls weft_btl_ready() if there is room again. Returns whether it did
  // either.
  bool progress();
  // Whether `progress` has work that no message from the peer will announce.
  bool has_work() const {
    return !is_lost_ &&
           (!unstarted_.empty() || owes_hello_ || owes_counts_ || owes_request_for_counts_ ||
            owes_interrupt_ || is_dialling() || (refused_ && has_window()));
  }
  void fail(ssize_t error);

  bool is_active = false; // It is among those that each poll serves.

private:
  struct WaitingMessage {
    weft_handler_id handler;
    std::vector<std::byte> bytes;
  };

  bool is_dialling() const { return dialled_at_ns_ != 0 && !is_connected_; }
  bool has_window() const {
    return is_connected_ && undelivered_sizes_.size() < window && undelivered_bytes_ < window_bytes;
  }
  bool has_room() const {
    return has_window() && unstarted_.empty() && endpoint_.has_send_buffer();
  }
  void dial();
  void take_counts(const wire::Header &header);
  bool send_control(wire::Header::Kind kind, std::span<const std::byte> body = {});
  void send(Operation &buffer, wire::Header header, std::size_t size);
  void start(Operation &operation);
  bool start_waiting();
  bool send_what_is_owed();
  void serve(const wire::Read &read);
  void deliver(weft_handler_id handler, std::span<const std::byte> bytes, std::uint64_t round);
  [[noreturn]] void fail_as_malformed() const;

  Endpoint &endpoint_;
  weft_peer peer_;
  fi_addr_t address_;
  std::uint64_t own_key_, peers_key_ = 0;
  std::int64_t dialled_at_ns_ = 0;
  bool is_connected_ = false, is_lost_ = false;
  bool refused_ = false; // The link owes a weft_btl_ready().
  bool owes_hello_ = false, owes_counts_ = false, owes_request_for_counts_ = false,
       owes_interrupt_ = false;

  Operation *reserved_ = nullptr;
  std::deque<Operation *> unstarted_; // The provider has had no room for them.
  wire::Count sent_ = 0, peer_has_ = 0;
  std::deque<std::size_t> undelivered_sizes_; // Of the last messages sent.
  std::size_t undelivered_bytes_ = 0;

  std::map<wire::Count, WaitingMessage> waiting_;
  wire::Count arrived_ = 0, delivered_ = 0, told_delivered_ = 0;
  std::size_t untold_bytes_ = 0;  // Of the messages delivered since then.
  std::uint64_t ended_round_ = 0; // The last in which its turn was ended.

  struct Region {
    std::span<std::byte> bytes;
    Registration registration;
  };
  std::unordered_map<weft_key, Region> exposed_;
  weft_key last_key_ = 0;
};

} // namespace weft::btl_ofi
