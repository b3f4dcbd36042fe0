#include "copies.hpp"

namespace weft::btl_openib {

void Copies::Copy::release_finished_segments() {
  // In a split copy, the RDMA read of the first segment may end after any number of the writes.
  if (is_split() && (unread_bytes != 0 || in_flight != 0)) return;
  for (; segments.size() > in_flight + unacked_writes; waits_for_memory = false)
    segments.pop_front();
}

weft_result Copies::start(weft_copy &request, ibv_wr_opcode direction) {
  if (request.size == 0) return WEFT_OK;
  copies_.push_back({&request, direction, Key::of(request.key)});
  post_all();
  return WEFT_PENDING;
}

void Copies::post_all() {
  for (Copy &copy : copies_) {
    // A finished copy keeps its registrations until progress() has called its `done`.
    if (copy.is_over()) continue;
    copy.release_finished_segments();
    while (!copy.is_posted())
      if (!post_next(copy)) return;
  }
}

// Returns false if the copy must wait.
bool Copies::post_next(Copy &copy) {
  if (!sends_.can_send(copy.is_split() ? sizeof(WriteRequest) : 0)) return false;
  if (copy.unread_bytes != 0) {
    post(copy, 0, std::exchange(copy.unread_bytes, 0));
    return true;
  }
  if (copy.waits_for_memory || copy.segments.size() == sends_.adapter().limits().send_depth)
    return false;

  const std::size_t offset = copy.registered_bytes;
  if (!register_next(copy)) return copy.declined;
  if (!copy.is_split()) {
    post(copy, offset, copy.registered_bytes - offset);
  } else if (offset != 0) {
    request_write(copy, offset);
  } else { // The first write request goes ahead of the read, so that the two overlap.
    copy.unread_bytes = copy.registered_bytes / 2;
    request_write(copy, copy.unread_bytes);
  }
  return true;
}

// Registers the next segment. On failure, the copy either waits for memory or is declined.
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
    copy.waits_for_memory = can_wait;
    copy.declined = !can_wait;
    return false;
  }
  copy.segments.push_back(std::move(registration));
  copy.registered_bytes += size;
  return true;
}

// These two functions move bytes of the newest segment.
void Copies::post(Copy &copy, std::size_t offset, std::size_t size) {
  sends_.copy(copy.direction,
              {.local = static_cast<std::byte *>(copy.request->local) + offset,
               .remote = copy.request->remote + offset,
               .size = static_cast<std::uint32_t>(size),
               .local_key = copy.segments.back()->lkey,
               .remote_key = copy.key.remote_key},
              copy.in_flight);
}

void Copies::request_write(Copy &copy, std::size_t offset) {
  sends_.send(
      WriteRequest{.source = copy.request->remote + offset,
                   .destination = reinterpret_cast<std::uintptr_t>(copy.request->local) + offset,
                   .size = copy.registered_bytes - offset,
                   .source_key = copy.key.remote_key,
                   .destination_key = copy.segments.back()->rkey});
  ++copy.unacked_writes;
  weft_stay_awake();
}

void Copies::on(const WriteAck &ack) {
  const auto copy = std::ranges::find_if(copies_, &Copy::unacked_writes);
  if (copy == copies_.end())
    return failure_.report("it acknowledged a write that was never requested");
  --copy->unacked_writes;
  copy->declined |= ack.written == 0;
}

bool Copies::progress() {
  post_all();
  if (!copies_.front().is_over()) return false;
  // The callback usually tells the peer, which need not wait for the registrations to go.
  const Copy done = std::move(copies_.front());
  copies_.pop_front();
  done.request->done(done.request, done.declined ? WEFT_DECLINED : WEFT_OK);
  return true;
}

} // namespace weft::btl_openib
