// This process's reads and writes of one peer's memory. They start and end in order.
//
// Each segment is registered just before it is posted or ordered (see order.hpp), while those ahead
// of it are on their way. So a copy needs only as much locked memory as one segment.
#pragma once

#include "order.hpp"
#include "send_queue.hpp"

#include <list>

namespace weft::btl_openib {

class Copies {
public:
  Copies(SendQueue &sends, Failure &failure, std::size_t segment_size)
      : sends_(sends), failure_(failure), segment_size_(segment_size) {}

  // As weft_btl::read and write.
  weft_result start(weft_copy &request, ibv_wr_opcode direction);
  bool pending() const { return !copies_.empty(); }

  void on(const Receipt &receipt);
  // Returns whether a copy has ended.
  bool carry_on();

private:
  struct Copy {
    weft_copy *request;
    ibv_wr_opcode direction;
    Key key;
    std::size_t registered_bytes = 0;
    std::deque<Registration> segments; // Those still on their way come last.
    bool is_starved = false;           // The next segment must wait until one of these has gone.
    std::size_t unread_bytes = 0;      // Of a split copy: the front, which is not ordered.
    std::size_t in_flight = 0, unanswered_orders = 0;
    bool declined = false;

    bool is_split() const { return key.head_size != 0; }
    bool is_posted() const {
      return unread_bytes == 0 && (declined || registered_bytes == request->size);
    }
    bool is_over() const { return is_posted() && in_flight + unanswered_orders == 0; }
    void release_finished_segments();
  };

  void post_all();
  bool post_next(Copy &copy);
  bool register_next(Copy &copy);
  void post(Copy &copy, std::size_t offset, std::size_t size);
  void order(Copy &copy, std::size_t offset);

  SendQueue &sends_;
  Failure &failure_;
  std::size_t segment_size_;
  std::list<Copy> copies_;
};

} // namespace weft::btl_openib
