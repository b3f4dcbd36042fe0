#include "copies.hpp"

namespace weft::btl_openib {

Stretch Copies::Copy::stretch(std::size_t offset, std::size_t size,
                              const ibv_mr &registration) const {
  return {static_cast<std::byte *>(request->local) + offset, request->remote + offset,
          static_cast<std::uint32_t>(size), registration.lkey, key.remote_key};
}

weft_result Copies::start(weft_copy &request, ibv_wr_opcode direction) {
  if (request.size == 0) return WEFT_OK;
  copies_.push_back({&request, direction, Key::of(request.key)});
  post_all();
  return WEFT_PENDING;
}

void Copies::post_all() {
  for (Copy &copy : copies_)
    while (!copy.is_posted())
      if (!(copy.key.head_size != 0 ? order_next(copy) : post_next(copy))) return;
}

// Null if the copy must be declined.
const ibv_mr *Copies::register_next(Copy &copy, unsigned access) {
  const std::size_t size = std::min(segment_size_, copy.request->size - copy.registered_bytes);
  Registration registration;
  if (copy.direction == IBV_WR_RDMA_WRITE || sends_.can_read())
    registration = sends_.adapter().register_memory(
        static_cast<std::byte *>(copy.request->local) + copy.registered_bytes, size, access);
  copy.declined = !registration;
  if (copy.declined) return nullptr;
  copy.registered_bytes += size;
  return ((copy.head ? copy.segments.emplace_back() : copy.head) = std::move(registration)).get();
}

// These two return false if there is no room.
bool Copies::post_next(Copy &copy) {
  if (!sends_.has_room()) return false;
  const std::size_t offset = copy.registered_bytes;
  const unsigned access = copy.direction == IBV_WR_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
  if (const ibv_mr *segment = register_next(copy, access))
    sends_.copy(copy.direction, copy.stretch(offset, segment->length, *segment), copy.in_flight);
  return true;
}

// The first order goes ahead of the read, so that the two overlap.
bool Copies::order_next(Copy &copy) {
  if (!sends_.can_send(sizeof(Order))) return false;
  if (const std::size_t size = std::exchange(copy.unread_bytes, 0)) {
    sends_.copy(IBV_WR_RDMA_READ, copy.stretch(0, size, *copy.head), copy.in_flight);
    return true;
  }
  if (copy.unanswered_orders == sends_.adapter().limits().send_depth) return false;

  std::size_t offset = copy.registered_bytes;
  const ibv_mr *segment = register_next(copy, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
  if (segment == nullptr) return true;
  if (offset == 0)
    offset = copy.unread_bytes = std::min<std::size_t>(segment->length, copy.key.head_size) / 2;
  sends_.send(Order{.source = copy.request->remote + offset,
                    .destination = reinterpret_cast<std::uintptr_t>(copy.request->local) + offset,
                    .size = copy.registered_bytes - offset,
                    .source_key = copy.key.remote_key,
                    .destination_key = segment->rkey});
  ++copy.unanswered_orders;
  weft_stay_awake();
  return true;
}

void Copies::on(const Receipt &receipt) {
  const auto copy = std::ranges::find_if(copies_, &Copy::unanswered_orders);
  if (copy == copies_.end()) return failure_.report("it answered an order that it never got");
  --copy->unanswered_orders;
  copy->declined |= receipt.written == 0;
}

bool Copies::carry_on() {
  post_all();
  Copy &first = copies_.front();
  if (!first.is_posted() || first.on_their_way() != 0) {
    while (first.segments.size() > first.on_their_way()) first.segments.pop_front();
    return false;
  }
  // The callback usually tells the peer, which need not wait for the registrations to go.
  const Copy done = std::move(first);
  copies_.pop_front();
  done.request->done(done.request, done.declined ? WEFT_DECLINED : WEFT_OK);
  return true;
}

} // namespace weft::btl_openib
