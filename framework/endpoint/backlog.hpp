// What waits for room in the transport to one peer: copies of posted messages, which leave first
// and in order, and senders, which then take turns.
//
// It holds something only after the transport has said "not now", so a call to drain() is sure to
// follow.
#pragma once

#include <weft/endpoint.h>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/trivial_value_traits.hpp>

#include <list>
#include <span>
#include <vector>

namespace weft::endpoint {

using Bytes = std::span<const std::byte>;

class Backlog {
public:
  explicit Backlog(weft_endpoint &endpoint) : endpoint_(endpoint) {}
  ~Backlog() { drop_messages(); }
  Backlog(const Backlog &) = delete;
  Backlog &operator=(const Backlog &) = delete;

  // These three are as in <weft/endpoint.h>.
  void post(weft_handler_id handler, Bytes header, Bytes payload, unsigned flags, weft_level *held);
  void enqueue(weft_sender &sender);
  void dequeue(weft_sender &sender);

  // The transport may have room again.
  void drain();

  bool holds_messages() const { return !messages_.empty(); }
  void drop_messages();

private:
  struct Posted {
    std::vector<std::byte> bytes;
    weft_level *held;
    weft_handler_id handler;
  };
  // Tells Boost.Intrusive where a C struct keeps its links.
  struct SenderLinks {
    using node = weft_sender;
    using node_ptr = weft_sender *;
    using const_node_ptr = const weft_sender *;
    static node_ptr get_next(const_node_ptr sender) { return sender->next; }
    static node_ptr get_previous(const_node_ptr sender) { return sender->previous; }
    static void set_next(node_ptr sender, node_ptr next) { sender->next = next; }
    static void set_previous(node_ptr sender, node_ptr previous) { sender->previous = previous; }
  };
  using Senders =
      boost::intrusive::list<weft_sender,
                             boost::intrusive::value_traits<boost::intrusive::trivial_value_traits<
                                 SenderLinks, boost::intrusive::safe_link>>,
                             boost::intrusive::constant_time_size<false>>;

  void pop_message();

  weft_endpoint &endpoint_;
  std::list<Posted> messages_;
  Senders senders_;
  bool was_refused_ = false; // Since drain() began.
};

} // namespace weft::endpoint
