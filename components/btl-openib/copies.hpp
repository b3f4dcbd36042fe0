// This process's reads and writes of one peer's memory. They start and end in order.
//
// Each segment is registered just before it is posted, or requested from the peer (see
// split_read.hpp), while earlier segments are in flight. So a copy needs only as much locked memory
// as one segment.
#pragma once

#include "send_queue.hpp"
#include "split_read.hpp"

#include <list>

namespace weft::btl_openib {

class Copies {
public:
  Copies(SendQueue &sends, Failure &failure, std::size_t segment_size)
      : sends_(sends), failure_(failure), segment_size_(segment_size) {}

  // As weft_btl::read and write.
  weft_result start(weft_copy &request, ibv_wr_opcode direction);
  bool pending() const { return !copies_.empty(); }

  void on(const WriteAck &ack);
  // Returns whether a copy has ended.
  bool progress();

private:
  struct Copy {
    weft_copy *request;
    ibv_wr_opcode direction;
    Key key;
    std::size_t registered_bytes = 0;
    std::deque<Registration> segments; // Those still in flight come last.
    bool waits_for_memory = false;     // The next segment must wait until one of these is released.
    // Of a split copy: the front part, which this side reads itself.
    std::size_t unread_bytes = 0;
    std::size_t in_flight = 0, unacked_writes = 0;
    bool declined = false;

    bool is_split() const { return key.head_size != 0; }
    bool is_posted() const {
      return unread_bytes == 0 && (declined || registered_bytes == request->size);
    }
    bool is_over() const { return is_posted() && in_flight + unacked_writes == 0; }
    void release_finished_segments();
  };

  void post_all();
  bool post_next(Copy &copy);
  bool register_next(Copy &copy);
  void post(Copy &copy, std::size_t offset, std::size_t size);
  void request_write(Copy &copy, std::size_t offset);

  SendQueue &sends_;
  Failure &failure_;
  std::size_t segment_size_;
  std::list<Copy> copies_;
};

} // namespace weft::btl_openib
