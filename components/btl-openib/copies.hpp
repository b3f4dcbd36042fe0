// This process's reads and writes of one peer's memory. They start and end in order.
//
// Each segment is registered just before it is posted or ordered (see order.hpp), while those ahead
// of it are on their way.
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
    Registration head;                 // The first segment, which may be both ordered and read.
    std::deque<Registration> segments; // The others. Those still on their way come last.
    std::size_t unread_bytes = 0;      // At the front of the head.
    std::size_t in_flight = 0, unanswered_orders = 0;
    bool declined = false;

    bool is_posted() const {
      return unread_bytes == 0 && (declined || registered_bytes == request->size);
    }
    std::size_t on_their_way() const { return in_flight + unanswered_orders; }
    Stretch stretch(std::size_t offset, std::size_t size, const ibv_mr &registration) const;
  };

  void post_all();
  bool post_next(Copy &copy);
  bool order_next(Copy &copy);
  const ibv_mr *register_next(Copy &copy, unsigned access);

  SendQueue &sends_;
  Failure &failure_;
  std::size_t segment_size_;
  std::list<Copy> copies_;
};

} // namespace weft::btl_openib
