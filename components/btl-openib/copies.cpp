#include "copies.hpp"

namespace weft::btl_openib {

void Copies::Copy::release_finished_segments() {
  // The read of a split copy may outlast any number of its orders.
  if (is_split() && (unread_bytes != 0 || in_flight != 0)) return;
  for (; segments.size() > in_flight + unanswered_orders; is_starved = false) segments.pop_front();
}

weft_result Copies::start(weft_copy &request, ibv_wr_opcode direction) {
  if (request.size == 0) return WEFT_OK;
  copies_.push_back({&request, direction, Key::of(request.key)});
  post_all();
  return WEFT_PENDING;
}

void Copies::post_all() {
  for (Copy &copy : copies_) {
    if (copy.is_over()) continue; // It keeps its registrations until carry_on() has told of it.
    copy.release_finished_segments();
    while (!copy.is_posted())
      if (!post_next(copy)) return;
  }
}

// Returns false if the copy must wait.
bool Copies::post_next(Copy &copy) {
  if (!sends_.can_send(copy.is_split() ? sizeof(Order) : 0)) return false;
  if (copy.unread_bytes != 0) {
    post(copy, 0, std::exchange(copy.unread_bytes, 0));
    return true;
  }
  if (copy.is_starved || copy.segments.size() == sends_.adapter().limits().send_depth) return false;

  const std::size_t offset = copy.registered_bytes;
  if (!register_next(copy)) return copy.declined;
  if (!copy.is_split()) {
    post(copy, offset, copy.registered_bytes - offset);
  } else if (offset != 0) {
    order(copy, offset);
  } else { // The first order goes ahead of the read, so that the two overlap.
    copy.unread_bytes = copy.registered_bytes / 2;
    order(copy, copy.unread_bytes);
  }
  return true;
}

// If it fails, the copy is starved or declined.
bool Copies::register_next(Copy &copy) {
  const bool reads = copy.direction == IBV_WR_RDMA_READ;
  copy.declined = reads && !sends_.can_read();
  if (copy.declined) return false;

  std::size_t size = std::min(segment_size_, copy.request->size - copy.registered_bytes);
  unsigned access = reads ? IBV_ACCESS_LOCAL_WRITE : 0;
  if (copy.is_split()) {
    size = std::min<std::size_t>(size, copy.key.head_size);
    access |= IBV_ACCESS_REMOTE_WRITE;
  }
  std::byte *start = static_cast<std::byte *>(copy.request->local) + copy.registered_bytes;
  const bool can_wait = !copy.segments.empty();
  Registration registration = can_wait ? sends_.adapter().try_to_register(start, size, access)
                                       : sends_.adapter().register_memory(start, size, access);
  if (!registration) {
    copy.is_starved = can_wait;
    copy.declined = !can_wait;
    return false;
  }
  copy.segments.push_back(std::move(registration));
  copy.registered_bytes += size;
  return true;
}

// These two concern bytes of the newest segment.
void Copies::post(Copy &copy, std::size_t offset, std::size_t size) {
  sends_.copy(copy.direction,
              {.local = static_cast<std::byte *>(copy.request->local) + offset,
               .remote = copy.request->remote + offset,
               .size = static_cast<std::uint32_t>(size),
               .local_key = copy.segments.back()->lkey,
               .remote_key = copy.key.remote_key},
              copy.in_flight);
}

void Copies::order(Copy &copy, std::size_t offset) {
  sends_.send(Order{.source = copy.request->remote + offset,
                    .destination = reinterpret_cast<std::uintptr_t>(copy.request->local) + offset,
                    .size = copy.registered_bytes - offset,
                    .source_key = copy.key.remote_key,
                    .destination_key = copy.segments.back()->rkey});
  ++copy.unanswered_orders;
  weft_stay_awake();
}

void Copies::on(const Receipt &receipt) {
  const auto copy = std::ranges::find_if(copies_, &Copy::unanswered_orders);
  if (copy == copies_.end()) return failure_.report("it answered an order that it never got");
  --copy->unanswered_orders;
  copy->declined |= receipt.written == 0;
}

bool Copies::carry_on() {
  post_all();
  if (!copies_.front().is_over()) return false;
  // The callback usually tells the peer, which need not wait for the registrations to go.
  const Copy done = std::move(copies_.front());
  copies_.pop_front();
  done.request->done(done.request, done.declined ? WEFT_DECLINED : WEFT_OK);
  return true;
}

} // namespace weft::btl_openib
